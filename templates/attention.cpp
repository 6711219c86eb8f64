// softmax(Q x K^T x scale) x V over a ragged batch, and its gradients.
#include "ir/spec/attention.hpp"

#include "templates/kernel_builder.hpp"
#include "templates/templates.hpp"

namespace nkjit::templates {
namespace {

mlir::Type row_values_type(Tile cells) { return tile::tile_type(mlir::getElementTypeOrSelf(cells.type()), 1); }

/// What both passes start with. Its members add the parameters of spec::BatchArguments, in their order.
struct Batch {
    KernelBuilder &kernel;
    spec::Key const &key;

    mlir::Value queries = kernel.matrix("queries", *spec::dtype_with_code(key.a_dtype));
    mlir::Value cache = kernel.cache("cache", *spec::dtype_with_code(key.b_dtype));
    mlir::Value query_offsets = kernel.matrix("query_offsets", spec::u32);
    mlir::Value heads = kernel.number("heads");
    mlir::Value key_heads = kernel.number("key_heads");
    mlir::Value keys_before = kernel.number("keys_before");
    mlir::Value keys_after = kernel.number("keys_after");
    mlir::Value tasks = kernel.window("tasks");
    mlir::Value depth = kernel.extent("depth", key.depth);
    Tile scale = kernel.arithmetic(kernel.number("scale", spec::f32));

    /// Gives the rows and the keys.
    std::pair<mlir::Value, mlir::Value> open(tile::Axis task_axis) const {
        auto const tile = kernel.open<tile::RaggedOp>({"rows", "keys"}, cache, query_offsets, heads, key_heads, tasks,
                                                      task_axis, keys_before, keys_after, nullptr, nullptr);
        if (key.row_class != 0)
            mlir::cast<tile::RaggedOp>(tile[0].getParentBlock()->getParentOp())
                .setExpecting(spec::row_classes[key.row_class].least);
        return {tile[0], tile[1]};
    }

    Tile read(mlir::Value matrix, mlir::Value rows) const {
        return kernel.arithmetic(kernel.decode(kernel.load(matrix, rows, depth), spec::f32));
    }
    Tile read(tile::Plane plane, mlir::Value keys) const {
        return kernel.arithmetic(kernel.decode(kernel.load(plane, cache, keys, depth), spec::f32));
    }
    void store_mix(tile::Axis axis, Tile weights, Tile values, mlir::Value matrix, mlir::Value rows) const {
        kernel.store(kernel.make<tile::MixOp>("mixed", weights.type(), axis, weights, values), matrix, rows, depth);
    }
};

} // namespace

void build_attention(mlir::ModuleOp module, spec::Key const &key) {
    KernelBuilder kernel(module, key);
    Batch const batch{kernel, key};
    auto const output = kernel.matrix("output", spec::f32);
    auto const log_sum_exp = kernel.matrix("log_sum_exp", spec::f32);
    // A scale over 1 could overflow the scores, so that much of it waits until their maximum is taken out.
    Tile const gain = at_least(at_least(batch.scale, 0 - batch.scale), 1);
    Tile const factor = at_most(at_least(batch.scale, -1), 1);

    auto const [rows, keys] = batch.open(tile::Axis::rows);
    Tile const q = batch.read(batch.queries, rows);
    Tile const scores = kernel.arithmetic(kernel.dot(q, batch.read(tile::Plane::keys, keys), "scores"));
    Tile const logits = scores * scores.like(factor);
    auto softmax = kernel.make<tile::SoftmaxOp>("softmax", logits.type(), row_values_type(logits), logits, gain);
    batch.store_mix(tile::Axis::rows, kernel.arithmetic(softmax.getWeights()), batch.read(tile::Plane::values, keys),
                    output, rows);
    kernel.make<tile::StoreEachOp>("", softmax.getLogSumExp(), log_sum_exp, rows);
}

void build_attention_gradients(mlir::ModuleOp module, spec::Key const &key) {
    KernelBuilder kernel(module, key);
    Batch const batch{kernel, key};
    auto const output = kernel.matrix("output", spec::f32);
    auto const log_sum_exp = kernel.matrix("log_sum_exp", spec::f32);
    auto const output_gradient = kernel.matrix("output_gradient", spec::f32);
    auto const query_gradient = kernel.matrix("query_gradient", spec::f32);
    auto const key_gradient = kernel.matrix("key_gradient", spec::f32);
    auto const value_gradient = kernel.matrix("value_gradient", spec::f32);

    auto const [rows, keys] = batch.open(tile::Axis::columns);
    Tile const q = batch.read(batch.queries, rows);
    Tile const k = batch.read(tile::Plane::keys, keys);
    Tile const v = batch.read(tile::Plane::values, keys);
    Tile const d_output = batch.read(output_gradient, rows);

    Tile const scores = kernel.arithmetic(kernel.dot(q, k, "scores"));
    Tile const scale = scores.like(batch.scale);
    auto const logs = kernel.make<tile::LoadEachOp>("logs", row_values_type(scores), log_sum_exp, rows);
    Tile const weights =
        kernel.arithmetic(kernel.make<tile::WeightsOp>("weights", scores.type(), scores * scale, logs));
    Tile const d_weights = kernel.arithmetic(kernel.dot(d_output, v, "d_weights"));
    Tile const mean =
        kernel.arithmetic(kernel.reduce(tile::Reduction::sum, d_output * batch.read(output, rows), "mean"));
    Tile const d_scores = weights * (d_weights - by_row(mean)) * scale;

    batch.store_mix(tile::Axis::rows, d_scores, k, query_gradient, rows);
    batch.store_mix(tile::Axis::columns, d_scores, q, key_gradient, keys);
    batch.store_mix(tile::Axis::columns, weights, d_output, value_gradient, keys);
}

} // namespace nkjit::templates
