// The entry points of numkong/attention.h, for each dtype of its tables.
#include "runtime/attention/verbs.hpp"

using namespace nkjit;

namespace {

constexpr std::size_t index_in(auto const &dtypes, std::uint32_t code) {
    return std::ranges::find(dtypes, code, &spec::Dtype::code) - dtypes.begin();
}

template <std::uint32_t dtype>
constexpr Plan const &attention_plan = attention::plans[index_in(spec::attention_dtypes, dtype)];

template <std::uint32_t dtype>
constexpr Plan const &rope_plan = attention::rope_plans[index_in(spec::rope_dtypes, dtype)];

} // namespace

#define NKJIT_DEFINE_WORKSPACE(VERB, DTYPE)                                                                            \
    nk_status_t nk_attention_##VERB##_workspace_size_##DTYPE##_best(                                                   \
        nk_size_t head_count, nk_size_t key_value_head_count, nk_size_t depth, nk_size_t query_token_count,            \
        nk_size_t keys_before, nk_size_t keys_after, nk_capability_t capabilities, nk_size_t *bytes) {                 \
        return attention::VERB##_workspace_size(attention_plan<nk_##DTYPE##_k>, head_count, key_value_head_count,      \
                                                depth, query_token_count, keys_before, keys_after, bytes,              \
                                                capabilities);                                                         \
    }

#define NKJIT_DEFINE_ATTENTION(DTYPE, OPERAND)                                                                         \
    nk_status_t nk_attention_pack_size_##DTYPE##_best(nk_size_t key_value_head_count, nk_size_t depth,                 \
                                                      nk_size_t token_count, nk_size_t segment_count,                  \
                                                      nk_capability_t capabilities, nk_size_t *bytes) {                \
        return attention::pack_size(attention_plan<nk_##DTYPE##_k>, key_value_head_count, depth, token_count,          \
                                    segment_count, bytes, capabilities);                                               \
    }                                                                                                                  \
    nk_status_t nk_attention_pack_##DTYPE##_best(                                                                      \
        nk_size_t key_value_head_count, nk_size_t depth, nk_u32_t const *key_offsets, nk_u32_t const *key_lengths,     \
        nk_size_t segment_count, nk_##OPERAND##_t const *keys, nk_size_t key_stride, nk_##OPERAND##_t const *values,   \
        nk_size_t value_stride, void *key_value_packed, nk_size_t tasks_begin, nk_size_t tasks_end,                    \
        nk_capability_t capabilities, nk_stream_t stream) {                                                            \
        return attention::pack(attention_plan<nk_##DTYPE##_k>, key_value_head_count, depth, key_offsets, key_lengths,  \
                               segment_count, keys, key_stride, values, value_stride, key_value_packed, tasks_begin,   \
                               tasks_end, stream, capabilities);                                                       \
    }                                                                                                                  \
    nk_status_t nk_attention_packed_shape_##DTYPE##_best(                                                              \
        void const *key_value_packed, nk_size_t *key_value_head_count, nk_size_t *depth, nk_size_t *segments,          \
        nk_capability_t capabilities, nk_stream_t stream) {                                                            \
        return attention::packed_shape(attention_plan<nk_##DTYPE##_k>, key_value_packed, key_value_head_count, depth,  \
                                       segments, stream, capabilities);                                                \
    }                                                                                                                  \
    nk_status_t nk_attention_packed_##DTYPE##_best(                                                                    \
        nk_size_t head_count, nk_size_t key_value_head_count, nk_size_t depth, nk_u32_t const *query_offsets,          \
        nk_size_t query_token_count, nk_f32_t scale, nk_size_t keys_before, nk_size_t keys_after,                      \
        nk_##OPERAND##_t const *queries, nk_size_t query_stride, void const *key_value_packed, nk_f32_t *output,       \
        nk_size_t output_stride, nk_f32_t *log_sum_exp, nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace,   \
        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {                                 \
        return attention::forward(attention_plan<nk_##DTYPE##_k>, head_count, key_value_head_count, depth,             \
                                  query_offsets, query_token_count, scale, keys_before, keys_after, queries,           \
                                  query_stride, key_value_packed, output, output_stride, log_sum_exp, tasks_begin,     \
                                  tasks_end, workspace, workspace_bytes, stream, capabilities);                        \
    }                                                                                                                  \
    NKJIT_DEFINE_WORKSPACE(packed, DTYPE)

