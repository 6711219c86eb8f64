# The compiler is asked, since a cross-compiling user may have named nothing else.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" NUMKONG_JIT_FOR_X86_64)
string(TOLOWER ${CMAKE_SYSTEM_NAME} processor) # Any but an x86 is known by what its system reports.
if(NOT processor MATCHES "darwin|freebsd")
    set(processor linux)
endif()
if(NUMKONG_JIT_FOR_X86_64)
    set(processor x86)
endif()

# Every call to the operating system or the processor's control registers.
add_library(nkjit_os STATIC
    os/executable_memory.cpp os/features_${processor}.cpp os/file.cpp os/library.cpp os/process.cpp os/thread.cpp
    os/build_id.cpp os/folder.cpp os/loader.cpp os/reported_features.cpp os/tile_permission.cpp)
target_link_libraries(nkjit_os PUBLIC nkjit_spec PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(APPLE) # It has makecontext only for those who ask, and advises against it.
    target_compile_definitions(nkjit_os PRIVATE _XOPEN_SOURCE=700 _DARWIN_C_SOURCE)
    set_source_files_properties(os/thread.cpp PROPERTIES COMPILE_OPTIONS -Wno-deprecated-declarations)
endif()

# Asks the compiler plug-in for code and loads it. The command and the benchmark use it too.
add_library(nkjit_compiler_link STATIC compiler_link.cpp image.cpp)
target_link_libraries(nkjit_compiler_link PUBLIC nkjit_os)
set_source_files_properties(compiler_link.cpp PROPERTIES COMPILE_DEFINITIONS NKJIT_BIN_TO_LIB="${nkjit_bin_to_lib}")

# The stored forms of kernels. The command reads and writes them too.
add_library(nkjit_store STATIC
    store/bundle.cpp store/cache_folder.cpp store/checksum.cpp store/kernel_name.cpp store/launch_text.cpp)
target_link_libraries(nkjit_store PUBLIC nkjit_os)

# From an expression to its kernels and their arguments. The command plans too, to compile them ahead of time.
set(planning functions graph leapfrog matmul parser shape sweeps)
list(TRANSFORM planning REPLACE ".+" "tensor/\\0.cpp")
list(APPEND planning fused/epilogue.cpp)
add_library(nkjit_tensor_planning STATIC ${planning})
target_link_libraries(nkjit_tensor_planning PUBLIC nkjit_spec)

set(fused api/epilogue.cpp api/fused.cpp fused/merge.cpp fused/verbs.cpp)
set(tensors api/tensor_memory.cpp api/tensor_operations.cpp tensor/call.cpp tensor/device.cpp tensor/pool.cpp)
add_library(numkong_jit SHARED ${fused} ${tensors}
    api/attention.cpp api/bundles.cpp api/capabilities.cpp api/cast.cpp api/devices.cpp api/finder.cpp api/kv_cache.cpp
    api/memory.cpp api/products.cpp api/settings.cpp api/text.cpp
    attention/growing_cache.cpp attention/pack.cpp attention/passes.cpp attention/plan.cpp attention/rope.cpp
    attention/stored_cache.cpp attention/warm_up.cpp
    api/bound_product.cpp api/warm_up.cpp bound_product.cpp os/debugger.cpp os/perf_map.cpp symbols.cpp warm_up.cpp
    devices/attention_launch.cpp devices/cpu.cpp devices/gate.cpp devices/gpu.cpp devices/groups.cpp
    devices/known_answers.cpp
    bundles.cpp counters.cpp cpu_kernels.cpp disk_cache.cpp locks.cpp misses.cpp settings.cpp used_kernels.cpp
    checks.cpp gpu_attention.cpp gpu_operands.cpp gpu_products.cpp plan.cpp products.cpp report.cpp stored_pack.cpp)
add_library(numkong::jit ALIAS numkong_jit)
set_target_properties(numkong_jit PROPERTIES EXPORT_NAME jit SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(numkong_jit PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(numkong_jit PRIVATE nkjit_compiler_link nkjit_store nkjit_tensor_planning)

# NVIDIA's driver and HIP are opened at run time, and we declare what we call of them.
set(cuda_like api context memory stream trial vendor_compiler)
set(cuda api context device driver memory nvrtc stream tensor_maps trial)
set(hip api context device driver hiprtc stream)
foreach(folder IN ITEMS cuda_like cuda hip)
    list(TRANSFORM ${folder} REPLACE ".+" "devices/${folder}/\\0.cpp")
    target_sources(numkong_jit PRIVATE ${${folder}})
endforeach()

# So is Metal, on any system, so that a stand-in can test this code where there is none.
set(metal api device driver memory pipelines stream trial work)
list(TRANSFORM metal REPLACE ".+" "devices/metal/\\0.cpp")
target_sources(numkong_jit PRIVATE ${metal})

# Only Vulkan's headers are needed: its loader is opened at run time. Its structures are meant to be filled in part.
find_path(NUMKONG_JIT_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
nkjit_require(NUMKONG_JIT_VULKAN_HEADERS "Vulkan's headers" APT libvulkan-dev ELSEWHERE NUMKONG_JIT_VULKAN_HEADERS)
set(vulkan adapter api block device driver memory pipelines queue stream)
list(TRANSFORM vulkan REPLACE ".+" "devices/vulkan/\\0.cpp")
set_source_files_properties(${vulkan} PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
target_sources(numkong_jit PRIVATE ${vulkan})
target_include_directories(numkong_jit SYSTEM PRIVATE ${NUMKONG_JIT_VULKAN_HEADERS})

# These keep the library under 2 MB. Half of it is the finder's thousands of tiny functions, which need no padding.
# No exception passes through them, and frame pointers serve a debugger. GCC's -O3 also swells the code that plans or
# waits for a driver.
set(small -Os -fno-exceptions -fno-unwind-tables -fno-asynchronous-unwind-tables -fno-omit-frame-pointer)
list(TRANSFORM small REPLACE ".+" "$<$<CONFIG:Release>:\\0>")
set_source_files_properties(api/finder.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "${small}")
set_property(SOURCE ${planning} ${fused} ${tensors} ${cuda_like} ${cuda} ${hip} ${metal} ${vulkan}
    APPEND PROPERTY COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-Os>)

# Callers keep the finder's pointers, and every fork runs our handlers, so dlclose must leave the library in place.
if(APPLE) # It does so for any library that has thread-local objects, as this one has.
    target_link_options(numkong_jit PRIVATE LINKER:-exported_symbol,_nk_*)
else()
    target_link_options(numkong_jit PRIVATE
        LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
endif()
set_target_properties(numkong_jit PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# gdb finds the names of kernels through two local symbols, so installing with --strip must spare them.
if(CMAKE_STRIP AND NOT APPLE)
    file(CONFIGURE OUTPUT strip @ONLY CONTENT [[#!/bin/sh
exec "@CMAKE_STRIP@" --keep-symbol=__jit_debug_descriptor --keep-symbol=__jit_debug_register_code "$@"
]])
    set(CMAKE_STRIP ${CMAKE_CURRENT_BINARY_DIR}/strip)
    file(CHMOD ${CMAKE_STRIP}
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
endif()
