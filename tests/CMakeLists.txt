find_package(Catch2 2.13 QUIET)
nkjit_require(Catch2_FOUND "Catch2 2.13" APT catch2 ELSEWHERE Catch2_DIR NEEDED_BY NUMKONG_JIT_BUILD_TESTS)

configure_file(shared_cache.cmake.in shared_cache.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/shared_cache.cmake)

# How pytest is started, and its last line when it skipped tests and none went wrong.
set(pytest Python3::Interpreter -B -m pytest -q -p no:cacheprovider)
set(all_skipped "\n[0-9]+ skipped(, [0-9]+ deselected)? in ")
set(any_skipped "\n([0-9]+ passed, )?[0-9]+ skipped(, [0-9]+ deselected)? in ")

# Catch2's main takes longer to build than any test, so every test program shares this one.
add_library(nkjit_test_main STATIC support/main.cpp)
target_link_libraries(nkjit_test_main PUBLIC Catch2::Catch2)

add_library(nkjit_test_support STATIC
    support/buffer.cpp support/caller.cpp support/documented_pack.cpp support/each_product.cpp support/format.cpp
    support/formulas.cpp support/fresh_process.cpp support/operand.cpp support/reference.cpp support/scenarios.cpp)
target_link_libraries(nkjit_test_support PUBLIC Catch2::Catch2 numkong::jit nkjit_spec Threads::Threads)

# The time goes in the compiler and the reference, so optimising the tests themselves would only slow the build.
function(nkjit_build_tests_unoptimised target)
    get_target_property(unoptimised ${target} SOURCES)
    list(FILTER unoptimised INCLUDE REGEX "_test\\.cpp$")
    set_source_files_properties(${unoptimised} PROPERTIES COMPILE_OPTIONS -O0)
endfunction()

# The stand-ins for GPUs' drivers come first, since the other folders look for them.
function(nkjit_import_stand_in target file)
    add_library(${target} SHARED IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${PROJECT_SOURCE_DIR}/build/tests/${file})
endfunction()
if(NOT NUMKONG_JIT_SANITIZE)
    add_subdirectory(lanes)
    add_subdirectory(cuda_like/driver)
    add_subdirectory(ptx)
else() # It is the runtime that is checked, so the default build's will do.
    nkjit_import_stand_in(nkjit_cuda ptx/driver/libcuda.so.1)
    nkjit_import_stand_in(nkjit_hip hip/driver/libamdhip64.so.7)
    nkjit_import_stand_in(nkjit_metal metal/driver/libMetal.so)
endif()
if(TARGET nkjit_lanes_llvm)
    add_subdirectory(amdgcn)
    add_subdirectory(hip/driver)
    add_subdirectory(msl)
    add_subdirectory(metal)
endif()

# ctest starts with the greatest COST, a rough count of seconds, so that no long test is left to run alone at the end.
add_subdirectory(runtime)
add_subdirectory(simulated)
if(TARGET nkjit_simulated) # It takes the library's place at load time, so it needs the same name.
    set_target_properties(nkjit_simulated PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
add_subdirectory(vulkan)
if(TARGET nkjit_schedule) # Not when the plug-in is built apart.
    add_subdirectory(ir)
endif()
if(NUMKONG_JIT_BUILD_COMPILER)
    add_subdirectory(cast)
endif()
# Python loads the library, and a sanitized one only with the help that tests/cast gives it.
if(NUMKONG_JIT_BUILD_COMPILER AND NOT NUMKONG_JIT_SANITIZE)
    add_subdirectory(attention)
    add_subdirectory(symbols)
endif()
if(NUMKONG_JIT_BUILD_TOOLS)
    add_subdirectory(command)
endif()
if(NUMKONG_JIT_BUILD_COMPILER AND NUMKONG_JIT_BUILD_TOOLS AND NOT NUMKONG_JIT_SANITIZE)
    set(has_plain_tools TRUE)
endif()
if(has_plain_tools)
    add_subdirectory(code_objects)
    add_subdirectory(disk_cache)
    add_subdirectory(emulated)
    add_subdirectory(inner_loops)
endif()
add_subdirectory(cpp)
if(NUMKONG_JIT_BUILD_PYTHON AND has_plain_tools)
    add_subdirectory(python)
    add_subdirectory(tensors)
endif()
# These bring sanitizers of their own, or limit the process in ways that a sanitizer cannot live with.
if(has_plain_tools)
    add_subdirectory(fuzz)
    add_subdirectory(guest)
    add_subdirectory(wasm)
endif()
if(has_plain_tools)
    add_subdirectory(cuda)
    add_subdirectory(cuda_like)
    if(TARGET nkjit_hip)
        add_subdirectory(hip)
    endif()
endif()
if(TARGET nkjit_print_source) # After the stand-ins, which it looks for.
    add_subdirectory(gpu)
endif()
add_subdirectory(docs)
# These link this build's objects again, with none of its flags.
if(TARGET nkjit_passes AND NUMKONG_JIT_BUILD_TOOLS AND NOT NUMKONG_JIT_SANITIZE AND PROJECT_IS_TOP_LEVEL)
    add_subdirectory(install)
    add_subdirectory(systems)
endif()

include(precompiled.cmake)
