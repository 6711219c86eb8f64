#include "compiler/passes/attention_form.hpp"

#include "compiler/passes/grid_form.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit {
namespace {

/// Follows each store back to its loads, and notes the operations on the way. Only the first fault is reported.
class Matcher {
  public:
    explicit Matcher(tile::RaggedOp grid)
        : rows_(grid.getBody()->getArgument(0)), keys_(grid.getBody()->getArgument(1)) {
        form_.grid = grid;
        form_.problem.dtype = grid.getCache().getType().getDtype();
        form_.problem.gradients = grid.getTaskAxis() == tile::Axis::columns;
        form_.problem.expected_rows = static_cast<std::int64_t>(grid.getExpecting().value_or(0));
    }

    std::optional<AttentionForm> match() {
        if (!(form_.problem.gradients ? match_gradients() : match_forward())) return std::nullopt;
        for (mlir::Operation &op : *form_.grid.getBody())
            if (!seen_.contains(&op) && !mlir::isPure(&op)) {
                op.emitOpError("has no place in attention");
                return std::nullopt;
            }
        return form_;
    }

  private:
    bool refuse(mlir::Operation *op, llvm::Twine const &reason) {
        (op ? op : form_.grid)->emitOpError(reason);
        return false;
    }

    template <typename Op>
    Op source_of(mlir::Value value) {
        auto op = value.getDefiningOp<Op>();
        if (op) seen_.insert(op);
        return op;
    }

    /// The only such operation, or null.
    template <typename Op>
    Op only() {
        auto ops = form_.grid.getOps<Op>();
        if (!llvm::hasSingleElement(ops)) return nullptr;
        seen_.insert(*ops.begin());
        return *ops.begin();
    }

    bool match_depth(mlir::Operation *op, mlir::Value range) {
        auto depth = range.getDefiningOp<tile::RangeOp>();
        if (!depth || mlir::getConstantIntValue(depth.getBegin()) != 0 || form_.grid->isAncestor(depth) ||
            (form_.depth && form_.depth != depth.getEnd()))
            return refuse(op, "needs the one depth range, which starts at the constant 0 and is made outside the grid");
        form_.depth = depth.getEnd();
        auto const known = mlir::getConstantIntValue(form_.depth);
        form_.problem.depth = known.value_or(0);
        if (known && (*known < 1 || std::cmp_greater(*known, spec::max_head_depth) ||
                      *known % form_.problem.dtype->depth_multiple() != 0))
            return refuse(depth, "is a head's depth, so it must be from 1 to 2048 and split no block");
        return true;
    }

    template <typename Load>
    Load load_under(mlir::Value values) {
        auto decode = source_of<tile::DecodeOp>(values);
        return decode && decode.getType().getElementType().isF32() ? source_of<Load>(decode.getCodes()) : nullptr;
    }

    /// Sets `matrix`, or checks it if it is set.
    bool match_rows(mlir::Operation *user, mlir::Value values, spec::Dtype const &dtype, mlir::Value &matrix) {
        auto load = load_under<tile::LoadOp>(values);
        if (!load || load.getRows() != rows_ ||
            load.getSource().getType() != tile::MatrixType::get(user->getContext(), &dtype) ||
            (matrix && matrix != load.getSource()))
            return refuse(user,
                          "needs the grid's rows of its matrix of " + llvm::Twine(dtype.name) + ", decoded to f32");
        matrix = load.getSource();
        return match_depth(load, load.getDepth());
    }

    bool match_cached(mlir::Operation *user, mlir::Value values, tile::Plane plane) {
        auto load = load_under<tile::LoadCachedOp>(values);
        if (!load || load.getPlane() != plane || load.getKeys() != keys_ || load.getCache() != form_.grid.getCache())
            return refuse(user, "needs the grid's " + stringifyPlane(plane) + " from its cache, decoded to f32");
        return match_depth(load, load.getDepth());
    }

    /// The tiles that `result` is arithmetic on.
    llvm::SmallVector<mlir::Value> inputs_of(mlir::Value result) {
        llvm::SetVector<mlir::Value> all;
        all.insert(result);
        llvm::SmallVector<mlir::Value> inputs;
        for (std::size_t next = 0; next != all.size(); ++next) {
            mlir::Operation *const op = all[next].getDefiningOp();
            if (!op || !form_.grid->isAncestor(op)) continue;
            if (is_arithmetic(op) || mlir::isa<tile::SplatOp>(op))
                all.insert_range(op->getOperands());
            else
                inputs.push_back(all[next]);
        }
        return inputs;
    }

    bool match_logits(mlir::Operation *user, mlir::Value logits) {
        auto const inputs = inputs_of(logits);
        auto dot = inputs.size() == 1 ? source_of<tile::DotOp>(inputs.front()) : nullptr;
        if (!dot) return refuse(user, "needs logits that are arithmetic on one tile.dot alone");
        form_.scores = dot;
        form_.logits = logits;
        auto queries = load_under<tile::LoadOp>(dot.getA());
        spec::Dtype const &cached = *form_.problem.dtype;
        spec::Dtype const &given = queries ? tile::memory_dtype(queries.getSource().getType()) : cached;
        form_.problem.is_mixed = !form_.problem.gradients && given != cached && spec::takes_queries(given, cached);
        return match_rows(dot, dot.getA(), form_.problem.is_mixed ? given : cached, form_.queries) &&
               match_cached(dot, dot.getB(), tile::Plane::keys);
    }

    /// The mix that `store` writes to its own side of the grid, or null.
    tile::MixOp stored_mix(tile::StoreOp store) {
        seen_.insert(store);
        auto mix = source_of<tile::MixOp>(store.getTile());
        if (mix && store.getRows() == (mix.getAxis() == tile::Axis::rows ? rows_ : keys_))
            return match_depth(store, store.getColumns()) ? mix : nullptr;
        refuse(store, "must write a tile.mix to the grid's rows, or to its keys if it mixes for the columns");
        return nullptr;
    }

