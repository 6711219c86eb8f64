#include "compiler/passes/fill_form.hpp"

#include "compiler/passes/grid_form.hpp"
#include "ir/spec/attention.hpp"

namespace nkjit {
namespace {

mlir::LogicalResult match_store(FillForm &form, tile::StoreCachedOp store) {
    mlir::Value const rows = store->getBlock()->getArgument(0);
    mlir::Value &matrix = store.getPlane() == tile::Plane::keys ? form.keys : form.values;
    if (matrix) return store.emitOpError("writes the ") << stringifyPlane(store.getPlane()) << " a second time";
    auto load = store.getCodes().getDefiningOp<tile::LoadOp>();
    if (!load || !mlir::isa<tile::MatrixType>(load.getSource().getType()))
        return store.emitOpError("needs codes that are loaded from a matrix");
    if (failed(check_load(load, rows))) return mlir::failure();
    if (store.getCache() != form.cache || store.getKeys() != rows || store.getDepth() != load.getDepth())
        return store.emitOpError("must write the place that was loaded, in the grid's own cache");

    auto depth = load.getDepth().getDefiningOp<tile::RangeOp>();
    if (form.depth && form.depth != depth.getEnd()) return load.emitOpError("needs one depth for keys and values");
    auto const known = mlir::getConstantIntValue(depth.getEnd()).value_or(1);
    if (known < 1 || std::cmp_greater(known, spec::max_head_depth))
        return depth.emitOpError("is a head's depth, so it must be from 1 to ") << spec::max_head_depth;
    matrix = load.getSource();
    form.depth = depth.getEnd();
    return mlir::success();
}

mlir::LogicalResult match_body(FillForm &form) {
    for (mlir::Operation &op : form.grid->getRegion(0).front()) {
        if (auto store = mlir::dyn_cast<tile::StoreCachedOp>(op)) {
            if (failed(match_store(form, store))) return mlir::failure();
        } else if (!mlir::isa<tile::LoadOp>(op))
            return op.emitOpError("cannot be in a grid that fills a cache, which only copies codes");
    }
    if (form.keys && form.values) return mlir::success();
    return form.grid->emitOpError("must store both the keys and the values");
}

} // namespace

std::optional<FillForm> match_fill(mlir::Operation *grid) {
    FillForm form;
    form.grid = grid;
    form.cache = grid->getOperand(0);
    form.dtype = &tile::memory_dtype(form.cache.getType());
    return succeeded(match_body(form)) ? std::optional(form) : std::nullopt;
}

llvm::SmallVector<FillForm, 1> fills_in(mlir::Operation *root) {
    llvm::SmallVector<FillForm, 1> forms;
    root->walk([&](mlir::Operation *op) {
        if (auto const form = is_fill(op) ? match_fill(op) : std::nullopt) forms.push_back(*form);
    });
    return forms;
}

} // namespace nkjit
