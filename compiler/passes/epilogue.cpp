#include "compiler/passes/epilogue.hpp"

#include "compiler/passes/elementwise.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/IRMapping.h>

namespace nkjit {
namespace {

class Replay {
  public:
    Replay(Emitter &emitter, mlir::Type shape, SideInputs const &inputs)
        : emitter_(emitter), shape_(shape), inputs_(inputs) {}

    mlir::IRMapping lowered;
    std::optional<bool> fuses; // As emit_elementwise() takes it.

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
        emit_elementwise(emitter_, *op, shape_, fuses, lowered);
        return lowered.lookup(value);
    }

  private:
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
                 SideInputs const &inputs, bool fuses) {
    Replay replay(emitter, shape, inputs);
    replay.fuses = fuses;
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
