# What find_package(numkong_jit) reads.
include("${CMAKE_CURRENT_LIST_DIR}/numkong_jitTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/LinkBundle.cmake")
