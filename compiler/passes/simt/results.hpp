// The end of a product: from a cell's sum to C, through the epilogue.
#pragma once

#include "compiler/passes/simt/workgroup.hpp"

namespace nkjit::simt {

/// One of the tile's rows or columns, with what the epilogue broadcasts for it.
struct ResultRow {
    Int index;
    mlir::Value bound; // Only a search has one.
    Int address;       // Of the tile's first column.
    Interval columns;  // In the tile: those that this workgroup may write.
    Values values;
};
struct ResultColumn {
    Int in_tile;
    Values values;
};

/// `squares` gives the squared norm over all the spans so far. It is called only if the workgroup has summed it.
ResultRow result_row(Workgroup &group, Int in_tile, llvm::function_ref<mlir::Value()> squares);
ResultColumn result_column(Workgroup &group, Int in_tile, llvm::function_ref<mlir::Value()> squares);

/// Adds to the earlier spans' sum, applies the epilogue after the last, and writes or proposes the cell if it is
/// visible.
void write_cell(Workgroup &group, ResultRow const &row, ResultColumn const &column, mlir::Value sum);

/// Whether all of a block of `cells` in the tile is visible, and C is aligned for vectors of `width` of them.
Int takes_vectors(Workgroup &group, Int first_row, Int first_column, Extent cells, unsigned width);
/// `write_cell` for a vector of sums side by side: at once in such a block, and anywhere one by one.
void write_vector(Workgroup &group, ResultRow const &row, llvm::ArrayRef<ResultColumn> columns, mlir::Value sums);
void write_each(Workgroup &group, ResultRow const &row, llvm::ArrayRef<ResultColumn> columns, mlir::Value sums);

} // namespace nkjit::simt
