// How a GPU's kernel of attention is launched. The host reads no device memory, so it plans a grid from bounds, and
// each workgroup finds its own tile in the offsets.
#pragma once

#include "ir/spec/attention.hpp"

namespace nkjit::spec {

/// A workgroup owns Launch::tile_rows query rows, or keys, of one segment and key-value head, and a slice of
/// Launch::tile_columns channels of their results. The other side streams past it, a span of it in each run.
///
///     x       a tile. Each segment may leave one part empty, so there are rows / tile_rows + min(segments, tokens)
///     y       key-value head x slices + slice. Gradients have twice that, plus 1 where the keys own the tile
///     span    gradients spend span 0 on each row's mean of the weights' gradient
///     carry   Launch::carry_bytes for each task of the window and slice; for gradients, for each token and head
///
/// The arguments bound what the kernel finds on the device:
///
///     queries.rows         the tokens
///     cache.rows           the bytes from the header to the end of its allocation
///     query_offsets.rows   the entries to the end of theirs
///     key_gradient.rows    the rows that it and the values' gradient have room for
///
/// Rows, and the keys of a segment, are fewer than this, so that a kernel counts them in 32 bits.
inline constexpr std::uint64_t gpu_index_limit = std::uint64_t{1} << 30;

/// The streamed side comes in steps that divide this, counted from its segment's start.
inline constexpr std::int64_t gpu_step_multiple = 128;

/// How much of the streamed side a span holds. Each slice takes scores over the whole depth, so more slices get less.
/// `Count` is an integer, or a kernel's.
template <typename Count>
constexpr Count span_length(Count depth_span, Count slices) {
    return depth_span / slices / gpu_step_multiple * gpu_step_multiple;
}

} // namespace nkjit::spec
