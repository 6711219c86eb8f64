# Every test runs the command, and nearly all need a kernel.
if(NOT NUMKONG_JIT_BUILD_COMPILER)
    return()
endif()

include(../harness/python_tests.cmake)

function(add_command_test name)
    add_test(NAME ${name} COMMAND ${pytest} ${ARGN})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>;${cards}")
endfunction()

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module STEM name)
    string(REGEX REPLACE "^test_" "command." name ${name})
    add_command_test(${name} ${module} -m "not full")
endforeach()

foreach(name every_kernel metrics)
    add_command_test(command.${name}_full ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py -m full)
    set_tests_properties(command.${name}_full PROPERTIES LABELS full)
endforeach()
set_tests_properties(command.every_kernel_full PROPERTIES COST 200)

foreach(name spirv verify vulkan)
    add_command_test(command.${name}_full ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py -m full)
    set_tests_properties(command.${name}_full PROPERTIES LABELS full)
    # If a driver or a tool was missing and nothing failed, ctest lists the module as skipped.
    set_tests_properties(command.${name} command.${name}_full PROPERTIES
        SKIP_REGULAR_EXPRESSION "${any_skipped}")
endforeach()

set_tests_properties(command.verify_full PROPERTIES COST 60)

set_tests_properties(command.cards PROPERTIES LABELS full COST 100)

# It downloads a model.
set_tests_properties(command.embeddings PROPERTIES LABELS full)
