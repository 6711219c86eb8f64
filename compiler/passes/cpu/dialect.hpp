// The cpu dialect's C++ face. cpu.td defines it.
#pragma once

#include "compiler/schedule/cpu_schedule.hpp"
#include "ir/dialect/tile.hpp"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/LLVMIR/LLVMTypes.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpImplementation.h>

namespace nkjit::cpu {
using InstructionRecord = spec::Instruction const *;
} // namespace nkjit::cpu

#include "compiler/passes/cpu/cpu.dialect-decls.inc"
#define GET_ATTRDEF_CLASSES
#include "compiler/passes/cpu/cpu.attrdef-decls.inc"
#define GET_OP_CLASSES
#include "compiler/passes/cpu/cpu.op-decls.inc"

namespace nkjit::cpu {

MultiplierAttr multiplier_attribute(mlir::MLIRContext *context, spec::Selection selection, bool decoded = false);

} // namespace nkjit::cpu
