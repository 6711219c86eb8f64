# For folders of pytest modules that start programs of their own. It needs tests/vulkan to have been added.
get_directory_property(system_driver DIRECTORY ${PROJECT_SOURCE_DIR}/tests/vulkan DEFINITION system_driver)

# Runs one module of this folder. The further arguments are pytest's.
function(add_host_test name module)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    add_test(NAME "${folder}.${name}"
        COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${ARGN})
    set(environment NKJIT_TEST_FOLDER=${CMAKE_CURRENT_BINARY_DIR} NKJIT_TEST_LIBRARY=$<TARGET_FILE:numkong_jit>
        NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit> ${system_driver} MESA_SHADER_CACHE_DISABLE=true)
    set_tests_properties("${folder}.${name}" PROPERTIES ENVIRONMENT "${environment}"
        SKIP_REGULAR_EXPRESSION "${any_skipped}")
endfunction()
