find_package(Catch2 2.13 REQUIRED)

# Catch2's main takes longer to build than any test, so every test program shares this one.
add_library(nkjit_test_main STATIC support/main.cpp)
target_link_libraries(nkjit_test_main PUBLIC Catch2::Catch2)

add_library(nkjit_test_support STATIC
    support/buffer.cpp support/caller.cpp support/documented_pack.cpp support/format.cpp support/fresh_process.cpp
    support/operand.cpp support/reference.cpp support/scenarios.cpp)
target_link_libraries(nkjit_test_support PUBLIC Catch2::Catch2 numkong::jit nkjit_spec Threads::Threads)

# The time goes in the compiler and the reference, so optimising the tests themselves would only slow the build.
function(nkjit_build_tests_unoptimised target)
    get_target_property(unoptimised ${target} SOURCES)
    list(FILTER unoptimised INCLUDE REGEX "_test\\.cpp$")
    set_source_files_properties(${unoptimised} PROPERTIES COMPILE_OPTIONS -O0)
endfunction()

add_subdirectory(runtime)
add_subdirectory(simulated)
add_subdirectory(vulkan)
if(NUMKONG_JIT_BUILD_COMPILER)
    add_subdirectory(ir)
endif()
# Python loads the library, which a sanitized one does not allow.
if(NUMKONG_JIT_BUILD_COMPILER AND NOT NUMKONG_JIT_SANITIZE)
    add_subdirectory(attention)
    add_subdirectory(cast)
endif()
if(NUMKONG_JIT_BUILD_TOOLS)
    add_subdirectory(command)
endif()
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cpp/CMakeLists.txt)
    add_subdirectory(cpp)
endif()
if(NUMKONG_JIT_BUILD_PYTHON AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/python/CMakeLists.txt)
    add_subdirectory(python)
endif()
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/docs/CMakeLists.txt)
    add_subdirectory(docs)
endif()
