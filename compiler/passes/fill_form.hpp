// Recognises the grids that write keys and values to a cache. Like casts, they have no schedule.
#pragma once

#include "ir/dialect/tile.hpp"

namespace nkjit {

/// A `pack_segments` or an `extend_segment`, whose body is
///
///     store_cached keys(load keys), store_cached values(load values)
struct FillForm {
    mlir::Operation *grid = nullptr;
    spec::Dtype const *dtype = nullptr;
    mlir::Value cache, keys, values; // Parameters of the kernel.
    mlir::Value depth;
};

inline bool is_fill(mlir::Operation *op) { return mlir::isa<tile::PackSegmentsOp, tile::ExtendSegmentOp>(op); }

/// Empty after an error at the operation that breaks the form.
std::optional<FillForm> match_fill(mlir::Operation *grid);

/// Those under `root`, which is a template or has passed check_kernels().
llvm::SmallVector<FillForm, 1> fills_in(mlir::Operation *root);

} // namespace nkjit
