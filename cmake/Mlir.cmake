# The two ways in which targets use MLIR.

add_library(nkjit_mlir INTERFACE)
target_include_directories(nkjit_mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS}
                           ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(nkjit_mlir INTERFACE MLIR LLVM nkjit_spec)
# A compile spends its time inside LLVM, so optimising our own share further only slows the build.
target_compile_options(nkjit_mlir INTERFACE -O1 "SHELL:-Xclang -fno-pch-timestamp")

# MLIR's headers take 15 seconds a file, so all targets share one precompiled copy.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/empty.cpp CONTENT "")
add_library(nkjit_mlir_headers OBJECT ${PROJECT_BINARY_DIR}/generated/empty.cpp)
target_link_libraries(nkjit_mlir_headers PRIVATE nkjit_mlir)
target_precompile_headers(nkjit_mlir_headers PRIVATE
    <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/Func/IR/FuncOps.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/Math/IR/Math.h> <mlir/Dialect/SCF/IR/SCF.h> <mlir/Dialect/Vector/IR/VectorOps.h>
    <mlir/IR/DialectImplementation.h> <mlir/Pass/PassManager.h> <mlir/Transforms/DialectConversion.h>)

function(nkjit_use_mlir target)
    target_link_libraries(${target} PUBLIC nkjit_mlir)
    target_precompile_headers(${target} REUSE_FROM nkjit_mlir_headers)
endfunction()

# Generates <file>.<kind>-decls.inc and <file>.<kind>-defs.inc from the ODS file <file>.td, for each kind given.
function(nkjit_generate_dialect target dialect file)
    file(RELATIVE_PATH stem ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    set(source ${PROJECT_SOURCE_DIR}/${stem}.td)
    list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
    get_filename_component(folder ${PROJECT_BINARY_DIR}/generated/${stem} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    foreach(kind ${ARGN})
        foreach(part decls defs)
            set(output ${PROJECT_BINARY_DIR}/generated/${stem}.${kind}-${part}.inc)
            add_custom_command(OUTPUT ${output} DEPENDS ${source} VERBATIM
                COMMAND ${NUMKONG_JIT_TABLEGEN} -gen-${kind}-${part} ${includes} -dialect=${dialect}
                        -typedefs-dialect=${dialect} -attrdefs-dialect=${dialect} ${source} -o ${output})
            target_sources(${target} PRIVATE ${output})
        endforeach()
    endforeach()
endfunction()
