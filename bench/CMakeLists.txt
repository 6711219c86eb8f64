# The timed loops of bench/run, as a library that Python loads.
find_package(nlohmann_json 3 REQUIRED)
if(NOT TARGET nkjit_measure)
    message(FATAL_ERROR "NUMKONG_JIT_BUILD_BENCH needs NUMKONG_JIT_BUILD_TOOLS")
endif()

add_library(nkjit_bench MODULE attention_actions.cpp match.cpp native.cpp)
target_link_libraries(nkjit_bench PRIVATE nkjit_measure nlohmann_json::nlohmann_json)
if(TARGET numkong_jit_compiler)
    add_dependencies(nkjit_bench numkong_jit_compiler)
endif()

# Only the copy from bench/install-peers counts: Debian 12's is years older, and would be an unfair peer.
set(onednn ${PROJECT_SOURCE_DIR}/build/peers/onednn)
if(EXISTS ${onednn}/lib/libdnnl.so)
    target_sources(nkjit_bench PRIVATE onednn.cpp)
    target_include_directories(nkjit_bench SYSTEM PRIVATE ${onednn}/include)
    target_link_libraries(nkjit_bench PRIVATE ${onednn}/lib/libdnnl.so)
    target_compile_definitions(nkjit_bench PRIVATE NKJIT_HAS_ONEDNN)
endif()

# The baseline on Vulkan. Unlike the library, it links the loader.
find_package(Vulkan QUIET)
if(TARGET Vulkan::Vulkan AND TARGET Vulkan::glslangValidator)
    foreach(dtype bf16 f16 f32 i8 u8)
        add_custom_command(OUTPUT plain_${dtype}.inc DEPENDS plain.comp
            COMMAND Vulkan::glslangValidator --quiet --target-env vulkan1.2 -DDTYPE_${dtype} -x -o plain_${dtype}.inc
                    ${CMAKE_CURRENT_SOURCE_DIR}/plain.comp)
        target_sources(nkjit_bench PRIVATE plain_${dtype}.inc)
    endforeach()
    target_sources(nkjit_bench PRIVATE plain_shader.cpp vulkan_harness.cpp)
    # Vulkan's structures are meant to be left zero but for a few fields.
    set_source_files_properties(vulkan_harness.cpp PROPERTIES COMPILE_OPTIONS -Wno-missing-field-initializers)
    target_include_directories(nkjit_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(nkjit_bench PRIVATE Vulkan::Vulkan)
    target_compile_definitions(nkjit_bench PRIVATE NKJIT_HAS_PLAIN_SHADER)
endif()
