#include "compiler/passes/rope_form.hpp"

#include "compiler/passes/epilogue.hpp"
#include "ir/spec/attention.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit {
namespace {

using mlir::failure;
using mlir::getConstantIntValue;
using mlir::LogicalResult;
using mlir::success;

class Matcher {
  public:
    explicit Matcher(tile::HeadwiseOp grid) : depth_(grid.getDepth().getDefiningOp<tile::RangeOp>()) {
        form.grid = grid;
        form.tokens = grid.getTokens().getDefiningOp<tile::RangeOp>();
        form.heads = grid.getHeads();
        form.depth = depth_.getEnd();
    }

    RopeForm form;

    LogicalResult match() {
        auto const known = getConstantIntValue(form.depth).value_or(2);
        if (getConstantIntValue(depth_.getBegin()) != 0 || known < 2 || known % 2 != 0 ||
            std::cmp_greater(known, spec::max_head_depth))
            return depth_.emitOpError("is a head's depth, so it must run from the constant 0 to an even number up to ")
                   << spec::max_head_depth;
        for (mlir::Operation &op : *form.grid.getBody())
            if (failed(match(&op))) return failure();
        if (form.loads.empty() || form.stores.empty()) return form.grid.emitOpError("must decode a load, and store");
        return success();
    }

  private:
    LogicalResult match(mlir::Operation *op) {
        if (auto decode = mlir::dyn_cast<tile::DecodeOp>(op)) {
            auto load = decode.getCodes().getDefiningOp<tile::LoadOp>();
            if (!load || !decode.getType().getElementType().isF32())
                return op->emitOpError("must give f32, straight from tile.load");
            return add(form.loads, load, load.getSource(), load.getRows(), load.getDepth(), decode);
        }
        if (auto store = mlir::dyn_cast<tile::StoreOp>(op)) {
            auto encode = store.getTile().getDefiningOp<tile::EncodeOp>();
            if (!encode || encode.getTimes() || !encode.getValues().getType().getElementType().isF32())
                return op->emitOpError("needs codes that are encoded from f32, with no `times`");
            if (store.getRows() != form.grid.getBody()->getArgument(0))
                return op->emitOpError("must write the grid's rows, which no other head shares");
            return add(form.stores, store, store.getDestination(), store.getRows(), store.getColumns(),
                       encode.getValues());
        }
        if (mlir::isa<tile::LoadOp, tile::EncodeOp, tile::SplatOp>(op) || is_arithmetic(op)) return success();
        return op->emitOpError("cannot be in a headwise grid, which does elementwise arithmetic");
    }

    bool is_half(mlir::Value index) const {
        if (auto shift = index.getDefiningOp<mlir::arith::ShRUIOp>())
            return shift.getLhs() == form.depth && getConstantIntValue(shift.getRhs()) == 1;
        auto const known = getConstantIntValue(form.depth);
        return known && getConstantIntValue(index) == *known / 2;
    }

    LogicalResult add(llvm::SmallVectorImpl<RopeForm::Access> &accesses, mlir::Operation *op, mlir::Value matrix,
                      mlir::Value rows, mlir::Value columns, mlir::Value values) {
        spec::Dtype const &dtype = tile::memory_dtype(matrix.getType());
        if (!mlir::isa<tile::MatrixType>(matrix.getType()) || !spec::serves(spec::Verb::attention_rope, dtype))
            return op->emitOpError("in a headwise grid needs a matrix of f32, bf16 or e4m3");
        auto const own = mlir::dyn_cast<mlir::BlockArgument>(rows);
        if (!own) return op->emitOpError("must read the grid's rows, or their tokens");
        auto half = columns.getDefiningOp<tile::RangeOp>();
        bool const is_low = half && getConstantIntValue(half.getBegin()) == 0 && is_half(half.getEnd());
        bool const is_high =
            half && is_half(half.getBegin()) && mlir::isEqualConstantIntOrValue(half.getEnd(), form.depth);
        if (!is_low && !is_high) return op->emitOpError("needs the lower or the upper half of the grid's depth");
        accesses.push_back({matrix, &dtype, own.getArgNumber() == 1, is_high, values});
        return success();
    }

    tile::RangeOp depth_;
};

} // namespace

std::optional<RopeForm> match_rope(tile::HeadwiseOp grid) {
    Matcher matcher(grid);
    return succeeded(matcher.match()) ? std::optional(matcher.form) : std::nullopt;
}

llvm::SmallVector<RopeForm, 1> ropes_in(mlir::Operation *root) {
    llvm::SmallVector<RopeForm, 1> forms;
    root->walk([&](tile::HeadwiseOp grid) {
        if (auto const form = match_rope(grid)) forms.push_back(*form);
    });
    return forms;
}

Values emit_rotation(Emitter &emitter, RopeForm const &form, mlir::ValueRange loaded) {
    llvm::SmallVector<std::pair<mlir::Value, mlir::Value>> known;
    for (auto const [load, values] : llvm::zip(form.loads, loaded)) known.emplace_back(load.values, values);
    Values results;
    for (RopeForm::Access const &store : form.stores) results.push_back(emit_cells(emitter, store.values, known));
    return results;
}

} // namespace nkjit
