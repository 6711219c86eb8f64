function(add_systems_test name marks)
    add_test(NAME "systems.${name}"
        COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR} -m ${marks})
    set_tests_properties("systems.${name}" PROPERTIES ENVIRONMENT NKJIT_TEST_LLVM_TOOLS=${LLVM_TOOLS_BINARY_DIR} ${ARGN})
endfunction()

add_systems_test("what calls macOS compiles" "not full")
add_systems_test("all of it links for macOS, and what calls FreeBSD compiles" full LABELS full COST 80)
