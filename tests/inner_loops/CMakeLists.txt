# The assembly of CPU kernels, read and not run.
function(add_inner_loop_test name marks)
    add_test(NAME "inner_loops.${name}"
        COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR} -m ${marks})
    set_tests_properties("inner_loops.${name}" PROPERTIES ${ARGN}
        ENVIRONMENT NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>)
endfunction()

add_inner_loop_test("products use the instruction meant, with no spills" "not full")
add_inner_loop_test("so do attention and gradients" full LABELS full)
