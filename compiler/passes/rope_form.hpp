// Recognises the grids that combine the two halves of each head. Like casts, they have no schedule.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "ir/dialect/tile.hpp"

namespace nkjit {

/// A `headwise` grid that stores `encode(f(decode(load), ...))`, where f is any elementwise arithmetic. Each load and
/// store is of one half of the depth.
struct RopeForm {
    struct Access {
        mlir::Value matrix; // A parameter of the kernel.
        spec::Dtype const *dtype;
        bool is_shared; // By all heads.
        bool is_high;
        mlir::Value values; // The tile of f32 that is decoded from it, or encoded for it.

        Int first_column(Int head, Int half) const {
            return ((is_shared ? head.like(0) : head * 2) + (is_high ? 1 : 0)) * half;
        }
    };

    tile::HeadwiseOp grid;
    tile::RangeOp tokens;
    mlir::Value heads, depth;
    llvm::SmallVector<Access, 4> loads, stores;
};

/// Empty after an error at the operation that breaks the form.
std::optional<RopeForm> match_rope(tile::HeadwiseOp grid);

/// Those under `root`, which is a template or has passed check_kernels().
llvm::SmallVector<RopeForm, 1> ropes_in(mlir::Operation *root);

/// The values for each of the stores, from those of the same cells for each of the loads.
Values emit_rotation(Emitter &emitter, RopeForm const &form, mlir::ValueRange loaded);

} // namespace nkjit
