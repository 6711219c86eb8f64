// Block scales that are multiplied into a matrix's operands, since its sums are out of their reach.
#pragma once

#include "compiler/passes/simt/workgroup.hpp"

namespace nkjit::simt {

/// The value of one of `dtype`'s scales, in one f32.
mlir::Value scale_value(Int code, spec::Dtype const &dtype);

/// Two f32 that a bf16 holds exactly, as a word. It costs less than rounding them.
Int pack_exact_bf16(Emitter &emitter, mlir::Value low, mlir::Value high);

/// A piece's codes times their scales, as words of two bf16. They are exact unless a scale is far.
Values fold_scales(Workgroup &group, mlir::ValueRange piece, spec::Dtype const &dtype);

/// A piece of either of two mixed operands, times any scales. They are cut differently, so both keep their order.
/// `operand` is f32, or bf16 for words of two.
Values decode_in_order(Workgroup &group, mlir::ValueRange piece, spec::Dtype const &dtype, spec::Dtype const &operand);

/// For a tile with a scale that would take an operand out of range: computes and writes this span of it again. It is
/// slow, but the two scales of a block meet before they touch its sum. `norm` takes a row of the tile, or a column
/// after all the rows.
void write_cell_by_cell(Workgroup &group, llvm::function_ref<mlir::Value(Int)> norm);

} // namespace nkjit::simt
