#include "compiler/passes/cast_form.hpp"

#include "compiler/passes/grid_form.hpp"
#include "ir/spec/cast.hpp"

#include <mlir/IR/TypeUtilities.h>

namespace nkjit {
namespace {

using mlir::failure;
using mlir::LogicalResult;
using mlir::success;

bool ends_cast(mlir::Operation &op) {
    auto store = mlir::dyn_cast<tile::StoreOp>(op);
    if (!store) return mlir::isa<tile::FitTensorScaleOp>(op);
    return mlir::isa<tile::MatrixType>(store.getDestination().getType()) &&
           mlir::isa<tile::CodeType>(mlir::getElementTypeOrSelf(store.getTile()));
}

/// Follows a grid back from what it writes, and notes each operation that is part of the form.
class Matcher {
  public:
    explicit Matcher(tile::GridOp grid) : tile_(grid.getBody()->getArgument(0)) {
        form.grid = grid;
        form.rows = grid.getRanges().front().getDefiningOp<tile::RangeOp>();
    }

    CastForm form;

    LogicalResult match() {
        mlir::Block &body = *form.grid.getBody();
        mlir::Operation *const last = &*llvm::find_if(body, ends_cast);
        known_.insert(last);
        if (form.grid.getScheduleAttr()) return form.grid.emitOpError("is a cast, which takes no schedule");
        auto store = mlir::dyn_cast<tile::StoreOp>(last);
        if (failed(store ? match_store(store) : match_fit(mlir::cast<tile::FitTensorScaleOp>(last)))) return failure();
        for (mlir::Operation &op : body)
            if (!known_.contains(&op)) return op.emitOpError("cannot be in a cast, which has one load and one store");
        return success();
    }

  private:
    template <typename Op>
    Op source_of(mlir::Value value) {
        auto op = value.getDefiningOp<Op>();
        if (op) known_.insert(op);
        return op;
    }

    static void set_matrix(CastForm::Side &side, mlir::Value matrix) {
        side.matrix = matrix;
        side.dtype = &tile::memory_dtype(matrix.getType());
    }

    mlir::Value before_swaps(mlir::Value codes, CastForm::Side &side) {
        while (auto swap = source_of<tile::SwapNibblesOp>(codes)) {
            side.low_nibble_first = !side.low_nibble_first;
            codes = swap.getCodes();
        }
        return codes;
    }

    LogicalResult match_codes(mlir::Operation *user, mlir::Value codes) {
        auto load = source_of<tile::LoadOp>(before_swaps(codes, form.from));
        if (!load || !mlir::isa<tile::MatrixType>(load.getSource().getType()))
            return user->emitOpError("in a cast needs codes that are loaded from a matrix");
        if (failed(check_load(load, tile_))) return failure();
        set_matrix(form.from, load.getSource());
        depth_ = load.getDepth();
        form.depth = depth_.getDefiningOp<tile::RangeOp>().getEnd();
        return success();
    }

    LogicalResult match_values(mlir::Operation *user, mlir::Value values) {
        auto decode = source_of<tile::DecodeOp>(values);
        if (!decode) return user->emitOpError("needs its values straight from tile.decode");
        return match_codes(decode, decode.getCodes());
    }

    LogicalResult match_tensor_scale(tile::EncodeOp encode, mlir::Value given, CastForm::Side &side) {
        if (!given) return success();
        auto scale = source_of<tile::TensorScaleOp>(given);
        if (!scale || scale.getSource() != side.matrix || scale.getRows() != tile_)
            return encode.emitOpError("takes the source's tensor scale as `times`, and the destination's as `under`");
        side.uses_tensor_scale = true;
        return success();
    }

    LogicalResult match_store(tile::StoreOp store) {
        set_matrix(form.to, store.getDestination());
        mlir::Value const codes = before_swaps(store.getTile(), form.to);
        if (auto encode = source_of<tile::EncodeOp>(codes)) {
            form.kind = CastForm::Kind::convert;
            if (failed(match_values(encode, encode.getValues())) ||
                failed(match_tensor_scale(encode, encode.getTimes(), form.from)) ||
                failed(match_tensor_scale(encode, encode.getUnder(), form.to)))
                return failure();
            spec::Dtype const &from = *form.from.dtype, &to = *form.to.dtype;
            if (!spec::casts(from, to) || spec::copies_codes(from, to))
                return encode.emitOpError("converts between f32 or bf16 and a dtype that has kernels, not from ")
                       << from.name << " to " << to.name;
        } else if (failed(match_codes(store, codes)))
            return failure();
        if (store.getRows() != tile_ || store.getColumns() != depth_)
            return store.emitOpError("in a cast must write the place that was loaded");
        return success();
    }

    LogicalResult match_fit(tile::FitTensorScaleOp fit) {
        form.kind = CastForm::Kind::fit;
        set_matrix(form.to, fit.getMatrix());
        if (failed(match_values(fit, fit.getValues()))) return failure();
        if (!spec::is_working_dtype(*form.from.dtype))
            return fit.emitOpError("reads f32 or bf16, not ") << form.from.dtype->name;
        return success();
    }

    mlir::Value tile_, depth_; // Ranges.
    llvm::SmallPtrSet<mlir::Operation *, 8> known_;
};

} // namespace

bool is_cast(tile::GridOp grid) { return grid.getRanges().size() == 1 && llvm::any_of(*grid.getBody(), ends_cast); }

std::optional<CastForm> match_cast(tile::GridOp grid) {
    Matcher matcher(grid);
    return succeeded(matcher.match()) ? std::optional(matcher.form) : std::nullopt;
}

llvm::SmallVector<CastForm, 1> casts_in(mlir::Operation *root) {
    llvm::SmallVector<CastForm, 1> forms;
    root->walk([&](tile::GridOp grid) {
        if (auto const form = is_cast(grid) ? match_cast(grid) : std::nullopt) forms.push_back(*form);
    });
    return forms;
}

} // namespace nkjit
