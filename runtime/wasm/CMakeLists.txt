# The runtime for WebAssembly. It is a project of its own, since it has another toolchain. See docs/webassembly.md.
cmake_minimum_required(VERSION 3.25)
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR} nkjit_wasm)
file(REAL_PATH ${nkjit_wasm}/../.. nkjit_root)
if(NOT CMAKE_TOOLCHAIN_FILE)
    set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake)
endif()
file(STRINGS ${nkjit_root}/CMakeLists.txt release REGEX "^project")
string(REGEX MATCH "[0-9]+(\\.[0-9]+)+" release "${release}")
project(numkong_jit_wasm VERSION ${release} LANGUAGES C CXX)

set(NUMKONG_JIT_KERNELS "" CACHE FILEPATH "What `numkong-jit archive` wrote, to link into numkong_jit.wasm")
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE MinSizeRel)
endif()

set(sources
    api/attention api/bound_product api/capabilities api/cast api/devices api/finder api/kv_cache api/memory
    api/fused api/products api/settings api/text api/warm_up fused/merge fused/verbs
    attention/growing_cache attention/pack attention/passes attention/plan attention/rope attention/stored_cache
    attention/warm_up devices/attention_launch devices/cpu devices/groups
    bound_product checks counters gpu_attention gpu_products plan products report settings stored_pack warm_up
    wasm/linked_kernels wasm/system
    ../ir/spec/formula ../ir/spec/key ../ir/spec/program ../ir/spec/program_numbers)
list(TRANSFORM sources REPLACE ".+" "${nkjit_root}/runtime/\\0.cpp")
add_library(numkong_jit STATIC ${sources})
add_library(numkong::jit ALIAS numkong_jit)
target_include_directories(numkong_jit PUBLIC ${nkjit_root}/runtime/include PRIVATE ${nkjit_root})
target_compile_definitions(numkong_jit PRIVATE NKJIT_VERSION="${PROJECT_VERSION}")
target_compile_features(numkong_jit PRIVATE cxx_std_20)
# WASI's C++ library cannot throw, so its headers are told to abort, and our handlers are left out. The runtime itself
# throws only for files, compilers and GPUs.
target_compile_options(numkong_jit PRIVATE
    -fignore-exceptions -U__cpp_exceptions -Wno-builtin-macro-redefined -fvisibility=hidden)
# Most of the time would go in reading the same headers again.
set_target_properties(numkong_jit PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(NUMKONG_JIT_KERNELS)
    add_executable(numkong_jit_module no_host.c)
    set_target_properties(numkong_jit_module PROPERTIES
        OUTPUT_NAME numkong_jit SUFFIX .wasm C_STANDARD 23 LINK_DEPENDS ${NUMKONG_JIT_KERNELS})
    target_link_libraries(numkong_jit_module PRIVATE
        -Wl,--whole-archive numkong_jit -Wl,--no-whole-archive ${NUMKONG_JIT_KERNELS})
    # By name, since --export-dynamic would keep the C++ library's too.
    file(GLOB headers ${nkjit_root}/runtime/include/numkong/*.h)
    set(exports "--export=malloc\n--export=free\n")
    foreach(header IN LISTS headers)
        file(READ ${header} text)
        string(REGEX MATCHALL "nk_[a-z0-9_]+\\(" names "${text}")
        list(TRANSFORM names REPLACE "(.+)\\(" "--export-if-defined=\\1\n")
        string(APPEND exports ${names})
    endforeach()
    file(CONFIGURE OUTPUT exports CONTENT "${exports}")
    target_link_options(numkong_jit_module PRIVATE
        -mexec-model=reactor LINKER:--strip-all -Wl,@${CMAKE_CURRENT_BINARY_DIR}/exports)
endif()
