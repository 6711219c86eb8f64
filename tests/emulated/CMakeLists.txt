# Kernels for other architectures, under QEMU. processors.py lists them.
include(Catch)
include(ExternalProject)

add_executable(reported_features_tests reported_features_test.cpp)
target_link_libraries(reported_features_tests PRIVATE nkjit_test_main nkjit_os)
nkjit_build_tests_unoptimised(reported_features_tests)
add_test(NAME "emulated.what Linux reports gives the right capabilities" COMMAND reported_features_tests)

# This machine's runner, which trades packs with the others.
add_executable(nkjit_runner runner/edges.cpp runner/guarded_memory.cpp runner/main.cpp runner/packs.cpp)
target_link_libraries(nkjit_runner PRIVATE nkjit_test_support nkjit_verify)
target_compile_options(nkjit_runner PRIVATE -O0)
set_target_properties(nkjit_runner PROPERTIES OUTPUT_NAME runner RUNTIME_OUTPUT_DIRECTORY host/bin)

function(add_emulated_test name marks)
    add_test(NAME "emulated.${name}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${pytest} -m ${marks} ${ARGN})
    set_tests_properties("emulated.${name}" PROPERTIES
        ENVIRONMENT "NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>;NKJIT_TEST_RUNNERS=${CMAKE_CURRENT_BINARY_DIR}"
        LABELS "qemu;$<$<STREQUAL:${marks},full>:full>" COST 60
        SKIP_REGULAR_EXPRESSION "${any_skipped}")
endfunction()

foreach(architecture aarch64 riscv64 ppc64le loongarch64)
    add_emulated_test("a sample on ${architecture}" "not full" test_kernels.py -k ${architecture})
    add_emulated_test("more on ${architecture}" full test_kernels.py -k ${architecture})
    if(EXISTS ${PROJECT_SOURCE_DIR}/.tools/foreign/usr/lib)
        ExternalProject_Add(nkjit_runner_${architecture}
            SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/cross BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/${architecture}
            CMAKE_ARGS --toolchain ${CMAKE_CURRENT_SOURCE_DIR}/cross/toolchain.cmake --log-level=WARNING
                       -DCMAKE_SYSTEM_PROCESSOR=${architecture} -DCMAKE_BUILD_TYPE=None
            BUILD_COMMAND ${CMAKE_COMMAND} --build . -j 1 BUILD_ALWAYS ON INSTALL_COMMAND "")
    endif()
endforeach()
add_emulated_test("bundles and packs across architectures" "not full" test_portability.py)
add_emulated_test("more packs across architectures" full test_portability.py)
add_emulated_test("the calling convention of SME" "not full" test_streaming_mode.py)
add_emulated_test("tensors on each architecture" "not full" test_tensors.py)
add_emulated_test("tensors on more capabilities" full test_tensors.py)
