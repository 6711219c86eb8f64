# The runtime and the runner for another architecture, built as cheaply as can be. Only the references are optimised,
# since they take much of a test's time. A target's sources are joined, so their private names must differ.
cmake_minimum_required(VERSION 3.25)
project(numkong_jit_emulated LANGUAGES C CXX)

cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
set(NUMKONG_JIT_BUILD_COMPILER OFF)
set(NUMKONG_JIT_VULKAN_HEADERS ${CMAKE_CURRENT_SOURCE_DIR}) # Nothing reads them.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
include(GNUInstallDirs)
include(${root}/cmake/Options.cmake)
add_compile_options(-w) # The main build judges warnings, and joined sources shadow one another.
add_subdirectory(${root} numkong_jit)

get_target_property(sources numkong_jit SOURCES)
list(FILTER sources EXCLUDE REGEX "devices/(cuda|cuda_like|hip|metal|vulkan)/")
set_property(TARGET numkong_jit PROPERTY SOURCES ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/no_gpus.cpp)

function(add_objects target)
    list(TRANSFORM ARGN REPLACE ".+" "${root}/\\0.cpp" OUTPUT_VARIABLE sources)
    add_library(${target} OBJECT ${sources})
    target_link_libraries(${target} PRIVATE nkjit_spec numkong::jit)
endfunction()

add_objects(verify_references
    tools/measure/attention_problem tools/measure/codes tools/measure/matrix tools/measure/problem tools/verify/casts)
add_objects(edge_references tests/support/buffer tests/support/format tests/support/operand tests/support/reference)
foreach(target verify_references edge_references)
    target_compile_options(${target} PRIVATE -O1 -ffp-contract=off)
endforeach()
add_objects(verify_checks
    tools/common/attention tools/common/kernels tools/common/library tools/measure/attention tools/measure/buffer
    tools/measure/compile tools/measure/kernels tools/measure/rope tools/measure/turns tools/verify/crash_notice
    tools/verify/stock tools/verify/trials tools/verify/verify)
add_objects(runner_checks tests/support/caller tests/support/formulas tests/support/scenarios tests/emulated/runner/edges
    tests/emulated/runner/guarded_memory tests/emulated/runner/main tests/emulated/runner/packs)

add_executable(runner)
target_link_libraries(runner PRIVATE
    verify_references edge_references verify_checks runner_checks nkjit_compiler_link nkjit_store numkong::jit)

add_executable(vector_length vector_length.c)
foreach(program example tensors)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE numkong::jit)
endforeach()

# A test writes the bundle, and then builds this.
add_executable(linked_example EXCLUDE_FROM_ALL example.c)
numkong_jit_link_bundle(linked_example ${CMAKE_CURRENT_BINARY_DIR}/linked.bundle)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64") # As distributions build their programs.
    string(APPEND CMAKE_C_FLAGS " -mbranch-protection=standard")
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    add_executable(sme_caller sme_caller.c)
    target_link_libraries(sme_caller PRIVATE numkong::jit)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
    add_library(report_zvfbfwma MODULE report_zvfbfwma.c)
endif()
