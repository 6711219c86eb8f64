# The headers promise to need neither exceptions nor RTTI, and to be quiet under the warnings that users turn on.
set(strictly -O0 -fno-exceptions -fno-rtti -Wall -Wextra -Wshadow -Wpedantic -Wconversion)
set(sources main.cpp scalars_test.cpp tensors_test.cpp products_test.cpp search_test.cpp attention_test.cpp
    jit_test.cpp fused_test.cpp)
# This source includes the whole interface and names no mask, whose macro has a cast in C's style.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -Wold-style-cast)

add_executable(cpp_tests ${sources})
target_include_directories(cpp_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(cpp_tests PRIVATE ${strictly})
target_link_libraries(cpp_tests PRIVATE numkong::jit)
if(NOT NUMKONG_JIT_BUILD_COMPILER)
    return()
endif()

add_test(NAME "cpp.the interface on the CPU" COMMAND cpp_tests cpu kernels)
add_test(NAME "cpp.the interface on lavapipe" COMMAND cpp_tests vulkan)
set(lavapipe
    VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json MESA_SHADER_CACHE_DISABLE=true
    LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/vulkan/driver_leaks.txt)
set_tests_properties("cpp.the interface on lavapipe" PROPERTIES
    ENVIRONMENT "${lavapipe}" LABELS vulkan SKIP_RETURN_CODE 77)
add_test(NAME "cpp.the interface on a simulated NVIDIA card" COMMAND cpp_tests cuda)
set_tests_properties("cpp.the interface on a simulated NVIDIA card" PROPERTIES LABELS cuda
    ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:nkjit_cuda>;NKJIT_CUDA_CHIPS=sm_90:2;NUMKONG_JIT_GATE=off")
if(TARGET nkjit_hip)
    add_test(NAME "cpp.the interface on a simulated AMD card" COMMAND cpp_tests rocm)
    set_tests_properties("cpp.the interface on a simulated AMD card" PROPERTIES LABELS rocm
        ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:nkjit_hip>;NKJIT_HIP_CHIPS=gfx942:2;NUMKONG_JIT_GATE=off")
endif()
if(TARGET nkjit_metal)
    add_test(NAME "cpp.the interface on a simulated Apple GPU" COMMAND cpp_tests metal)
    set_tests_properties("cpp.the interface on a simulated Apple GPU" PROPERTIES LABELS metal
        ENVIRONMENT "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:nkjit_metal>;NKJIT_METAL_FAMILIES=9;NUMKONG_JIT_GATE=off")
endif()

# GCC builds the same tests, as one source to save time. It cannot link to a library that clang has sanitized.
find_program(NUMKONG_JIT_GXX NAMES g++-12 g++)
if(NUMKONG_JIT_GXX AND NOT NUMKONG_JIT_SANITIZE)
    list(TRANSFORM sources REPLACE ".+" "#include \"tests/cpp/\\0\"\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" lines)
    file(CONFIGURE OUTPUT all.cpp CONTENT "${lines}")
    add_custom_command(OUTPUT cpp_tests_gcc DEPFILE all.d DEPENDS numkong_jit VERBATIM COMMAND_EXPAND_LISTS
        COMMAND ${NUMKONG_JIT_GXX} -std=c++20 ${strictly} $<$<BOOL:${NUMKONG_JIT_WERROR}>:-Werror> -MMD -MF all.d
                -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime/include ${CMAKE_CURRENT_BINARY_DIR}/all.cpp
                $<TARGET_FILE:numkong_jit> -Wl,-rpath,$<TARGET_FILE_DIR:numkong_jit> -o cpp_tests_gcc)
    add_custom_target(nkjit_cpp_tests_gcc ALL DEPENDS cpp_tests_gcc)
    add_test(NAME "cpp.the interface built by GCC" COMMAND ${CMAKE_CURRENT_BINARY_DIR}/cpp_tests_gcc cpu)
endif()
