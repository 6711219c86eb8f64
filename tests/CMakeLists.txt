find_package(Catch2 2.13 REQUIRED)

# Catch2's main takes longer to build than any test, so every test program shares this one.
add_library(nkjit_test_main STATIC support/main.cpp)
target_link_libraries(nkjit_test_main PUBLIC Catch2::Catch2)

add_subdirectory(runtime)
if(NUMKONG_JIT_BUILD_COMPILER)
    add_subdirectory(ir)
endif()
if(NUMKONG_JIT_BUILD_TOOLS)
    add_subdirectory(command)
endif()
