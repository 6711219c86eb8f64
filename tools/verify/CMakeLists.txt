# The known-answer checks of `numkong-jit verify`. They reach kernels only through the library's C interface.
add_library(nkjit_verify STATIC casts.cpp crash_notice.cpp stock.cpp trials.cpp verify.cpp)
target_link_libraries(nkjit_verify PUBLIC nkjit_measure nkjit_store)
