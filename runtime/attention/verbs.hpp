// The verbs of attention, each once for all dtypes. After the plan come the parameters of numkong/attention.h, and then
// the mask. Each checks all of its arguments and finds its kernel before it writes anything.
#pragma once

#include "runtime/attention/plan.hpp"
#include "runtime/warm_up.hpp"

namespace nkjit::attention {

nk_status_t pack_size(Plan const &plan, nk_size_t key_heads, nk_size_t depth, nk_size_t tokens, nk_size_t segments,
                      nk_size_t *bytes, nk_capability_t capabilities) noexcept;

nk_status_t pack(Plan const &plan, nk_size_t key_heads, nk_size_t depth, nk_u32_t const *key_offsets,
                 nk_u32_t const *key_lengths, nk_size_t segments, void const *keys, nk_size_t key_stride,
                 void const *values, nk_size_t value_stride, void *packed, nk_size_t tasks_begin, nk_size_t tasks_end,
                 nk_stream_t stream, nk_capability_t capabilities) noexcept;

nk_status_t packed_shape(Plan const &plan, void const *packed, nk_size_t *key_heads, nk_size_t *depth,
                         nk_size_t *segments, nk_stream_t stream, nk_capability_t capabilities) noexcept;

nk_status_t packed_segments(void const *packed, nk_size_t segments, nk_u32_t const **key_offsets,
                            nk_u32_t const **key_lengths) noexcept;

nk_status_t packed_workspace_size(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                                  nk_size_t tokens, nk_size_t keys_before, nk_size_t keys_after, nk_size_t *bytes,
                                  nk_capability_t capabilities) noexcept;

nk_status_t packed_gradients_workspace_size(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                                            nk_size_t tokens, nk_size_t keys_before, nk_size_t keys_after,
                                            nk_size_t *bytes, nk_capability_t capabilities) noexcept;

nk_status_t forward_mixed(Plan const &plan, spec::Dtype const &query_dtype, nk_size_t heads, nk_size_t key_heads,
                          nk_size_t depth, nk_u32_t const *query_offsets, nk_size_t tokens, nk_f32_t scale,
                          nk_size_t keys_before, nk_size_t keys_after, void const *queries, nk_size_t query_stride,
                          void const *packed, nk_f32_t *output, nk_size_t output_stride, nk_f32_t *log_sum_exp,
                          nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace, nk_size_t workspace_bytes,
                          nk_stream_t stream, nk_capability_t capabilities) noexcept;

nk_status_t forward(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                    nk_u32_t const *query_offsets, nk_size_t tokens, nk_f32_t scale, nk_size_t keys_before,
                    nk_size_t keys_after, void const *queries, nk_size_t query_stride, void const *packed,
                    nk_f32_t *output, nk_size_t output_stride, nk_f32_t *log_sum_exp, nk_size_t tasks_begin,
                    nk_size_t tasks_end, void *workspace, nk_size_t workspace_bytes, nk_stream_t stream,
                    nk_capability_t capabilities) noexcept;

nk_status_t gradients(Plan const &plan, nk_size_t heads, nk_size_t key_heads, nk_size_t depth,
                      nk_u32_t const *query_offsets, nk_size_t tokens, nk_f32_t scale, nk_size_t keys_before,
                      nk_size_t keys_after, void const *queries, nk_size_t query_stride, void const *packed,
                      nk_f32_t const *output, nk_f32_t const *output_gradient, nk_size_t output_stride,
                      nk_f32_t const *log_sum_exp, nk_f32_t *query_gradient, nk_size_t query_gradient_stride,
                      nk_f32_t *key_gradient, nk_f32_t *value_gradient, nk_size_t key_value_gradient_stride,
                      nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace, nk_size_t workspace_bytes,
                      nk_stream_t stream, nk_capability_t capabilities) noexcept;

nk_status_t rope(Plan const &plan, void const *x, nk_f32_t const *cos, nk_f32_t const *sin, void *y, nk_size_t rows,
                 nk_size_t heads, nk_size_t depth, nk_size_t x_stride, nk_size_t y_stride, nk_stream_t stream,
                 nk_capability_t capabilities) noexcept;

/// For any of the verbs above that has a kernel.
nk_status_t warm_up(Plan const &plan, spec::Dtype const &query_dtype, spec::Verb verb, WarmShape shape,
                    nk_stream_t stream, nk_capability_t capabilities) noexcept;

} // namespace nkjit::attention
