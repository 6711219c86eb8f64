# Python loads the library, which a sanitized one does not allow.
if(NUMKONG_JIT_SANITIZE)
    return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(name system_driver recent_driver validated)
    get_directory_property(${name} DIRECTORY ../vulkan DEFINITION ${name})
endforeach()

# A process has one driver, so each device is a test. The further arguments are its environment.
function(add_cast_test name group marks)
    add_test(NAME "cast.${name}"
        COMMAND Python3::Interpreter -B -m pytest -q -s -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR} -m ${marks})
    set_tests_properties("cast.${name}" PROPERTIES
        ENVIRONMENT "NKJIT_TEST_LIBRARY=$<TARGET_FILE:numkong_jit>;NKJIT_TEST_GROUP=${group};${ARGN}"
        LABELS "$<$<STREQUAL:${group},vulkan>:vulkan>;$<$<STREQUAL:${marks},full>:full>"
        SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped(, [0-9]+ deselected)? in "
        FAIL_REGULAR_EXPRESSION "Validation [A-Z]|VUID-")
endfunction()

function(add_cast_device name group)
    add_cast_test("a sample on ${name}" ${group} "not full" ${ARGN})
    add_cast_test("the rest on ${name}" ${group} full ${ARGN})
endfunction()

add_cast_device("the CPU" cpu)
if(TARGET nkjit_simulated)
    add_cast_device("a simulated x86" cpu NKJIT_TEST_LIBRARY=$<TARGET_FILE:nkjit_simulated>)
endif()
add_cast_device("a recent lavapipe" vulkan ${validated} ${recent_driver})
add_cast_device("the least device" vulkan ${validated} ${system_driver} NUMKONG_JIT_VULKAN_DEVICE=invocations=128)
