#include "compiler/passes/grid_form.hpp"

#include "compiler/passes/attention_form.hpp"
#include "compiler/passes/cast_form.hpp"
#include "compiler/passes/fill_form.hpp"
#include "compiler/passes/rope_form.hpp"
#include "compiler/passes/sweep_form.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/TypeUtilities.h>

namespace nkjit {
namespace {

using mlir::failure;
using mlir::LogicalResult;
using mlir::success;

bool is_number(mlir::Type type) { return type.isInteger(1) || tile::number_dtype(type); }

bool has_fixed_size(mlir::Type type) {
    auto const tile = mlir::dyn_cast<mlir::RankedTensorType>(type);
    return tile && !llvm::all_of(tile.getShape(), mlir::ShapedType::isDynamic);
}

/// The load under `decode(load source[rows, depth])`, or null.
tile::LoadOp decoded_load(mlir::Value values) {
    auto decode = values.getDefiningOp<tile::DecodeOp>();
    return decode ? decode.getCodes().getDefiningOp<tile::LoadOp>() : nullptr;
}

std::optional<spec::PackLayout> layout_of(mlir::Value memory) {
    auto const pack = mlir::dyn_cast<tile::PackType>(memory.getType());
    return pack ? std::optional(pack.layout()) : std::nullopt;
}

LogicalResult match_operand(tile::LoadOp load, mlir::Value rows, GridForm &form, mlir::Value &operand,
                            spec::Dtype const *&dtype) {
    if (failed(check_load(load, rows))) return failure();
    auto depth = load.getDepth().getDefiningOp<tile::RangeOp>();
    if (form.depth && form.depth != depth.getEnd()) return load.emitOpError("must have the other operand's depth");
    form.depth = depth.getEnd();
    form.problem.depth = mlir::getConstantIntValue(form.depth).value_or(0);

    operand = load.getSource();
    dtype = &tile::memory_dtype(operand.getType());

    return success();
}

bool has_squares(Problem const &problem) {
    if (problem.a == problem.b && problem.sum->bits == problem.b->sum->bits) return true;
    return problem.layout && *problem.sum == spec::f32 && (problem.a == problem.b || problem.is_mixed());
}

/// Checks that a broadcast's values come from its own side of the tile alone, and notes what they need.
LogicalResult match_broadcast(GridForm &form, tile::BroadcastOp broadcast) {
    bool const is_rows = broadcast.getAxis() == tile::Axis::rows;
    SideNeeds &needs = is_rows ? form.problem.row_needs : form.problem.column_needs;
    (is_rows ? form.row_broadcasts : form.column_broadcasts).push_back(broadcast);
    ++needs.values;
    needs.value_bytes = std::max(needs.value_bytes, broadcast.getType().getElementTypeBitWidth() / 8);

    mlir::Value const range = form.grid.getBody()->getArgument(is_rows ? 0 : 1);
    llvm::SetVector<mlir::Value> sources;
    sources.insert(broadcast.getValues());
    for (std::size_t next = 0; next != sources.size(); ++next) {
        mlir::Operation *const op = sources[next].getDefiningOp();
        bool is_own = true;
        if (auto reduce = mlir::dyn_cast<tile::ReduceOp>(op)) {
            if (reduce.getReduction() != tile::Reduction::squares || !has_squares(form.problem))
                return op->emitOpError("in a product gives only squares, of one dtype summed as its packs are, or in "
                                       "f32 beside a pack");
            is_own = reduce.getValues() == (is_rows ? form.dot.getA() : form.dot.getB());
            needs.squares = true;
        } else if (auto scale = mlir::dyn_cast<tile::TensorScaleOp>(op))
            is_own = scale.getSource() == (is_rows ? form.a : form.b) && scale.getRows() == range;
        else if (auto indices = mlir::dyn_cast<tile::IndicesOp>(op))
            is_own = indices.getRange() == range;
        else if (auto each = mlir::dyn_cast<tile::LoadEachOp>(op))
            is_own = each.getRows() == range;
        else if (!mlir::isa<tile::SplatOp>(op))
            for (mlir::Value const operand : op->getOperands())
                if (mlir::isa<mlir::TensorType>(operand.getType())) sources.insert(operand);
        if (!is_own)
            return op->emitOpError("is broadcast as the tile's ")
                   << stringifyAxis(broadcast.getAxis()) << ", but is not about them";
    }
    return success();
}

/// Notes what becomes of a product's cells. `end` is its store or its search.
LogicalResult match_end(GridForm &form, mlir::Operation *end) {
    Problem &problem = form.problem;
    form.search = mlir::dyn_cast<tile::KeepBestOp>(end);
    problem.searches = form.search != nullptr;
    form.stored = end->getOperand(0);
    if (form.search) {
        if (!problem.layout || !form.grid.getBand().empty()) return end->emitOpError("needs a pack, and no band");
        for (mlir::Value number : {mlir::Value(form.search.getPlaces()), form.search.getLimit()})
            if (number.getParentBlock() == form.grid.getBody())
                return end->emitOpError("needs its places and its limit made outside the grid");
        return success();
    }
    auto store = mlir::cast<tile::StoreOp>(end);
    mlir::Block &body = *form.grid.getBody();
    if (layout_of(form.destination) || store.getRows() != body.getArgument(0) ||
        store.getColumns() != body.getArgument(1))
        return store.emitOpError("must write the grid's own tile of a matrix");
    auto encode = form.stored.getDefiningOp<tile::EncodeOp>();
    if (!encode) return success();
    if (!encode.getValues().getType().getElementType().isF32() || encode.getTimes() || problem.result->bits != 16 ||
        !problem.result->is_float())
        return encode.emitOpError("in a product only rounds f32 to bf16 or f16");
    form.stored = encode.getValues();
    problem.encodes = true;
    return success();
}

LogicalResult match_product(GridForm &form, mlir::Operation *end) {
    mlir::Block &body = *form.grid.getBody();
    for (mlir::Operation &op : body) {
        if (auto dot = mlir::dyn_cast<tile::DotOp>(op); dot && !form.dot)
            form.dot = dot;
        else if (mlir::isa<tile::LoadOp, tile::DecodeOp>(op)) {
            if (!llvm::all_of(op.getUsers(), llvm::IsaPred<tile::DecodeOp, tile::DotOp, tile::ReduceOp>))
                return op.emitOpError("may feed only the dot and reductions; an epilogue works on their results");
        } else if (mlir::isa<tile::EncodeOp>(op)) {
            if (!llvm::all_of(op.getUsers(), llvm::IsaPred<tile::StoreOp>))
                return op.emitOpError("in a product may feed only the store");
        } else if (&op != end && !is_arithmetic(&op) &&
                   !mlir::isa<tile::SplatOp, tile::BroadcastOp, tile::ReduceOp, tile::IndicesOp, tile::TensorScaleOp,
                              tile::LoadEachOp>(op))
            return op.emitOpError("cannot be in a product, which is one dot, elementwise arithmetic and one store");
    }
    if (!form.dot) return form.grid.emitOpError("over two ranges must hold a tile.dot");
    tile::LoadOp const a = decoded_load(form.dot.getA());
    tile::LoadOp const b = decoded_load(form.dot.getB());
    if (!a || !b) return form.dot.emitOpError("needs both operands straight from tile.decode of a tile.load");
    Problem &problem = form.problem;
    if (failed(match_operand(a, body.getArgument(0), form, form.a, problem.a)) ||
        failed(match_operand(b, body.getArgument(1), form, form.b, problem.b)))
        return failure();
    if (layout_of(form.a)) return form.dot.emitOpError("takes a pack only as its second operand");

    problem.sum = tile::number_dtype(form.dot.getType().getElementType());
    problem.result = &tile::memory_dtype(form.destination.getType());
    problem.layout = layout_of(form.b);
    if (problem.is_mixed() && problem.b->bits <= 8 && !problem.layout)
        return form.dot.emitOpError("takes narrower codes than its rows' only from a pack");
    if (failed(match_end(form, end))) return failure();
    problem.rows = form.rows.size_class();
    problem.banded = !form.grid.getBand().empty();
    problem.is_plain = form.dot.getPlain();
    problem.has_epilogue = form.stored != form.dot.getResult();
    if (problem.is_plain && !body.getOps<tile::ReduceOp>().empty())
        return form.dot.emitOpError("is plain, so its product can have no norms");
    return success(llvm::all_of(body.getOps<tile::BroadcastOp>(), [&](tile::BroadcastOp broadcast) {
        return succeeded(match_broadcast(form, broadcast));
    }));
}

LogicalResult match_pack(GridForm &form, tile::StoreOp store) {
    mlir::Value const columns = form.grid.getBody()->getArgument(0);
    auto load = store.getTile().getDefiningOp<tile::LoadOp>();
    if (!load || layout_of(load.getSource()) || store.getRows() != columns || store.getColumns() != load.getDepth())
        return store.emitOpError("in a grid over one range must copy a matrix's codes to the same place in a pack");
    Problem &problem = form.problem;
    if (failed(match_operand(load, columns, form, form.b, problem.b))) return failure();
    for (mlir::Operation &op : *form.grid.getBody()) {
        if (&op == store || &op == load || mlir::isa<tile::DecodeOp, tile::ReduceOp>(op)) continue;
        auto field = mlir::dyn_cast<tile::StoreFieldOp>(op);
        if (!field) return op.emitOpError("cannot be in a grid that packs");
        auto reduce = field.getValues().getDefiningOp<tile::ReduceOp>();
        if (!reduce || reduce.getReduction() != field.getField() || decoded_load(reduce.getValues()) != load ||
            field.getPack() != form.destination || field.getRows() != columns)
            return field.emitOpError("must keep the reduction that it names, of the rows that the grid packs");
        if (!llvm::is_contained(form.fields, field.getField())) form.fields.push_back(field.getField());
    }
    problem.kind = Problem::Kind::pack;
    problem.a = problem.b;
    problem.sum = problem.result = problem.b->sum;
    problem.layout = layout_of(form.destination);
    return success();
}

std::optional<GridForm> match_grid(tile::GridOp grid) {
    GridForm form;
    form.grid = grid;

    bool const is_product = grid.getRanges().size() == 2;
    auto ends = llvm::make_filter_range(*grid.getBody(), [&](mlir::Operation &op) {
        return mlir::isa<tile::StoreOp>(op) || (is_product && mlir::isa<tile::KeepBestOp>(op));
    });
    if (!llvm::hasSingleElement(ends)) {
        grid.emitOpError("must hold exactly one tile.store, or over two ranges one tile.keep_best");
        return std::nullopt;
    }
    mlir::Operation *const end = &*ends.begin();
    form.destination = end->getOperand(1);
    form.columns = grid.getRanges().back().getDefiningOp<tile::RangeOp>();
    form.problem.columns = form.columns.size_class();
    if (is_product) form.rows = grid.getRanges().front().getDefiningOp<tile::RangeOp>();
    if (failed(is_product ? match_product(form, end) : match_pack(form, mlir::cast<tile::StoreOp>(end))))
        return std::nullopt;
    return form;
}

bool has_form(mlir::Operation *op) {
    if (is_fill(op)) return match_fill(op).has_value();
    if (auto const headwise = mlir::dyn_cast<tile::HeadwiseOp>(op)) return match_rope(headwise).has_value();
    if (auto const sweep = mlir::dyn_cast<tile::SweepOp>(op)) return match_sweep(sweep).has_value();
    if (auto ragged = mlir::dyn_cast<tile::RaggedOp>(op)) return match_attention(ragged).has_value();
    auto grid = mlir::dyn_cast<tile::GridOp>(op);
    if (!grid) return succeeded(op->emitOpError("cannot be lowered"));
    return is_cast(grid) ? match_cast(grid).has_value() : match_grid(grid).has_value();
}

LogicalResult check_kernel(mlir::func::FuncOp kernel) {
    if (!kernel.getBody().hasOneBlock() || kernel.getNumResults() != 0 || !kernel.isPublic())
        return kernel.emitOpError("must be public, have one block and return nothing");
    if (!kernel->getDiscardableAttrDictionary().empty() || kernel.getArgAttrs() ||
        kernel.getName().starts_with("llvm."))
        return kernel.emitOpError("takes no attributes, and no name that LLVM reserves");
    for (mlir::Type const type : kernel.getArgumentTypes())
        if (!mlir::isa<tile::MatrixType, tile::PackType, tile::CacheType, tile::ArrayType>(type) &&
            !tile::number_dtype(type))
            return kernel.emitOpError("takes matrices, packs, caches, arrays and numbers, not ") << type;
    for (mlir::Operation &op : kernel.front().without_terminator()) {
        if (op.getNumRegions() != 0 && mlir::isa<tile::TileDialect>(op.getDialect())) {
            for (mlir::Operation &inner : op.getRegion(0).front())
                if (llvm::any_of(inner.getResultTypes(), has_fixed_size))
                    return inner.emitOpError(
                        "gives a tile of a fixed size; the schedule chooses sizes, so write them as ?");
            if (!has_form(&op)) return failure();
        } else if (!mlir::isa<tile::RangeOp>(op) && !is_arithmetic(&op))
            return op.emitOpError("cannot be outside a grid, where only ranges and arithmetic on numbers belong");
    }
    return success();
}

} // namespace

bool is_arithmetic(mlir::Operation *op) {
    if (!mlir::isa_and_present<mlir::arith::ArithDialect, mlir::math::MathDialect>(op->getDialect())) return false;
    bool const maps_tiles =
        op->hasTrait<mlir::OpTrait::Elementwise>() && !mlir::isa<mlir::func::FuncOp>(op->getParentOp());
    return llvm::all_of(op->getResultTypes(), [&](mlir::Type type) {
        mlir::Type const element = mlir::getElementTypeOrSelf(type);
        return is_number(element) && (type == element || (maps_tiles && mlir::isa<mlir::RankedTensorType>(type)));
    });
}

LogicalResult check_load(tile::LoadOp load, mlir::Value rows) {
    if (load.getRows() != rows) return load.emitOpError("must read the rows of the grid's own tile");
    auto depth = load.getDepth().getDefiningOp<tile::RangeOp>();
    if (!depth || mlir::getConstantIntValue(depth.getBegin()) != 0 || load->getParentOp()->isAncestor(depth))
        return load.emitOpError("needs a depth range that starts at the constant 0 and is made outside the grid");
    auto const known = static_cast<std::uint64_t>(mlir::getConstantIntValue(depth.getEnd()).value_or(0));
    if (known > spec::max_depth) return depth.emitOpError("is a depth outside 0 to 2^30");
    spec::Dtype const &dtype = tile::memory_dtype(load.getSource().getType());
    if (!spec::has_kernels(dtype)) return load.emitOpError("reads ") << dtype.name << ", which has no kernels";
    if (known % dtype.depth_multiple() != 0)
        return depth.emitOpError("is a depth that splits a byte or a block of ") << dtype.name;
    return success();
}

LogicalResult for_each_grid(mlir::Operation *root, llvm::function_ref<LogicalResult(GridForm)> visit) {
    llvm::SmallVector<tile::GridOp> grids;
    root->walk([&](tile::GridOp grid) {
        if (!is_cast(grid)) grids.push_back(grid);
    });
    return success(llvm::all_of(grids, [&](tile::GridOp grid) {
        auto const form = match_grid(grid);
        return form && succeeded(visit(*form));
    }));
}

std::int64_t field_offset(tile::Reduction field, spec::PackLayout layout, spec::Dtype const &dtype) {
    return field == tile::Reduction::sum ? static_cast<std::int64_t>(layout.second_field_offset(dtype)) : 0;
}

LogicalResult check_kernels(mlir::ModuleOp module) {
    if (module.getBody()->empty()) return module.emitError("there is no kernel; expected a func.func");
    if (!module->getDiscardableAttrDictionary().empty()) return module.emitOpError("takes no attributes");
    for (mlir::Operation &op : *module.getBody()) {
        auto const kernel = mlir::dyn_cast<mlir::func::FuncOp>(op);
        if (!kernel) return op.emitOpError("is not a kernel; expected a func.func");
        if (failed(check_kernel(kernel))) return failure();
    }
    return success();
}

} // namespace nkjit
