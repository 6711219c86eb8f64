// The forward pass and the gradients.
#include "ir/spec/apple.hpp"
#include "runtime/attention/stored_cache.hpp"
#include "runtime/attention/verbs.hpp"
#include "runtime/cpu_kernels.hpp"
#include "runtime/devices/attention_launch.hpp"
#include "runtime/gpu_attention.hpp"

#include <cmath>

namespace nkjit::attention {
namespace {

nk_status_t check_shape(Plan const &plan, nk_capability_t capabilities, std::uint64_t heads, std::uint64_t key_heads,
                        std::uint64_t depth, std::uint64_t tokens, Choice const *&choice) {
    NKJIT_TRY(begin(plan, capabilities, key_heads, depth, choice));
    NKJIT_TRY(check_range("head_count", heads, 1, UINT32_MAX));
    if (heads % key_heads != 0)
        return fail(nk_unexpected_dimensions_k, "head_count is ", heads,
                    ", but must be a multiple of key_value_head_count, which is ", key_heads);
    return check_count("query_token_count", tokens);
}

nk_status_t check_scale(float scale) {
    if (std::isfinite(scale)) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, "scale is ", std::isnan(scale) ? "NaN" : "infinite",
                ", but must be finite");
}

/// Metal's driver has no pool to borrow from. With a workspace for the parts, decoding needs no buffer of ours.
std::uint64_t forward_workspace_bytes(Choice const &choice, std::uint64_t heads, std::uint64_t key_heads,
                                      std::uint64_t depth, std::uint64_t tokens, std::uint64_t keys_before) {
    if (!spec::apple_chip_of(*choice.capability)) return 0;
    return gpu::most_part_bytes(heads, key_heads, depth, tokens, keys_before);
}

/// The arguments that both passes take, and what their checks find out.
struct Batch {
    Plan const &plan;
    nk_capability_t capabilities;
    std::uint64_t heads, key_heads, depth;
    nk_u32_t const *query_offsets;
    std::uint64_t tokens;
    float scale;
    std::uint64_t keys_before, keys_after;
    void const *queries;
    std::uint64_t query_stride;
    void const *packed;
    Window tasks;
    Workspace workspace;

    StoredCache cache{};        // On a GPU, only its choice is known.
    std::uint32_t occupied = 0; // Segments that have queries. On a GPU it stays 0.

    bool is_gpu() const { return cache.choice->capability->is_gpu(); }

    /// Checks what needs no memory to be read.
    nk_status_t check_numbers() {
        NKJIT_TRY(check_shape(plan, capabilities, heads, key_heads, depth, tokens, cache.choice));
        tasks = tasks.clamped(INT64_MAX);
        return check_scale(scale);
    }

    /// On the CPU, checks the header and the offsets, and takes the pack's capability. A GPU's memory is not read, so
    /// that the call can queue.
    nk_status_t open(std::uint64_t workspace_bytes) {
        NKJIT_TRY(check_not_null(pack_name, packed));
        NKJIT_TRY(check_not_null("query_offsets", query_offsets));
        NKJIT_TRY(check_workspace(workspace, workspace_bytes));
        if (is_gpu()) return nk_success_k;

        NKJIT_TRY(open_cache(plan, *cache.choice, packed, capabilities, nullptr, cache));
        NKJIT_TRY(check_same("key_value_head_count", key_heads, cache.header.heads, pack_name));
        NKJIT_TRY(check_same("depth", depth, cache.header.depth, pack_name));
        std::uint64_t const segments = cache.header.segments;
        NKJIT_TRY(check_offsets("query_offsets", query_offsets, segments, occupied));
        if (tokens == query_offsets[segments]) return nk_success_k;
        return fail(nk_unexpected_dimensions_k, "query_token_count is ", tokens, ", but must be query_offsets[",
                    segments, "], which is ", query_offsets[segments]);
    }

    nk_status_t describe(spec::Dtype const &query_dtype, spec::BatchArguments &arguments) const {
        arguments = {.queries = {},
                     .cache = {address_of(packed), 0, 0},
                     .query_offsets = array_words(query_offsets, cache.header.segments + 1),
                     .heads = heads,
                     .key_heads = key_heads,
                     .keys_before = keys_before,
                     .keys_after = keys_after,
                     .tasks_begin = tasks.begin,
                     .tasks_end = tasks.end,
                     .depth = depth,
                     .scale = scale};
        return check_tokens({"queries", "query_stride", queries, query_stride, tokens, heads * depth, &query_dtype},
                            arguments.queries);
    }

