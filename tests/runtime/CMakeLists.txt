include(Catch)

set(public_headers ${PROJECT_SOURCE_DIR}/runtime/include/numkong)
set(library_copies ${CMAKE_CURRENT_BINARY_DIR}/copies)

add_executable(runtime_tests
    attention_test.cpp bundles_test.cpp cache_test.cpp finder_test.cpp formulas_test.cpp images_test.cpp kv_cache_test.cpp
    misses_test.cpp packs_test.cpp products_test.cpp queries_test.cpp refusals_test.cpp values_test.cpp
    ../support/allocations.cpp)
target_link_libraries(runtime_tests PRIVATE nkjit_test_main nkjit_test_support nkjit_compiler_link nkjit_store)
target_compile_definitions(runtime_tests PRIVATE
    NKJIT_C_COMPILER="${CMAKE_C_COMPILER}"
    NKJIT_TEST_FOLDER="${CMAKE_CURRENT_BINARY_DIR}"
    NKJIT_PUBLIC_HEADERS="${public_headers}"
    NKJIT_PACK_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/packs"
    NKJIT_LIBRARY_COPIES="${library_copies}")
nkjit_build_tests_unoptimised(runtime_tests)

catch_discover_tests(runtime_tests TEST_SPEC "~[quick]~[attention]~[full]~[.]" TEST_PREFIX runtime.)
# These share their kernels, so one process runs them all.
add_test(NAME "runtime.every dtype and metric on every capability" COMMAND runtime_tests [quick])
add_test(NAME "runtime.the rules of attention and of its cache" COMMAND runtime_tests [attention])
catch_discover_tests(runtime_tests TEST_SPEC "[full]" TEST_PREFIX runtime. PROPERTIES LABELS full)

# Copies of the library for misses_test.cpp: one alone, and one beside a stand-in for the compiler.
add_library(nkjit_stub_compiler MODULE stub_compiler.cpp)
target_link_libraries(nkjit_stub_compiler PRIVATE nkjit_spec)
set_target_properties(nkjit_stub_compiler PROPERTIES
    OUTPUT_NAME numkong_jit_compiler LIBRARY_OUTPUT_DIRECTORY ${library_copies}/stubbed)
add_custom_target(nkjit_library_copies
    COMMAND ${CMAKE_COMMAND} -E make_directory ${library_copies}/alone
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_SONAME_FILE:numkong_jit> ${library_copies}/alone
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_SONAME_FILE:numkong_jit> ${library_copies}/stubbed
    DEPENDS numkong_jit nkjit_stub_compiler)
add_dependencies(runtime_tests nkjit_library_copies)

add_test(NAME "runtime.the library exports its headers' functions and links no LLVM"
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:numkong_jit> -DHEADERS=${public_headers} -DNM=${CMAKE_NM}
            -DREADELF=${CMAKE_READELF} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_library.cmake)

file(GLOB headers CONFIGURE_DEPENDS ${public_headers}/*.h)
set(strictly -pedantic-errors -Wall -Wextra -Werror -fsyntax-only -I${public_headers}/.. ${headers})
add_test(NAME "runtime.each header compiles alone as C99"
    COMMAND ${CMAKE_C_COMPILER} -x c -std=c99 -Wstrict-prototypes ${strictly})
add_test(NAME "runtime.each header compiles alone as C++11" COMMAND ${CMAKE_CXX_COMPILER} -x c++ -std=c++11 ${strictly})

# An emulated processor faults on any instruction above its level. The sanitizers' shadow memory does not fit in QEMU.
if(NOT NUMKONG_JIT_SANITIZE)
    find_program(NUMKONG_JIT_QEMU qemu-x86_64)
    function(add_emulated_test processor capabilities)
        # Compiling is many times slower there, so a native run first leaves the kernels in the disk cache.
        string(REGEX REPLACE ".*," "" best ${capabilities})
        set(name "runtime.a sample passes on ${best}")
        add_test(NAME ${name} COMMAND runtime_tests "a sample of each verb is right" --warn NoTests)
        set_tests_properties(${name} PROPERTIES ENVIRONMENT NKJIT_TEST_ONLY=serial,${best} FIXTURES_SETUP ${best})

        set(name "runtime.a sample passes on an emulated ${processor}")
        add_test(NAME ${name} COMMAND ${NUMKONG_JIT_QEMU} -cpu ${processor} $<TARGET_FILE:runtime_tests> [sample])
        set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED ${best}
            ENVIRONMENT NKJIT_TEST_CAPABILITIES=${capabilities} LABELS qemu DISABLED $<NOT:$<BOOL:${NUMKONG_JIT_QEMU}>>)
    endfunction()
    # It counts as a fresh process, since one that it started would not be emulated.
    set(name "runtime.an emulated Nehalem passes over every other processor's bundle")
    add_test(NAME ${name} COMMAND ${NUMKONG_JIT_QEMU} -cpu Nehalem $<TARGET_FILE:runtime_tests> [foreign])
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT NKJIT_TEST_IS_FRESH=1 LABELS qemu DISABLED $<NOT:$<BOOL:${NUMKONG_JIT_QEMU}>>)
    add_emulated_test(Nehalem serial)
    add_emulated_test(Haswell serial,haswell)
endif()
