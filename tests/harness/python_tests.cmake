# For folders of pytest modules that load the library. It needs tests/vulkan to have been added.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name system_driver recent_driver validated)
    get_directory_property(${name} DIRECTORY ${PROJECT_SOURCE_DIR}/tests/vulkan DEFINITION ${name})
endforeach()
foreach(driver cuda hip metal)
    string(TOUPPER ${driver} variable)
    if(TARGET nkjit_${driver})
        list(APPEND cards NKJIT_TEST_${variable}=$<TARGET_FILE:nkjit_${driver}>)
    endif()
endforeach()

# Runs the tests of this folder that have `marks`. A process has one driver, so each device is a test. The further
# arguments are its environment.
function(add_python_test name group marks)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    add_test(NAME "${folder}.${name}"
        COMMAND ${pytest} -s ${CMAKE_CURRENT_SOURCE_DIR} -m ${marks})
    set_tests_properties("${folder}.${name}" PROPERTIES
        ENVIRONMENT "NKJIT_TEST_LIBRARY=$<TARGET_FILE:numkong_jit>;NKJIT_TEST_GROUP=${group};${ARGN}"
        LABELS "${group};$<$<NOT:$<STREQUAL:${marks},not full>>:full>"
        SKIP_REGULAR_EXPRESSION "${all_skipped}"
        FAIL_REGULAR_EXPRESSION "Validation [A-Z]|VUID-" COST 60)
endfunction()

function(add_python_device name group)
    add_python_test("a sample on ${name}" ${group} "not full" ${ARGN})
    add_python_test("the rest on ${name}" ${group} full ${ARGN})
endfunction()
