// Replays a product's epilogue on whatever holds its values once they are lowered: vectors, or single numbers.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/passes/grid_form.hpp"

namespace nkjit {

/// Some cells of `tile`, which is arithmetic on the tiles that `known` pairs with the same cells of theirs.
mlir::Value emit_cells(Emitter &emitter, mlir::Value tile, llvm::ArrayRef<std::pair<mlir::Value, mlir::Value>> known);

/// What an epilogue may ask about some rows, or some columns. Each is called only if it is needed.
struct SideInputs {
    llvm::function_ref<mlir::Value()> squares, indices, tensor_scales;
    llvm::function_ref<mlir::Value(mlir::Value array)> each;
};

/// Squared norms as a pack of `dtype` keeps them, in the type that a product sums in.
mlir::Value stored_squares(Emitter &emitter, mlir::Value field, spec::Dtype const &dtype, spec::Dtype const &sum);

/// The values of `broadcasts` for those rows or columns. They and the inputs are vectors if `shape` is one.
/// `fuses` says whether the target has an FMA that rounds once.
Values emit_side(Emitter &emitter, llvm::ArrayRef<tile::BroadcastOp> broadcasts, mlir::Type shape,
                 SideInputs const &inputs, bool fuses);

/// What the grid stores for `sums`. `rows` and `columns` are emit_side's values for each cell, shaped like `sums`.
mlir::Value emit_epilogue(Emitter &emitter, GridForm form, mlir::Value sums, mlir::ValueRange rows,
                          mlir::ValueRange columns, bool fuses);

} // namespace nkjit
