// Recognises the ragged grids that can be lowered.
#pragma once

#include "compiler/schedule/attention_problem.hpp"
#include "ir/dialect/tile.hpp"

namespace nkjit {

/// With q, k, v and the other operands each decoded straight from a load, a ragged grid is one of two forms:
///
///     forward     weights, logs = softmax(f(dot(q, k)))
///                 store(mix rows(weights, v)), store_each(logs)
///
///     gradients   weights = weights(f(dot(q, k)), load_each(logs))
///                 d_scores = g(dot(q, k), weights, dot(d_output, v), broadcast rows(reduce sum(d_output * output)))
///                 store(mix rows(d_scores, k)), store(mix columns(d_scores, q)), store(mix columns(weights, d_output))
///
/// f and g are any elementwise arithmetic, which a lowering replays with emit_cells().
struct AttentionForm {
    AttentionProblem problem;
    tile::RaggedOp grid;
    mlir::Value depth;

    // Parameters of the kernel. The gradients are null in the forward form.
    mlir::Value queries, output, log_sum_exp;
    mlir::Value output_gradient, query_gradient, key_gradient, value_gradient;

    mlir::Value scores, logits;                      // The tiles before and after f.
    mlir::Value gain;                                // The forward form's.
    mlir::Value weights, d_weights, means, d_scores; // With the scores, the tiles before and after g.
};

/// Empty after an error at the operation that breaks the form.
std::optional<AttentionForm> match_attention(tile::RaggedOp grid);

/// Calls `visit` with the form of each ragged grid under `root`, which it may erase. Stops at a failure.
mlir::LogicalResult for_each_attention(mlir::Operation *root,
                                       llvm::function_ref<mlir::LogicalResult(AttentionForm)> visit);

} // namespace nkjit
