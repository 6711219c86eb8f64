include(../harness/python_tests.cmake)

# The C++ tests cast few dtypes, so these run under AddressSanitizer too.
# Python must load its library first, and leaks by design.
if(NUMKONG_JIT_SANITIZE)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
        OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NUMKONG_JIT_SANITIZE MATCHES address AND IS_ABSOLUTE "${asan}")
        add_python_device("the CPU" cpu LD_PRELOAD=${asan} LSAN_OPTIONS=detect_leaks=0)
    endif()
    return()
endif()

add_python_device("the CPU" cpu)
if(TARGET nkjit_simulated)
    # Each of the others casts with the same LLVM IR as one of these, or as haswell.
    add_python_device("a simulated x86" cpu NKJIT_TEST_LIBRARY=$<TARGET_FILE:nkjit_simulated> NUMKONG_JIT_CACHE=off
        NKJIT_TEST_CAPABILITY=skylake,icelake,diamondamx)
endif()
add_python_device("a recent lavapipe" vulkan ${validated} ${recent_driver})
add_python_device("the least device" vulkan ${validated} ${system_driver} NUMKONG_JIT_VULKAN_DEVICE=invocations=128)
# The casts use no unit that a vendor's capabilities differ in, and tests/gpu has each dtype on each.
add_python_device("a simulated NVIDIA card" cuda ${cards} NKJIT_TEST_CAPABILITY=cuda)
if(TARGET nkjit_lanes_llvm)
    add_python_test("a simulated AMD card" rocm "full or not full" ${cards} NKJIT_TEST_CAPABILITY=gfx90a)
    add_python_test("a simulated Apple GPU" metal "full or not full" ${cards} NKJIT_TEST_CAPABILITY=metal)
endif()
