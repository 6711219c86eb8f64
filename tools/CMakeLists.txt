find_package(CLI11 2.1 QUIET)
nkjit_require(CLI11_FOUND "CLI11 2.1" APT libcli11-dev ELSEWHERE CLI11_DIR NEEDED_BY NUMKONG_JIT_BUILD_TOOLS)
find_package(nlohmann_json 3 QUIET)
nkjit_require(nlohmann_json_FOUND "nlohmann_json 3" APT nlohmann-json3-dev
              ELSEWHERE nlohmann_json_DIR NEEDED_BY NUMKONG_JIT_BUILD_TOOLS)

add_library(nkjit_common STATIC common/attention.cpp common/kernels.cpp common/library.cpp)
target_link_libraries(nkjit_common PUBLIC nkjit_spec numkong::jit)

add_subdirectory(measure)
add_subdirectory(verify)

# Reads lists of kernels. It needs neither the library nor a device.
add_library(nkjit_manifest STATIC
    command/kernel_list.cpp command/kernel_words.cpp command/manifest.cpp command/plain_text.cpp
    command/tensor_kernels.cpp)
target_link_libraries(nkjit_manifest PUBLIC nkjit_store PRIVATE $<$<PLATFORM_ID:Darwin>:iconv>)

add_executable(numkong-jit
    command/admission.cpp
    command/angles.cpp
    command/archive.cpp
    command/array.cpp
    command/attention.cpp
    command/attention_options.cpp
    command/bench.cpp
    command/bundle.cpp
    command/cache.cpp
    command/channel.cpp
    command/convert.cpp
    command/emit.cpp
    command/eval.cpp
    command/expression.cpp
    command/formula.cpp
    command/full_matrix.cpp
    command/gather.cpp
    command/input_file.cpp
    command/inspect.cpp
    command/layout.cpp
    command/list_options.cpp
    command/main.cpp
    command/match.cpp
    command/matrix.cpp
    command/memory.cpp
    command/npy.cpp
    command/options.cpp
    command/output_file.cpp
    command/outputs.cpp
    command/parallel.cpp
    command/product.cpp
    command/progress.cpp
    command/recipe.cpp
    command/run.cpp
    command/run_attention.cpp
    command/run_rope.cpp
    command/safetensors.cpp
    command/segments.cpp
    command/targets.cpp
    command/tensor_result.cpp
    command/tensor_run.cpp
    command/tiling.cpp
    command/top_k.cpp
    command/verify.cpp
    command/wasm_table.cpp
)
set_source_files_properties(command/archive.cpp command/bundle.cpp command/main.cpp PROPERTIES
    COMPILE_DEFINITIONS NKJIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(numkong-jit PRIVATE
    CLI11::CLI11
    nkjit_common
    nkjit_compiler_link
    nkjit_manifest
    nkjit_measure
    nkjit_spec
    nkjit_store
    nkjit_tensor_planning
    nkjit_verify
    nlohmann_json::nlohmann_json
    numkong::jit
    Threads::Threads
)
# The plug-in is loaded at run time, so nothing else would build it along with the command.
if(TARGET numkong_jit_compiler)
    add_dependencies(numkong-jit numkong_jit_compiler)
endif()
