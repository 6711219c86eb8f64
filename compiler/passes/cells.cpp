#include "compiler/passes/cells.hpp"

#include "compiler/passes/elementary.hpp"
#include "compiler/passes/elementwise.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

namespace nkjit {

Int known_ahead(Emitter &emitter, mlir::Value number) {
    std::optional<std::int64_t> const constant = mlir::getConstantIntValue(number);
    return constant ? emitter.constant(*constant) : emitter.integer(number);
}

Indices extents_of(Emitter &emitter, SweepForm &form) {
    return llvm::map_to_vector(form.grid.getExtents(), [&](mlir::Value each) { return known_ahead(emitter, each); });
}

Int offset_at(Indices const &indices, mlir::ValueRange strides) {
    Int offset = indices.front().like(0);
    for (auto const [index, stride] : llvm::zip(indices, strides))
        offset = offset + index * known_ahead(offset.emitter(), stride);
    return offset;
}

unsigned weight_of(SweepForm &form) {
    unsigned weight = form.combine && form.combine.getKind() == tile::Combiner::logsumexp ? 30 : 0;
    for (mlir::Operation &op : *form.grid.getBody()) {
        if (Elementary const *const function = elementary_function(op))
            weight += function->weight;
        else if (!mlir::isa<mlir::arith::ConstantOp, tile::SplatOp>(op))
            weight += mlir::isa<mlir::math::PowFOp>(op) ? 100 : 1;
    }
    return weight;
}

Values Cells::start(Indices const &indices) {
    for (mlir::Operation &op : *form_.grid.getBody())
        if (form_.steady.contains(&op)) replay(op, indices, steady_);
    return llvm::map_to_vector(form_.keeps, [&](tile::KeepOp keep) {
        return steady_.lookup(keep.getRecalled().getDefiningOp()->getOperand(0));
    });
}

Cells::Outcome Cells::run(Indices const &indices, mlir::ValueRange recalled) {
    mlir::IRMapping lowered = steady_;
    for (auto [keep, value] : llvm::zip(form_.keeps, recalled)) lowered.map(keep.getRecalled(), value);
    for (mlir::Operation &op : *form_.grid.getBody())
        if (!form_.steady.contains(&op) && !mlir::isa<tile::RecallOp, tile::KeepOp, tile::CombineOp>(op))
            replay(op, indices, lowered);
    return {form_.combine ? lowered.lookup<mlir::Value>(form_.combine.getValues()) : nullptr,
            llvm::map_to_vector(form_.keeps, [&](tile::KeepOp keep) { return lowered.lookup(keep->getOperand(0)); })};
}

void Cells::replay(mlir::Operation &op, Indices const &indices, mlir::IRMapping &lowered) {
    auto const give = [&](mlir::Value value) { lowered.map(op.getResult(0), value); };
    auto const first = [&] { return lowered.lookupOrDefault(op.getOperand(0)); };
    auto const across = [&](auto access) { return known_ahead(emitter_, access.getStrides().back()); };
    if (auto read = mlir::dyn_cast<tile::ReadOp>(op))
        give(load(read.getArray(), offset_at(indices, read.getStrides()), across(read)));
    else if (auto write = mlir::dyn_cast<tile::WriteOp>(op))
        store(first(), write.getArray(), offset_at(indices, write.getStrides()), across(write));
    else if (auto places = mlir::dyn_cast<tile::OffsetsOp>(op))
        give(offsets(offset_at(indices, places.getStrides()), across(places)));
    else if (mlir::isa<tile::SplatOp>(op))
        give(emitter_.splat(first(), shape_));
    else
        emit_elementwise(emitter_, op, shape_, fuses_, lowered);
}

} // namespace nkjit
