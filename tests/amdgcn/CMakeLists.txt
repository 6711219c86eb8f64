add_library(nkjit_amdgcn STATIC
    conversion.cpp exchange.cpp format.cpp lane.cpp matrix.cpp module.cpp product.cpp retarget.cpp
    services.cpp summation.cpp)
target_link_libraries(nkjit_amdgcn PUBLIC nkjit_lanes PRIVATE nkjit_lanes_llvm)
# The kernels need AVX2 too. Each rounding must stay where it is written.
set_source_files_properties(product.cpp summation.cpp PROPERTIES
    COMPILE_OPTIONS "-O3;-mavx2;-mfma;-ffp-contract=off;-fno-math-errno;-fno-trapping-math")
set_source_files_properties(module.cpp retarget.cpp PROPERTIES COMPILE_OPTIONS -O0) # The time goes inside LLVM.

# The simulator alone, for its own tests.
add_library(nkjit_amdgcn_runner MODULE runner.cpp)
target_link_libraries(nkjit_amdgcn_runner PRIVATE nkjit_amdgcn)
set_target_properties(nkjit_amdgcn_runner PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME "amdgcn.the simulator"
    COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties("amdgcn.the simulator" PROPERTIES COST 20
    ENVIRONMENT "NKJIT_TEST_AMDGCN=$<TARGET_FILE:nkjit_amdgcn_runner>;NKJIT_TEST_LLVM_TOOLS=${LLVM_TOOLS_BINARY_DIR}")
