add_executable(vulkan_tests
    arithmetic_test.cpp attention_test.cpp memory_test.cpp packs_test.cpp process_test.cpp products_test.cpp
    queries_test.cpp refusals_test.cpp streams_test.cpp values_test.cpp gpu.cpp)
target_link_libraries(vulkan_tests PRIVATE nkjit_test_main nkjit_test_support)
target_compile_definitions(vulkan_tests PRIVATE NKJIT_TEST_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
nkjit_build_tests_unoptimised(vulkan_tests)

# Two stand-ins for the loader: one that cannot be opened, and one that fails on demand.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/unloadable/libvulkan.so.1 "")
find_library(NUMKONG_JIT_VULKAN_LOADER vulkan)
add_library(nkjit_faulty_loader MODULE faulty_loader.cpp)
target_include_directories(nkjit_faulty_loader SYSTEM PRIVATE ${NUMKONG_JIT_VULKAN_HEADERS})
target_compile_definitions(nkjit_faulty_loader PRIVATE NKJIT_REAL_LOADER="${NUMKONG_JIT_VULKAN_LOADER}")
target_link_libraries(nkjit_faulty_loader PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(nkjit_faulty_loader PROPERTIES
    OUTPUT_NAME vulkan SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/faulty)
add_dependencies(vulkan_tests nkjit_faulty_loader)

# Each driver, with a validation layer that knows all of its extensions. tools/setup installs them.
set(tools ${PROJECT_SOURCE_DIR}/.tools)
set(manifest share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
set(system_driver VK_ICD_FILENAMES=/usr/${manifest} VK_LAYER_PATH=/usr/share/vulkan/explicit_layer.d)
set(recent_driver
    VK_ICD_FILENAMES=${tools}/lavapipe/${manifest} VK_LAYER_PATH=${tools}/validation/share/vulkan/explicit_layer.d
    LD_LIBRARY_PATH=${tools}/validation/lib) # That layer needs the C++ library that it came with.
set(validated
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation VK_LAYER_SETTINGS_PATH=${CMAKE_CURRENT_SOURCE_DIR}
    XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR} MESA_SHADER_CACHE_DISABLE=true
    LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/driver_leaks.txt)

# One process runs all the cases of a tag, so that they share their kernels. `features` is a pattern for the device's
# description, and the further arguments are its environment.
function(add_vulkan_test name tag features)
    add_test(NAME "vulkan.${name}" COMMAND vulkan_tests "[${tag}]")
    set_tests_properties("vulkan.${name}" PROPERTIES
        ENVIRONMENT "${validated};NKJIT_TEST_FEATURES=${features};${ARGN}"
        LABELS "vulkan;$<$<OR:$<STREQUAL:${tag},full>,$<STREQUAL:${tag},every>>:full>"
        SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "Validation [A-Z]|VUID-" TIMEOUT 3000 COST 30)
endfunction()

# Each device takes its turn at a share of the dtypes and metrics.
set(turn 0)
function(add_vulkan_device name features)
    add_vulkan_test("a sample on ${name}" each ${features} NKJIT_TEST_TURN=${turn} ${ARGN})
    add_vulkan_test("the sweeps on ${name}" full ${features} NKJIT_TEST_TURN=${turn} ${ARGN})
    math(EXPR next "${turn} + 1")
    set(turn ${next} PARENT_SCOPE)
endfunction()

add_test(NAME "vulkan.what needs no device" COMMAND vulkan_tests [host])
add_vulkan_test("the runtime on the system's lavapipe" once .* ${system_driver})
add_vulkan_device("the system's lavapipe with subgroups of 8" .*subgroup=8,.*
    ${system_driver} LP_NATIVE_VECTOR_WIDTH=256)
if(NOT NUMKONG_JIT_SANITIZE)
    add_vulkan_test("the runtime on a recent lavapipe" once .* ${recent_driver} LP_NATIVE_VECTOR_WIDTH=256)
    add_vulkan_test("every product on a recent lavapipe" every .* ${recent_driver} LP_NATIVE_VECTOR_WIDTH=256)
    add_vulkan_device("the system's lavapipe with subgroups of 4" .*subgroup=4,.*
        ${system_driver} LP_NATIVE_VECTOR_WIDTH=128)
    add_vulkan_device("a recent lavapipe with subgroups of 8" .*subgroup=8,.*matrix=.*
        ${recent_driver} LP_NATIVE_VECTOR_WIDTH=256)
    add_vulkan_device("a recent lavapipe with subgroups of 4" .*subgroup=4,.*
        ${recent_driver} LP_NATIVE_VECTOR_WIDTH=128)
    add_vulkan_device("the least device" workgroup_bytes=16384,invocations=128,subgroup=0
        ${system_driver} NUMKONG_JIT_VULKAN_DEVICE=invocations=128)
endif()
