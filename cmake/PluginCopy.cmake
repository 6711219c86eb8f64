# Takes the plug-in from another build of the same sources. Having the same build-id, it finds that build's kernels in
# the disk cache.
cmake_path(GET NUMKONG_JIT_PLUG_IN FILENAME plug_in)
set(plug_in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${plug_in})
add_custom_command(OUTPUT ${plug_in} DEPENDS ${NUMKONG_JIT_PLUG_IN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${NUMKONG_JIT_PLUG_IN} ${plug_in})
add_custom_target(numkong_jit_compiler ALL DEPENDS ${plug_in})

install(FILES ${plug_in} TYPE LIB COMPONENT compiler)
