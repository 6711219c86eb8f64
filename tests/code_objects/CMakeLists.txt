# What the compiler makes for AMD's GPUs, read and not run. tests/gpu runs it.
function(add_code_object_test name module marks)
    add_test(NAME "code_objects.${name}" COMMAND ${pytest}
        ${CMAKE_CURRENT_SOURCE_DIR}/test_${module}.py -m ${marks})
    set_tests_properties("code_objects.${name}" PROPERTIES ${ARGN}
        ENVIRONMENT "NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>;NKJIT_TEST_LLVM_TOOLS=${LLVM_TOOLS_BINARY_DIR}")
endfunction()

foreach(module faults kernels tuned)
    add_code_object_test(${module} ${module} "not full")
endforeach()
foreach(module kernels tuned)
    add_code_object_test("${module}, the long cases" ${module} full LABELS full COST 150)
endforeach()

if(NOT TARGET nkjit_linker) # Not when the plug-in is built apart.
    return()
endif()
include(Catch)

add_executable(code_object_tests linker_test.cpp lowering_test.cpp)
target_link_libraries(code_object_tests PRIVATE nkjit_test_main nkjit_linker nkjit_passes Threads::Threads)
nkjit_use_mlir(code_object_tests)
# The precompiled header was built for a library.
set_target_properties(code_object_tests PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(code_object_tests PRIVATE -fPIC)
catch_discover_tests(code_object_tests TEST_PREFIX code_objects.)
