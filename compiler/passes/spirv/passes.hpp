// The last step for Vulkan: the shared GPU form in MLIR's SPIR-V dialect.
#pragma once

#include "compiler/passes/simt/dialect.hpp"

#include <mlir/IR/BuiltinOps.h>

namespace mlir {
class RewritePatternSet;
class SPIRVTypeConverter;
} // namespace mlir

namespace nkjit::spirv {

/// Replaces the module's kernel by a spirv.module.
mlir::LogicalResult convert_to_spirv(mlir::ModuleOp module, GpuTarget const &target);

/// The spelling of the simt dialect's types and operations. Cooperative matrices need the Vulkan memory model, in
/// which workgroup memory is accessed differently.
void add_simt_patterns(mlir::SPIRVTypeConverter &converter, mlir::RewritePatternSet &patterns, bool vulkan_model);

} // namespace nkjit::spirv