    bool match_forward() {
        auto softmax = only<tile::SoftmaxOp>();
        auto store = only<tile::StoreOp>();
        auto store_each = only<tile::StoreEachOp>();
        if (!softmax || !store || !store_each)
            return refuse(nullptr,
                          "with tasks of rows must hold one each of tile.softmax, tile.store and tile.store_each");
        tile::MixOp mix = stored_mix(store);
        if (!mix) return false;
        if (mix.getAxis() != tile::Axis::rows || mix.getWeights() != softmax.getWeights())
            return refuse(mix, "must mix for the rows, under the softmax's own weights");
        if (store_each.getValues() != softmax.getLogSumExp() || store_each.getRows() != rows_)
            return refuse(store_each, "must write the softmax's logarithm to the grid's rows");
        if (softmax.getGain().getParentBlock() == form_.grid.getBody())
            return refuse(softmax, "needs a gain that is made outside the grid");
        form_.output = store.getDestination();
        form_.log_sum_exp = store_each.getArray();
        form_.gain = softmax.getGain();
        return match_logits(softmax, softmax.getLogits()) && match_cached(mix, mix.getValues(), tile::Plane::values);
    }

    bool match_means(tile::BroadcastOp broadcast) {
        auto reduce =
            broadcast.getAxis() == tile::Axis::rows ? source_of<tile::ReduceOp>(broadcast.getValues()) : nullptr;
        auto product = reduce && reduce.getReduction() == tile::Reduction::sum
                           ? reduce.getValues().getDefiningOp<mlir::arith::MulFOp>()
                           : nullptr;
        if (!product)
            return refuse(broadcast, "must give each of the rows its sum of the output's gradient times the output");
        form_.means = broadcast;
        return match_rows(product, product.getLhs(), spec::f32, form_.output_gradient) &&
               match_rows(product, product.getRhs(), spec::f32, form_.output);
    }

    bool match_d_scores(tile::MixOp user) {
        form_.d_scores = user.getWeights();
        for (mlir::Value const input : inputs_of(form_.d_scores)) {
            if (input == form_.scores || input == form_.weights) continue;
            if (auto broadcast = input.getDefiningOp<tile::BroadcastOp>(); broadcast && !form_.means) {
                if (!match_means(broadcast)) return false;
                continue;
            }
            auto dot = source_of<tile::DotOp>(input);
            if (!dot || form_.d_weights) return refuse(input.getDefiningOp(), "cannot be part of the scores' gradient");
            form_.d_weights = dot;
            if (!match_rows(dot, dot.getA(), spec::f32, form_.output_gradient) ||
                !match_cached(dot, dot.getB(), tile::Plane::values))
                return false;
        }
        return (form_.means && form_.d_weights) ||
               refuse(user, "needs weights that come from the weights' gradient and its mean");
    }

    bool match_gradients() {
        auto weights = only<tile::WeightsOp>();
        auto const stores = llvm::to_vector(form_.grid.getOps<tile::StoreOp>());
        if (!weights || stores.size() != 3)
            return refuse(nullptr, "with tasks of columns must hold one tile.weights, and store the gradients of "
                                   "queries, keys and values");
        if (!spec::serves(spec::Verb::attention_packed_gradients, *form_.problem.dtype))
            return refuse(nullptr, "has no gradients for " + llvm::Twine(form_.problem.dtype->name));
        auto logs = source_of<tile::LoadEachOp>(weights.getLogSumExp());
        if (!logs || logs.getRows() != rows_) return refuse(weights, "needs a tile.load_each of the grid's rows");
        form_.log_sum_exp = logs.getArray();
        form_.weights = weights;

        std::array<tile::MixOp, 3> mixes;
        std::array const results{&form_.query_gradient, &form_.key_gradient, &form_.value_gradient};
        for (auto [store, mix, result] : llvm::zip(stores, mixes, results)) {
            mix = stored_mix(store);
            if (!mix) return false;
            *result = tile::StoreOp(store).getDestination();
        }
        auto [for_queries, for_keys, for_values] = mixes;
        if (for_queries.getAxis() != tile::Axis::rows || for_keys.getAxis() != tile::Axis::columns ||
            for_values.getAxis() != tile::Axis::columns || for_keys.getWeights() != for_queries.getWeights() ||
            for_values.getWeights() != form_.weights)
            return refuse(
                nullptr,
                "must mix for the queries and the keys under one tile, and then for the values under the weights");
        return match_logits(weights, weights.getLogits()) && match_d_scores(for_queries) &&
               match_cached(for_queries, for_queries.getValues(), tile::Plane::keys) &&
               match_rows(for_keys, for_keys.getValues(), *form_.problem.dtype, form_.queries) &&
               match_rows(for_values, for_values.getValues(), spec::f32, form_.output_gradient);
    }

    AttentionForm form_;
    mlir::Value rows_, keys_;
    llvm::SmallPtrSet<mlir::Operation *, 32> seen_;
};

} // namespace

std::optional<AttentionForm> match_attention(tile::RaggedOp grid) { return Matcher(grid).match(); }

mlir::LogicalResult for_each_attention(mlir::Operation *root,
                                       llvm::function_ref<mlir::LogicalResult(AttentionForm)> visit) {
    llvm::SmallVector<tile::RaggedOp> grids;
    root->walk([&](tile::RaggedOp grid) { grids.push_back(grid); });
    return mlir::success(llvm::all_of(grids, [&](tile::RaggedOp grid) {
        auto const form = match_attention(grid);
        return form && succeeded(visit(*form));
    }));
}

} // namespace nkjit
