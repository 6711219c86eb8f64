# The pages use the command and compile kernels. Their programs are not sanitized, so the library must not be.
if(NOT has_plain_tools)
    return()
endif()

get_directory_property(system_driver DIRECTORY ${PROJECT_SOURCE_DIR}/tests/vulkan DEFINITION system_driver)
set(environment NKJIT_TEST_BUILD=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
    XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR} ${system_driver})

function(add_docs_test name marks)
    add_test(NAME "docs.${name}"
        COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR} -m ${marks})
    set_tests_properties("docs.${name}" PROPERTIES
        ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "${any_skipped}" COST 100 ${ARGN})
endfunction()

add_docs_test("every snippet runs and every link resolves" "not full")
add_docs_test("the worked examples build and run" full LABELS full TIMEOUT 3000)
