include(../harness/python_tests.cmake)

# It exports a debugger's interface of its own, as a program with another JIT in it would.
add_executable(symbols_program program.c)
target_compile_definitions(symbols_program PRIVATE _GNU_SOURCE)
target_link_libraries(symbols_program PRIVATE numkong::jit ${CMAKE_DL_LIBS})
set_target_properties(symbols_program PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)

get_directory_property(strip DIRECTORY ${PROJECT_SOURCE_DIR}/runtime DEFINITION CMAKE_STRIP)
add_python_test("kernels have names in perf and gdb" cpu "not full"
    NKJIT_TEST_PROGRAM=$<TARGET_FILE:symbols_program> NKJIT_TEST_STRIP=${strip})