    /// For a matrix of f32 in the shape of the queries.
    nk_status_t check_like_queries(char const *name, char const *stride_name, nk_f32_t const *data,
                                   std::uint64_t stride, spec::OperandWords &words) const {
        return check_tokens({name, stride_name, data, stride, tokens, heads * depth, &spec::f32}, words);
    }

    /// How many rows of a segment share a key-value head, on average. All windows of a batch get one kernel.
    std::uint64_t expected_rows() const {
        if (is_gpu()) return tokens * (heads / key_heads);
        return (tokens - query_offsets[0] + occupied - 1) / occupied * (heads / key_heads);
    }
};

/// Clips the forward pass's window to the rows of the segments, and checks the segments that it then reads.
nk_status_t clip_to_queries(Batch &batch) {
    batch.tasks = batch.tasks.clamped(batch.tokens * batch.heads);
    if (batch.is_gpu()) return nk_success_k;
    nk_u32_t const *const offsets = batch.query_offsets;
    batch.tasks.begin = std::clamp(offsets[0] * batch.heads, batch.tasks.begin, batch.tasks.end);
    if (batch.tasks.size() == 0) return nk_success_k;

    Directory const directory(batch.cache.header, batch.packed);
    std::uint64_t const first_token = batch.tasks.begin / batch.heads, last_token = (batch.tasks.end - 1) / batch.heads;
    std::uint64_t segment = std::upper_bound(offsets, offsets + batch.cache.header.segments, first_token) - offsets - 1;
    for (; offsets[segment] <= last_token; ++segment)
        if (offsets[segment] != offsets[segment + 1]) NKJIT_TRY(directory.check_segment(segment));
    return nk_success_k;
}

/// The same for the gradients' window. It writes the gradients of keys up to `key_rows`.
nk_status_t clip_to_segments(Batch &batch, std::uint64_t &key_rows) {
    key_rows = batch.is_gpu() ? unknown_rows : 0;
    if (batch.is_gpu()) return nk_success_k;
    batch.tasks = batch.tasks.clamped(batch.cache.header.segments * batch.key_heads);
    if (batch.tasks.size() == 0) return nk_success_k;

    Directory const directory(batch.cache.header, batch.packed);
    std::uint64_t const last = (batch.tasks.end - 1) / batch.key_heads;
    for (std::uint64_t segment = batch.tasks.begin / batch.key_heads; segment <= last; ++segment) {
        NKJIT_TRY(directory.check_segment(segment));
        if (directory.length(segment) != 0) key_rows = directory.key_offset(segment) + directory.length(segment);
    }
    return nk_success_k;
}

} // namespace

nk_status_t packed_workspace_size(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                                  nk_size_t tokens, nk_size_t keys_before, nk_size_t, nk_size_t *bytes,
                                  nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(check_shape(plan, capabilities, heads, key_heads, depth, tokens, choice));
    NKJIT_TRY(check_not_null("bytes", bytes));
    *bytes = forward_workspace_bytes(*choice, heads, key_heads, depth, tokens, keys_before);
    return nk_success_k;
}

nk_status_t packed_gradients_workspace_size(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                                            nk_size_t tokens, nk_size_t, nk_size_t, nk_size_t *bytes,
                                            nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(check_shape(plan, capabilities, heads, key_heads, depth, tokens, choice));
    NKJIT_TRY(check_not_null("bytes", bytes));
    *bytes = 0;
    return nk_success_k;
}

nk_status_t forward_mixed(Plan const &plan, spec::Dtype const &query_dtype, nk_size_t heads, nk_size_t key_heads,
                          nk_size_t depth, nk_u32_t const *query_offsets, nk_size_t tokens, nk_f32_t scale,
                          nk_size_t keys_before, nk_size_t keys_after, void const *queries, nk_size_t query_stride,
                          void const *packed, nk_f32_t *output, nk_size_t output_stride, nk_f32_t *log_sum_exp,
                          nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace, nk_size_t workspace_bytes,
                          nk_stream_t stream, nk_capability_t capabilities) noexcept {
    // clang-format off
    Batch batch{plan, capabilities, heads, key_heads, depth, query_offsets, tokens, scale, keys_before, keys_after,
                queries, query_stride, packed, {tasks_begin, tasks_end}, {workspace, workspace_bytes}};
    // clang-format on
    NKJIT_TRY(batch.check_numbers());
    // With no queries the call needs no memory. But offsets that it is given may show that the count is wrong.
    if (batch.tasks.size() == 0 || (tokens == 0 && !(packed && query_offsets))) return nk_success_k;
    std::uint64_t const reported =
        forward_workspace_bytes(*batch.cache.choice, heads, key_heads, depth, tokens, keys_before);
    NKJIT_TRY(batch.open(reported));
    NKJIT_TRY(clip_to_queries(batch));
    if (batch.tasks.size() == 0) return nk_success_k;

    spec::AttentionArguments arguments{{}, {}, array_words(log_sum_exp, batch.tokens * heads)};
    NKJIT_TRY(batch.describe(query_dtype, arguments.batch));
    NKJIT_TRY(batch.check_like_queries("output", "output_stride", output, output_stride, arguments.output));

    spec::Key const key =
        spec::with_queries(spec::attention_key(spec::Verb::attention_packed, *plan.dtype,
                                               *batch.cache.choice->capability, depth, batch.expected_rows()),
                           query_dtype);
    if (!batch.is_gpu()) return run_on_cpu(key, &arguments);
    return gpu_attention::forward(key, arguments, {workspace, batch.workspace.is_given() ? reported : 0}, stream);
}

