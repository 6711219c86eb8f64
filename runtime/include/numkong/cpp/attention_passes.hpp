// Attention's forward pass and its gradients. Queries and outputs have the shape [tokens, heads, depth].
#pragma once

#include "numkong/cpp/packed_attention.hpp"

namespace ashvardanian::numkong {
namespace detail {

/// What both passes ask of their queries. Gives the context to run in.
template <typename Queries, typename Type>
expected<context_t> check_queries(tensor_view<Queries> const &queries, attention_batch<Type> const &batch,
                                  context_t const &given) noexcept {
    expected<context_t> const context = context_for(batch.packed, batch.origin, given);
    NUMKONG_DETAIL_TRY(context.status);
    NUMKONG_DETAIL_TRY(check_shape("query_offsets", batch.query_offsets.shape(), batch.segments + 1));
    NUMKONG_DETAIL_TRY(check_rank("queries", queries.shape(), 3));
    if (queries.extent(2) != batch.key_shape.extent(2))
        return refuse_shape("queries has the shape ", queries.shape(), ", but the pack has the depth ",
                            batch.key_shape.extent(2));
    if (batch.query_count == unbounded_k || batch.query_count == queries.extent(0)) return context;
    return refuse_shape("queries has the shape ", queries.shape(), ", but self-attention needs a row for each of the ",
                        batch.query_count, " live keys; for other rows, pass packed.for_queries(offsets)");
}

/// For two tensors of one shape, to which the C interface gives one stride.
inline status_t check_twins(char const *name, tensor_view<f32_t> const &first, char const *twin_name,
                            tensor_view<f32_t> const &twin, shape_t const &shape) noexcept {
    NUMKONG_DETAIL_TRY(check_shape(name, first.shape(), shape));
    NUMKONG_DETAIL_TRY(check_shape(twin_name, twin.shape(), shape));
    if (shape.row_count() <= 1 || first.row_stride() == twin.row_stride()) return status_t::success_k;
    return refuse_shape(twin_name, " has rows that are ", twin.row_stride(), " bytes apart, but must have the ",
                        first.row_stride(), " of ", name);
}

} // namespace detail

template <detail::has_attention Type>
expected<std::size_t>
attention_packed_workspace_size(std::size_t head_count, std::size_t key_value_head_count, std::size_t depth,
                                std::size_t query_token_count, std::size_t keys_before = unbounded_k,
                                std::size_t keys_after = unbounded_k, context_t const &context = {}) noexcept {
    return detail::ask_count(detail::c_attention<Type>::workspace_size, head_count, key_value_head_count, depth,
                             query_token_count, keys_before, keys_after, context.capabilities());
}

/// Task t x `head_count` + h is head h of the query in row t.
template <detail::has_attention Type>
status_t attention_packed(std::size_t head_count, std::size_t key_value_head_count, std::size_t depth,
                          pointer<u32_t const> query_offsets, std::size_t query_token_count, float scale,
                          std::size_t keys_before, std::size_t keys_after, pointer<Type const> queries,
                          std::size_t query_stride, void const *packed, pointer<f32_t> output,
                          std::size_t output_stride, pointer<f32_t> log_sum_exp = {}, window_t tasks = {},
                          context_t const &context = {}) noexcept {
    using detail::raw_address;
    return detail::from_c(detail::c_attention<Type>::run(
        head_count, key_value_head_count, depth, raw_address(query_offsets.elements), query_token_count, scale,
        keys_before, keys_after, detail::c_operand(queries).get(), query_stride, packed, raw_address(output.elements),
        output_stride, raw_address(log_sum_exp.elements), tasks.begin, tasks.end, context.workspace().data(),
        context.workspace().size(), context.capabilities(), context.stream()));
}

/// `log_sum_exp`, which the gradients need, has the shape [tokens, heads] and no padding. `Queries` may be bf16_t over
/// a narrower `Type`, as in `attention_packed<mxfp4_t, bf16_t>(...)`.
template <detail::has_attention Type, detail::has_attention Queries = Type>
status_t attention_packed(detail::as_view<Queries> const &queries, attention_batch<Type> const &batch,
                          tensor_span<f32_t> const &output, float scale, std::size_t keys_before = unbounded_k,
                          std::size_t keys_after = unbounded_k, context_t const &given = {},
                          tensor_span<f32_t> const &log_sum_exp = {}) noexcept {
    expected<context_t> const context = detail::check_queries(queries, batch, given);
    NUMKONG_DETAIL_TRY(context.status);
    NUMKONG_DETAIL_TRY(detail::check_shape("output", output.shape(), queries.shape()));
    std::size_t const tokens = queries.extent(0), heads = queries.extent(1);
    if (log_sum_exp.rank()) NUMKONG_DETAIL_TRY(detail::check_dense("log_sum_exp", log_sum_exp, {tokens, heads}));
    using detail::raw_address;
    std::span<std::byte> const workspace = context.value.workspace();
    return detail::from_c(nk_jit_attention_mixed(
        Queries::dtype, Type::dtype, heads, batch.key_shape.extent(1), queries.extent(2),
        raw_address(batch.query_offsets.data()), tokens, scale, keys_before, keys_after,
        detail::c_operand(queries.start()).get(), queries.row_stride(), batch.packed, raw_address(output.data()),
        output.row_stride(), raw_address(log_sum_exp.data()), 0, unbounded_k, workspace.data(), workspace.size(),
        context.value.capabilities(), context.value.stream()));
}

/// Rows before the first query offset belong to no segment, and are 0.
template <detail::has_attention Type, detail::has_attention Queries = Type>
expected<tensor<f32_t>> attention_packed(detail::as_view<Queries> const &queries, attention_batch<Type> const &batch,
                                         float scale, std::size_t keys_before = unbounded_k,
                                         std::size_t keys_after = unbounded_k, context_t const &given = {},
                                         tensor_span<f32_t> const &log_sum_exp = {}) noexcept {
    expected<context_t> const context = detail::check_queries(queries, batch, given);
    NUMKONG_DETAIL_TRY(context.status);
    return detail::into_new<tensor<f32_t>>(
        queries.shape(), context.value, detail::writes_t::part, [&](tensor_span<f32_t> const &output) {
            return attention_packed<Type, Queries>(queries, batch, output, scale, keys_before, keys_after, given,
                                                   log_sum_exp);
        });
}

template <detail::has_gradients Type>
expected<std::size_t>
attention_packed_gradients_workspace_size(std::size_t head_count, std::size_t key_value_head_count, std::size_t depth,
                                          std::size_t query_token_count, std::size_t keys_before = unbounded_k,
                                          std::size_t keys_after = unbounded_k,
                                          context_t const &context = {}) noexcept {
    return detail::ask_count(detail::c_gradients<Type>::workspace_size, head_count, key_value_head_count, depth,
                             query_token_count, keys_before, keys_after, context.capabilities());
}

/// Task s x `key_value_head_count` + h is key-value head h of segment s.
template <detail::has_gradients Type>
status_t attention_packed_gradients(std::size_t head_count, std::size_t key_value_head_count, std::size_t depth,
                                    pointer<u32_t const> query_offsets, std::size_t query_token_count, float scale,
                                    std::size_t keys_before, std::size_t keys_after, pointer<Type const> queries,
                                    std::size_t query_stride, void const *packed, pointer<f32_t const> output,
                                    pointer<f32_t const> output_gradient, std::size_t output_stride,
                                    pointer<f32_t const> log_sum_exp, pointer<f32_t> query_gradient,
                                    std::size_t query_gradient_stride, pointer<f32_t> key_gradient,
                                    pointer<f32_t> value_gradient, std::size_t key_value_gradient_stride,
                                    window_t tasks = {}, context_t const &context = {}) noexcept {
    using detail::raw_address;
    return detail::from_c(detail::c_gradients<Type>::run(
        head_count, key_value_head_count, depth, raw_address(query_offsets.elements), query_token_count, scale,
        keys_before, keys_after, detail::c_operand(queries).get(), query_stride, packed, raw_address(output.elements),
        raw_address(output_gradient.elements), output_stride, raw_address(log_sum_exp.elements),
        raw_address(query_gradient.elements), query_gradient_stride, raw_address(key_gradient.elements),
        raw_address(value_gradient.elements), key_value_gradient_stride, tasks.begin, tasks.end,
        context.workspace().data(), context.workspace().size(), context.capabilities(), context.stream()));
}

/// The gradients of the keys and values have `batch.key_shape`, and only their live rows are written.
template <detail::has_gradients Type>
status_t attention_packed_gradients(detail::as_view<Type> const &queries, attention_batch<Type> const &batch,
                                    tensor_view<f32_t> const &output, tensor_view<f32_t> const &output_gradient,
                                    tensor_view<f32_t> const &log_sum_exp, tensor_span<f32_t> const &query_gradient,
                                    tensor_span<f32_t> const &key_gradient, tensor_span<f32_t> const &value_gradient,
                                    float scale, std::size_t keys_before = unbounded_k,
                                    std::size_t keys_after = unbounded_k, context_t const &given = {}) noexcept {
    expected<context_t> const context = detail::check_queries(queries, batch, given);
    NUMKONG_DETAIL_TRY(context.status);
    std::size_t const tokens = queries.extent(0), heads = queries.extent(1);
    NUMKONG_DETAIL_TRY(detail::check_twins("output", output, "output_gradient", output_gradient, queries.shape()));
    NUMKONG_DETAIL_TRY(detail::check_dense("log_sum_exp", log_sum_exp, {tokens, heads}));
    NUMKONG_DETAIL_TRY(detail::check_shape("query_gradient", query_gradient.shape(), queries.shape()));
    NUMKONG_DETAIL_TRY(
        detail::check_twins("key_gradient", key_gradient, "value_gradient", value_gradient, batch.key_shape));
    return attention_packed_gradients<Type>(
        heads, batch.key_shape.extent(1), queries.extent(2), batch.query_offsets.start(), tokens, scale, keys_before,
        keys_after, queries.start(), queries.row_stride(), batch.packed, output.start(), output_gradient.start(),
        output.row_stride(), log_sum_exp.start(), query_gradient.start(), query_gradient.row_stride(),
        key_gradient.start(), value_gradient.start(), key_gradient.row_stride(), {}, context.value);
}

struct attention_gradients_t {
    tensor<f32_t> queries, keys, values;
};

/// Rows that belong to no segment, or to no live key, are 0.
template <detail::has_gradients Type>
expected<attention_gradients_t>
attention_packed_gradients(detail::as_view<Type> const &queries, attention_batch<Type> const &batch,
                           tensor_view<f32_t> const &output, tensor_view<f32_t> const &output_gradient,
                           tensor_view<f32_t> const &log_sum_exp, float scale, std::size_t keys_before = unbounded_k,
                           std::size_t keys_after = unbounded_k, context_t const &given = {}) noexcept {
    expected<context_t> const context = detail::check_queries(queries, batch, given);
    NUMKONG_DETAIL_TRY(context.status);
    attention_gradients_t made;
    for (tensor<f32_t> *gradient : {&made.queries, &made.keys, &made.values}) {
        shape_t const &shape = gradient == &made.queries ? queries.shape() : batch.key_shape;
        auto cleared = detail::allocate_result<tensor<f32_t>>(shape, context.value, detail::writes_t::part);
        NUMKONG_DETAIL_TRY(cleared.status);
        *gradient = std::move(cleared.value);
    }
    NUMKONG_DETAIL_TRY(attention_packed_gradients(queries, batch, output, output_gradient, log_sum_exp, made.queries,
                                                  made.keys, made.values, scale, keys_before, keys_after, given));
    return {std::move(made)};
}

} // namespace ashvardanian::numkong
