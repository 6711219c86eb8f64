// Recognises the grids that can be lowered. Every back end starts from these forms, not from the raw operations.
#pragma once

#include "compiler/schedule/problem.hpp"
#include "ir/dialect/tile.hpp"

namespace nkjit {

/// A grid that is not a cast (cast_form.hpp) is one of two forms:
///
///     product   store(epilogue(dot(decode(load a), decode(load b))), c), with an encode before the store if need be,
///               or with keep_best in place of it
///     pack      store(load b, pack), and any number of store_field(reduce(decode(load b)), pack)
///
/// An epilogue is elementwise. It may broadcast what it works out from each row's or column's squares, index,
/// tensor scale, and numbers in arrays.
struct GridForm {
    Problem problem;
    tile::GridOp grid;
    tile::RangeOp rows; // A pack has none.
    tile::RangeOp columns;
    mlir::Value depth;
    mlir::Value a, b, destination; // Parameters of the kernel.
    tile::DotOp dot;
    mlir::Value stored;      // What a product writes or encodes: the dot, or the end of its epilogue.
    tile::KeepBestOp search; // Null if it has a store.
    llvm::SmallVector<tile::BroadcastOp> row_broadcasts, column_broadcasts;
    llvm::SmallVector<tile::Reduction> fields;
};

/// Arithmetic on numbers, or within a grid on whole tiles, cell by cell.
bool is_arithmetic(mlir::Operation *op);

/// Checks that a load in a grid reads `rows`, over a whole depth, of a dtype that has kernels.
mlir::LogicalResult check_load(tile::LoadOp load, mlir::Value rows);

/// Calls `visit` with the form of each product and pack under `root`, which it may erase. Stops at a failure, or with
/// an error at the operation that breaks a form.
mlir::LogicalResult for_each_grid(mlir::Operation *root, llvm::function_ref<mlir::LogicalResult(GridForm)> visit);

/// Where a panel keeps a field.
std::int64_t field_offset(tile::Reduction field, spec::PackLayout layout, spec::Dtype const &dtype);

/// Checks that a module is kernels and nothing else: functions of matrices, packs and numbers, holding ranges,
/// arithmetic on numbers, and grids of a known form.
mlir::LogicalResult check_kernels(mlir::ModuleOp module);

} // namespace nkjit
