# Follows docs/installing.md in a temporary home folder, with the objects of this build.

function(add_install_test name marks)
    add_test(NAME "install.${name}" WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider -o tmp_path_retention_policy=failed
                -m ${marks} ${ARGN})
    set_property(TEST "install.${name}" PROPERTY ENVIRONMENT NKJIT_TEST_BUILD=${PROJECT_BINARY_DIR})
    set_property(TEST "install.${name}" PROPERTY LABELS $<$<STREQUAL:${marks},full>:full>)
endfunction()

add_install_test("a moved prefix, archives and Debian packages" "not full" --ignore=test_wheel.py)
add_install_test("FetchContent and other configurations" full --ignore=test_wheel.py)
if(TARGET numkong_jit_python)
    add_install_test("a wheel" "not full" test_wheel.py)
    add_install_test("pip from a git URL" full test_wheel.py)
endif()
