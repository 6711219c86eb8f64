add_library(nkjit_spec STATIC formula.cpp gpu_device.cpp key.cpp program.cpp program_numbers.cpp)
target_include_directories(nkjit_spec PUBLIC ${PROJECT_SOURCE_DIR})
