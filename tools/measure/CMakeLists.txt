# Timing, built-in data and the core's limits, for `numkong-jit bench`, tools/verify and bench/.
add_library(nkjit_measure STATIC
    attention.cpp
    attention_problem.cpp
    buffer.cpp
    casts.cpp
    codes.cpp
    compile.cpp
    kernels.cpp
    limits.cpp
    matrix.cpp
    problem.cpp
    rope.cpp
    turns.cpp
)
target_link_libraries(nkjit_measure PUBLIC nkjit_common nkjit_compiler_link)
# A limit measured by unoptimised code would flatter the kernels.
set_source_files_properties(limits.cpp PROPERTIES COMPILE_OPTIONS -O2)
