include(../harness/python_tests.cmake)

add_python_device("the CPU" cpu)
if(TARGET nkjit_simulated)
    add_python_device("a simulated x86" cpu NKJIT_TEST_LIBRARY=$<TARGET_FILE:nkjit_simulated> NUMKONG_JIT_CACHE=off)
endif()
add_python_device("a recent lavapipe" vulkan ${validated} ${recent_driver})
add_python_device("the least device" vulkan ${validated} ${system_driver} NUMKONG_JIT_VULKAN_DEVICE=invocations=128)
