#include "compiler/passes/epilogue.hpp"

#include <mlir/IR/IRMapping.h>

namespace nkjit {

mlir::Value emit_epilogue(Emitter &emitter, GridForm form, mlir::Value sums) {
    mlir::IRMapping lowered;
    lowered.map(form.dot.getResult(), sums);
    for (mlir::Operation &op : *form.grid.getBody()) {
        if (auto splat = mlir::dyn_cast<tile::SplatOp>(op))
            lowered.map(splat.getResult(), emitter.splat(lowered.lookupOrDefault(splat.getScalar()), sums.getType()));
        if (mlir::isa<tile::TileDialect>(op.getDialect())) continue;
        for (mlir::Value result : emitter.clone(op, lowered)->getResults())
            if (auto const tile = mlir::dyn_cast<mlir::TensorType>(result.getType()))
                result.setType(shaped_like(sums.getType(), tile.getElementType()));
    }
    return lowered.lookup(form.stored);
}

} // namespace nkjit
