# The timed loops of bench/run, as a library that Python loads.
find_package(nlohmann_json 3 REQUIRED)
if(NOT TARGET nkjit_measure)
    message(FATAL_ERROR "NUMKONG_JIT_BUILD_BENCH needs NUMKONG_JIT_BUILD_TOOLS")
endif()

add_library(nkjit_bench MODULE native.cpp)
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
