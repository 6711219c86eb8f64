include(../harness/python_tests.cmake)

add_library(nkjit_faulty_disk MODULE faulty_disk.cpp)
target_link_libraries(nkjit_faulty_disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(nkjit_faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(programs NKJIT_TEST_FAULTY_DISK=$<TARGET_FILE:nkjit_faulty_disk> NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>)
add_python_test("on the CPU" cpu "not full" ${programs})
# The driver takes ten times as long over a kernel as we do, so it keeps a cache of its own from test to test.
add_python_test("on the system's lavapipe" vulkan "not full" ${programs} ${system_driver}
    MESA_SHADER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/drivers-cache)
set_tests_properties("disk_cache.on the CPU" PROPERTIES COST 20)
