# For folders of pytest modules that run on a vendor's simulated cards.
include_guard(GLOBAL)

# Adds this folder's modules as tests named `prefix`.MODULE, for the cards of `group`. `driver` is as in cards.py, and
# the further arguments are more of the environment, then EXCEPT and modules to leave out. Each module is a process,
# since some change the library for good: they load bundles, or let generic kernels take over.
function(add_card_tests prefix group driver)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" "" EXCEPT)
    string(TOUPPER ${driver} variable)
    set(environment NKJIT_TEST_LIBRARY=$<TARGET_FILE:numkong_jit> NKJIT_TEST_${variable}=$<TARGET_FILE:nkjit_${driver}>
        NUMKONG_JIT_COMMAND=$<TARGET_FILE:numkong-jit>
        NKJIT_TEST_GPU_TESTS=$<TARGET_FILE:vulkan_tests> NKJIT_TEST_GROUP=${group} OPENBLAS_NUM_THREADS=1
        ${arg_UNPARSED_ARGUMENTS})
    function(add_card_test name marks label)
        add_test(NAME "${prefix}.${name}"
            COMMAND ${pytest} ${module} -m ${marks})
        set_tests_properties("${prefix}.${name}" PROPERTIES ENVIRONMENT "${environment}" LABELS "${group};${label}"
            COST 40 SKIP_REGULAR_EXPRESSION "${all_skipped}")
    endfunction()

    file(GLOB modules CONFIGURE_DEPENDS test_*.py)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
    foreach(module IN LISTS modules)
        string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${module})
        if(name IN_LIST arg_EXCEPT)
            continue()
        endif()
        file(STRINGS ${module} all_are_long REGEX "^pytestmark = .*mark\\.full")
        file(STRINGS ${module} some_are_long REGEX "mark\\.full")
        if(NOT all_are_long)
            add_card_test("${name}" "not full" "")
        endif()
        if(some_are_long)
            add_card_test("${name}, the long cases" full full)
        endif()
    endforeach()
endfunction()
