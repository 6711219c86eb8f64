# Both tests build in one folder, so the second finds the runtime and the checks made.
function(add_wasm_test name marks)
    add_test(NAME "wasm.${name}"
        COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR} -m ${marks})
    set_tests_properties("wasm.${name}" PROPERTIES
        ENVIRONMENT "NKJIT_TEST_BUILD=${PROJECT_BINARY_DIR}" RESOURCE_LOCK wasm COST 80
        SKIP_REGULAR_EXPRESSION "${all_skipped}" ${ARGN})
endfunction()

add_wasm_test("the manual, the interface and a sample of kernels under Node" "not full")
add_wasm_test("more kernels under Node" full LABELS full)
