# It has a folder of its own, so that nothing finds it in place of the real driver by accident.
add_library(nkjit_cuda SHARED
    driver/driver.cpp driver/memory.cpp driver/modules.cpp driver/tensor_maps.cpp
    instructions/atomic.cpp instructions/barrier.cpp instructions/bits.cpp instructions/collective.cpp
    instructions/comparison.cpp instructions/conversion.cpp instructions/float_format.cpp instructions/floating.cpp
    instructions/integer.cpp instructions/lanewise.cpp instructions/load_store.cpp instructions/move.cpp
    instructions/ordering.cpp
    machine/interpreter.cpp machine/shared_memory.cpp machine/types.cpp machine/warp.cpp
    reader/body.cpp reader/decoder.cpp reader/module.cpp reader/symbols.cpp reader/tokens.cpp)
set_target_properties(nkjit_cuda PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
target_include_directories(nkjit_cuda PRIVATE .)
target_link_libraries(nkjit_cuda PRIVATE nkjit_cuda_like nkjit_lanes Threads::Threads)
target_link_options(nkjit_cuda PRIVATE LINKER:-Bsymbolic)
# A register's row is read as whatever type an instruction names, and each rounding must stay where it is written.
target_compile_options(nkjit_cuda PRIVATE -O2 -ftree-vectorize -fno-strict-aliasing -ffp-contract=off -fno-math-errno)

# Without a fused multiply-add of the host's, each lane's is a call into libm.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT CMAKE_CROSSCOMPILING)
    include(CheckSourceRuns)
    check_source_runs(C [[int main(void) { return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")); }]]
        NKJIT_HOST_HAS_AVX2)
    target_compile_options(nkjit_cuda PRIVATE "$<$<BOOL:${NKJIT_HOST_HAS_AVX2}>:-mavx2;-mfma>")
endif()

# The standard headers would take most of the time.
target_precompile_headers(nkjit_cuda PRIVATE
    <algorithm> <cmath> <functional> <map> <memory> <optional> <string> <unordered_map> <vector>)
target_compile_options(nkjit_cuda PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

add_subdirectory(tensor)

add_test(NAME "ptx.the simulator and its driver"
    COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties("ptx.the simulator and its driver" PROPERTIES
    ENVIRONMENT NKJIT_TEST_CUDA=$<TARGET_FILE:nkjit_cuda> COST 30)
