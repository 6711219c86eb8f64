#include "compiler/passes/epilogue.hpp"

#include "compiler/passes/elementary.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/IRMapping.h>

namespace nkjit {
namespace {

class Replay {
  public:
    Replay(Emitter &emitter, mlir::Type shape, SideInputs const &inputs)
        : emitter_(emitter), shape_(shape), inputs_(inputs) {}

    mlir::IRMapping lowered;
    std::optional<bool> fuses; // If it is known, elementary functions are our own, which any device can run.

    /// Emits `value`, and whatever in the grid it needs that is not in `lowered` yet.
    mlir::Value operator()(mlir::Value value) {
        mlir::Operation *const op = value.getDefiningOp();
        if (lowered.contains(value) || !op || mlir::isa<mlir::func::FuncOp>(op->getParentOp()))
            return lowered.lookupOrDefault(value);
        if (mlir::isa<tile::TileDialect>(op->getDialect())) {
            lowered.map(value, source(op));
            return lowered.lookup(value);
        }
        for (mlir::Value const operand : op->getOperands()) (*this)(operand);
        if (mlir::Value const own = elementary(*op)) {
            lowered.map(value, own);
            return own;
        }
        for (mlir::Value result : emitter_.clone(*op, lowered)->getResults())
            if (auto const tile = mlir::dyn_cast<mlir::TensorType>(result.getType()))
                result.setType(shaped_like(shape_, tile.getElementType()));
        return lowered.lookup(value);
    }

  private:
    mlir::Value elementary(mlir::Operation &op) {
        mlir::Type const element = mlir::getElementTypeOrSelf(op.getResult(0));
        if (!fuses || !(element.isF32() || element.isF64())) return nullptr;
        auto const operand = [&, fused = *fuses](unsigned index) {
            return Real(emitter_, lowered.lookupOrDefault(op.getOperand(index)), fused);
        };
        if (Elementary const *const function = elementary_function(op)) return function->emit(operand(0));
        return mlir::isa<mlir::math::PowFOp>(op) ? pow(operand(0), operand(1)) : mlir::Value();
    }

    mlir::Value source(mlir::Operation *op) {
        if (auto splat = mlir::dyn_cast<tile::SplatOp>(op)) return emitter_.splat((*this)(splat.getScalar()), shape_);
        if (mlir::isa<tile::ReduceOp>(op)) return inputs_.squares();
        if (auto each = mlir::dyn_cast<tile::LoadEachOp>(op)) return inputs_.each(each.getArray());
        return mlir::isa<tile::IndicesOp>(op) ? inputs_.indices() : inputs_.tensor_scales();
    }

    Emitter &emitter_;
    mlir::Type shape_;
    SideInputs inputs_;
};

} // namespace

mlir::Value emit_cells(Emitter &emitter, mlir::Value tile, llvm::ArrayRef<std::pair<mlir::Value, mlir::Value>> known) {
    Replay replay(emitter, known.front().second.getType(), {});
    for (auto const &[from, cells] : known) replay.lowered.map(from, cells);
    return replay(tile);
}

mlir::Value stored_squares(Emitter &emitter, mlir::Value field, spec::Dtype const &dtype, spec::Dtype const &sum) {
    mlir::Type const wanted = shaped_like(field.getType(), tile::number_type(emitter.getContext(), sum));
    if (field.getType() == wanted) return field;
    if (dtype.is_float()) return mlir::arith::TruncFOp::create(emitter, wanted, field);
    return mlir::arith::UIToFPOp::create(emitter, wanted, field);
}

Values emit_side(Emitter &emitter, llvm::ArrayRef<tile::BroadcastOp> broadcasts, mlir::Type shape,
                 SideInputs const &inputs) {
    Replay replay(emitter, shape, inputs);
    Values values;
    for (tile::BroadcastOp broadcast : broadcasts) values.push_back(replay(broadcast.getValues()));
    return values;
}

mlir::Value emit_epilogue(Emitter &emitter, GridForm form, mlir::Value sums, mlir::ValueRange rows,
                          mlir::ValueRange columns, bool fuses) {
    Replay replay(emitter, sums.getType(), {});
    replay.fuses = fuses;
    replay.lowered.map(form.dot.getResult(), sums);
    for (auto [broadcast, value] : llvm::zip(form.row_broadcasts, rows))
        replay.lowered.map(broadcast.getResult(), value);
    for (auto [broadcast, value] : llvm::zip(form.column_broadcasts, columns))
        replay.lowered.map(broadcast.getResult(), value);
    return replay(form.stored);
}

} // namespace nkjit