#define NKJIT_DEFINE_GRADIENTS(DTYPE, OPERAND)                                                                         \
    nk_status_t nk_attention_packed_gradients_##DTYPE##_best(                                                          \
        nk_size_t head_count, nk_size_t key_value_head_count, nk_size_t depth, nk_u32_t const *query_offsets,          \
        nk_size_t query_token_count, nk_f32_t scale, nk_size_t keys_before, nk_size_t keys_after,                      \
        nk_##OPERAND##_t const *queries, nk_size_t query_stride, void const *key_value_packed, nk_f32_t const *output, \
        nk_f32_t const *output_gradient, nk_size_t output_stride, nk_f32_t const *log_sum_exp,                         \
        nk_f32_t *query_gradient, nk_size_t query_gradient_stride, nk_f32_t *key_gradient, nk_f32_t *value_gradient,   \
        nk_size_t key_value_gradient_stride, nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace,              \
        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {                                 \
        return attention::gradients(                                                                                   \
            attention_plan<nk_##DTYPE##_k>, head_count, key_value_head_count, depth, query_offsets, query_token_count, \
            scale, keys_before, keys_after, queries, query_stride, key_value_packed, output, output_gradient,          \
            output_stride, log_sum_exp, query_gradient, query_gradient_stride, key_gradient, value_gradient,           \
            key_value_gradient_stride, tasks_begin, tasks_end, workspace, workspace_bytes, stream, capabilities);      \
    }                                                                                                                  \
    NKJIT_DEFINE_WORKSPACE(packed_gradients, DTYPE)

#define NKJIT_DEFINE_ROPE(DTYPE, OPERAND)                                                                              \
    nk_status_t nk_attention_rope_##DTYPE##_best(nk_##OPERAND##_t const *x, nk_f32_t const *cos, nk_f32_t const *sin,  \
                                                 nk_##OPERAND##_t *y, nk_size_t rows, nk_size_t head_count,            \
                                                 nk_size_t depth, nk_size_t x_stride, nk_size_t y_stride,              \
                                                 nk_capability_t capabilities, nk_stream_t stream) {                   \
        return attention::rope(rope_plan<nk_##DTYPE##_k>, x, cos, sin, y, rows, head_count, depth, x_stride, y_stride, \
                               stream, capabilities);                                                                  \
    }

NKJIT_ATTENTION_DTYPES(NKJIT_DEFINE_ATTENTION)
NKJIT_GRADIENT_DTYPES(NKJIT_DEFINE_GRADIENTS)
NKJIT_ROPE_DTYPES(NKJIT_DEFINE_ROPE)

namespace {

nk_status_t find_mixed(nk_dtype_t query_dtype, nk_dtype_t dtype, spec::Dtype const *&queries, Plan const *&plan) {
    NKJIT_TRY(attention::find_plan(spec::Verb::attention_packed, dtype, plan));
    queries = spec::dtype_with_code(static_cast<std::uint32_t>(query_dtype));
    if (queries && spec::takes_queries(*queries, *plan->dtype)) return nk_success_k;
    return fail(nk_missing_kernel_k, "query_dtype is ", nk_dtype_name(query_dtype), " over keys of ", plan->dtype->name,
                ", but must ", spec::rule_of_queries);
}

} // namespace

nk_status_t nk_jit_attention_mixed(nk_dtype_t query_dtype, nk_dtype_t dtype, nk_size_t head_count,
                                   nk_size_t key_value_head_count, nk_size_t depth, nk_u32_t const *query_offsets,
                                   nk_size_t query_token_count, nk_f32_t scale, nk_size_t keys_before,
                                   nk_size_t keys_after, void const *queries, nk_size_t query_stride,
                                   void const *key_value_packed, nk_f32_t *output, nk_size_t output_stride,
                                   nk_f32_t *log_sum_exp, nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace,
                                   nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {
    spec::Dtype const *of_queries = nullptr;
    Plan const *plan = nullptr;
    NKJIT_TRY(find_mixed(query_dtype, dtype, of_queries, plan));
    return attention::forward_mixed(*plan, *of_queries, head_count, key_value_head_count, depth, query_offsets,
                                    query_token_count, scale, keys_before, keys_after, queries, query_stride,
                                    key_value_packed, output, output_stride, log_sum_exp, tasks_begin, tasks_end,
                                    workspace, workspace_bytes, stream, capabilities);
}

nk_status_t nk_jit_warm_up_attention_mixed(nk_dtype_t query_dtype, nk_dtype_t dtype, nk_size_t rows, nk_size_t depth,
                                           nk_capability_t capabilities, nk_stream_t stream) {
    spec::Dtype const *of_queries = nullptr;
    Plan const *plan = nullptr;
    NKJIT_TRY(find_mixed(query_dtype, dtype, of_queries, plan));
    return attention::warm_up(*plan, *of_queries, spec::Verb::attention_packed, {rows, 0, depth}, stream, capabilities);
}

nk_status_t nk_attention_packed_segments(void const *key_value_packed, nk_size_t segment_count,
                                         nk_u32_t const **key_offsets, nk_u32_t const **key_lengths) {
    return attention::packed_segments(key_value_packed, segment_count, key_offsets, key_lengths);
}

nk_dtype_t nk_attention_output_dtype(nk_dtype_t) { return nk_f32_k; }

// Three roundings, each with the allowance that an f32 dot has for a term.
nk_f64_t nk_attention_rope_error_bound(nk_dtype_t) { return 3 * 0x1p-22; }
