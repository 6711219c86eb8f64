# What `cpack` makes: an archive or a Debian package of each component of Install.cmake.

set(CPACK_PACKAGE_NAME numkong-jit)
set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageFormats.cmake)
set(CPACK_SOURCE_GENERATOR TGZ)
string(REGEX REPLACE "[][+.*()^$?|\\]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}") # As a pattern.
set(CPACK_SOURCE_IGNORE_FILES "^${root}/(build(-[^/]*)?|\\.(git|venv|tools|[a-z_]*cache))/" "/__pycache__/")

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_ENABLE_COMPONENT_DEPENDS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON) # dpkg works out the packages of MLIR and of the C and C++ libraries.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# A component needs those in DEPENDS from the same version.
function(nkjit_package component debian_name section description)
    cmake_parse_arguments(PARSE_ARGV 4 arg "" "" DEPENDS)
    string(TOUPPER ${component} upper)
    set(CPACK_COMPONENTS_ALL ${CPACK_COMPONENTS_ALL} ${component} PARENT_SCOPE)
    set(CPACK_COMPONENT_${upper}_DESCRIPTION ${description} PARENT_SCOPE)
    set(CPACK_COMPONENT_${upper}_DEPENDS ${arg_DEPENDS} PARENT_SCOPE)
    set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${debian_name} PARENT_SCOPE)
    set(CPACK_DEBIAN_${upper}_PACKAGE_SECTION ${section} PARENT_SCOPE)
endfunction()

nkjit_package(runtime libnumkong-jit${PROJECT_VERSION_MAJOR} libs
    "The shared library. It links no LLVM, and loads the compiler when it needs a kernel.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS numkong-jit-compiler)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SUGGESTS libvulkan1)
# What the packages of its users must depend on. cpack's own list would take in the plug-in too.
file(WRITE ${PROJECT_BINARY_DIR}/shlibs
    "libnumkong_jit ${PROJECT_VERSION_MAJOR} ${CPACK_DEBIAN_RUNTIME_PACKAGE_NAME} (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

nkjit_package(development libnumkong-jit-dev libdevel
    "The C and C++ headers, and the files for CMake and pkg-config." DEPENDS runtime)
if(NUMKONG_JIT_BUILD_COMPILER)
    nkjit_package(compiler numkong-jit-compiler libs
        "The plug-in that compiles kernels, with LLVM and MLIR." DEPENDS runtime)
    # dpkg misses this one, since it finds libLLVM through a link that belongs to another package.
    set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS libllvm${LLVM_VERSION_MAJOR})
    set(compiler_if_built compiler)
endif()
if(NUMKONG_JIT_BUILD_TOOLS)
    nkjit_package(command numkong-jit math
        "The command that runs, explains and times kernels." DEPENDS runtime ${compiler_if_built})
endif()

include(CPack)