nk_status_t forward(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                    nk_u32_t const *query_offsets, nk_size_t tokens, nk_f32_t scale, nk_size_t keys_before,
                    nk_size_t keys_after, void const *queries, nk_size_t query_stride, void const *packed,
                    nk_f32_t *output, nk_size_t output_stride, nk_f32_t *log_sum_exp, nk_size_t tasks_begin,
                    nk_size_t tasks_end, void *workspace, nk_size_t workspace_bytes, nk_stream_t stream,
                    nk_capability_t capabilities) noexcept {
    return forward_mixed(plan, *plan.dtype, heads, key_heads, depth, query_offsets, tokens, scale, keys_before,
                         keys_after, queries, query_stride, packed, output, output_stride, log_sum_exp, tasks_begin,
                         tasks_end, workspace, workspace_bytes, stream, capabilities);
}

nk_status_t gradients(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                      nk_u32_t const *query_offsets, nk_size_t tokens, nk_f32_t scale, nk_size_t keys_before,
                      nk_size_t keys_after, void const *queries, nk_size_t query_stride, void const *packed,
                      nk_f32_t const *output, nk_f32_t const *output_gradient, nk_size_t output_stride,
                      nk_f32_t const *log_sum_exp, nk_f32_t *query_gradient, nk_size_t query_gradient_stride,
                      nk_f32_t *key_gradient, nk_f32_t *value_gradient, nk_size_t key_value_gradient_stride,
                      nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace, nk_size_t workspace_bytes,
                      nk_stream_t stream, nk_capability_t capabilities) noexcept {
    // clang-format off
    Batch batch{plan, capabilities, heads, key_heads, depth, query_offsets, tokens, scale, keys_before, keys_after,
                queries, query_stride, packed, {tasks_begin, tasks_end}, {workspace, workspace_bytes}};
    // clang-format on
    NKJIT_TRY(batch.check_numbers());
    if (batch.tasks.size() == 0) return nk_success_k;
    NKJIT_TRY(batch.open(/*workspace_bytes=*/0));
    std::uint64_t key_rows = 0;
    NKJIT_TRY(clip_to_segments(batch, key_rows));
    if (batch.tasks.size() == 0) return nk_success_k;

    // With no queries the kernel still runs, to give the keys their zeros.
    spec::GradientArguments arguments{};
    NKJIT_TRY(batch.describe(*plan.dtype, arguments.batch));
    NKJIT_TRY(batch.check_like_queries("output", "output_stride", output, output_stride, arguments.output));
    NKJIT_TRY(batch.check_like_queries("output_gradient", "output_stride", output_gradient, output_stride,
                                       arguments.output_gradient));
    NKJIT_TRY(batch.check_like_queries("query_gradient", "query_gradient_stride", query_gradient, query_gradient_stride,
                                       arguments.query_gradient));
    if (tokens != 0) NKJIT_TRY(check_not_null("log_sum_exp", log_sum_exp));
    arguments.log_sum_exp = array_words(log_sum_exp, batch.tokens * heads);
    auto const like_keys = [&](char const *name, nk_f32_t const *data) {
        return Matrix{name,     "key_value_gradient_stride", data,      key_value_gradient_stride,
                      key_rows, batch.key_heads * depth,     &spec::f32};
    };
    NKJIT_TRY(check_tokens(like_keys("key_gradient", key_gradient), arguments.key_gradient));
    NKJIT_TRY(check_tokens(like_keys("value_gradient", value_gradient), arguments.value_gradient));

    spec::Key const key = spec::attention_key(spec::Verb::attention_packed_gradients, *plan.dtype,
                                              *batch.cache.choice->capability, depth);
    return batch.is_gpu() ? gpu_attention::gradients(key, arguments, stream) : run_on_cpu(key, &arguments);
}

} // namespace nkjit::attention
