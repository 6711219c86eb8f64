// Recognises the grids that convert a matrix. They have no schedule, so they go round the passes that choose one.
#pragma once

#include "ir/dialect/tile.hpp"

namespace nkjit {

/// A grid over one range, in one of three forms. The codes on either side may go through `swap_nibbles`.
///
///     convert   store(encode(decode(load from)), to)
///     copy      store(load from, to)
///     fit       fit_tensor_scale(decode(load from), to)
struct CastForm {
    enum class Kind : std::uint8_t { convert, copy, fit };

    struct Side {
        mlir::Value matrix; // A parameter of the kernel.
        spec::Dtype const *dtype = nullptr;
        bool low_nibble_first = false;
        bool uses_tensor_scale = false;
    };

    Kind kind = Kind::copy;
    tile::GridOp grid;
    tile::RangeOp rows;
    mlir::Value depth;
    Side from, to;
};

/// Whether a grid is meant as a cast, well formed or not.
bool is_cast(tile::GridOp grid);

/// Empty after an error at the operation that breaks the form.
std::optional<CastForm> match_cast(tile::GridOp grid);

/// Those under `root`, which is a template or has passed check_kernels().
llvm::SmallVector<CastForm, 1> casts_in(mlir::Operation *root);

} // namespace nkjit
