include(../harness/python_tests.cmake)

set(package ${cards} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
add_python_test("the package on the CPU" cpu "not full" ${package})
add_python_test("the package on lavapipe" vulkan "not full" ${package} ${validated} ${recent_driver} GALLIVM_PERF=nopt)
add_python_device("a simulated NVIDIA card" cuda ${package})
if(TARGET nkjit_hip)
    add_python_device("a simulated AMD card" rocm ${package})
endif()
if(TARGET nkjit_metal)
    add_python_device("a simulated Apple card" metal ${package})
endif()

if(TARGET nkjit_simulated)
    set(name "python.searches and formulas on a simulated x86")
    add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        COMMAND ${pytest} test_formulas.py test_search.py
                -m "not full" -k "alder or genoa or diamond")
    set_tests_properties(${name} PROPERTIES LABELS full ENVIRONMENT
        "${package};LD_LIBRARY_PATH=$<TARGET_FILE_DIR:nkjit_simulated>;NUMKONG_JIT_CACHE=off")
endif()

# `tools/setup torch` installs it.
set(torch ${PROJECT_SOURCE_DIR}/.tools/torch/lib)
add_python_test("PyTorch's tensors and every dtype" cpu full
    ${package}:${torch}/python3.11/site-packages LD_LIBRARY_PATH=${torch})
