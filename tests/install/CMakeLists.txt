# Follows docs/installing.md in a temporary home folder, with the objects of this build.

function(add_install_test name marks)
    add_test(NAME "install.${name}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${pytest} -o tmp_path_retention_policy=failed
                -m ${marks} ${ARGN})
    set_property(TEST "install.${name}" PROPERTY ENVIRONMENT NKJIT_TEST_BUILD=${PROJECT_BINARY_DIR})
    set_property(TEST "install.${name}" PROPERTY LABELS $<$<STREQUAL:${marks},full>:full>)
    set_property(TEST "install.${name}" PROPERTY COST 100)
endfunction()

set(without_llvm test_linked_bundle.py test_runtime_alone.py)
list(TRANSFORM without_llvm PREPEND --ignore= OUTPUT_VARIABLE the_rest)
list(APPEND the_rest --ignore=test_wheel.py)

add_install_test("a moved prefix, archives and Debian packages" "not full" ${the_rest})
add_install_test("FetchContent and other configurations" full ${the_rest})
add_install_test("the runtime alone, and linked bundles" "not full" ${without_llvm})
add_install_test("the runtime alone, fetched and for aarch64" full ${without_llvm})
set_tests_properties("install.the runtime alone, fetched and for aarch64" PROPERTIES
    COST 170 SKIP_REGULAR_EXPRESSION "${any_skipped}")
if(TARGET numkong_jit_python)
    add_install_test("a wheel" "not full" test_wheel.py)
    add_install_test("pip from a git URL" full test_wheel.py)
endif()
