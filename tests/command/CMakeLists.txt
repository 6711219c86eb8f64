# Every test runs the command, and nearly all need a kernel.
if(NOT NUMKONG_JIT_BUILD_COMPILER)
    return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module STEM name)
    string(REGEX REPLACE "^test_" "command." name ${name})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B -m pytest -q -p no:cacheprovider ${module})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>)
endforeach()

# It downloads a model.
set_tests_properties(command.embeddings PROPERTIES LABELS full)
