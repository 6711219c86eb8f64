#include "runtime/devices/attention_launch.hpp"

namespace nkjit::gpu {
namespace {

constexpr std::uint64_t ceil_div(std::uint64_t count, std::uint64_t size) { return count / size + (count % size != 0); }

/// The most that a batch can hold, going by its arguments alone.
struct Bounds {
    std::uint64_t group, segments, keys, band;

    Bounds(spec::Key const &key, spec::BatchArguments const &batch)
        : group(batch.heads / batch.key_heads), segments(std::max<std::uint64_t>(batch.query_offsets.rows, 1) - 1),
          keys(batch.cache.rows / batch.key_heads /
               spec::PageForm(*spec::dtype_with_code(key.a_dtype), batch.depth).bytes() * spec::page_keys),
          band(std::min(batch.keys_before, spec::gpu_index_limit) + std::min(batch.keys_after, spec::gpu_index_limit)) {
        if (batch.heads >= ceil_div(spec::gpu_index_limit, std::max<std::uint64_t>(batch.queries.rows, 1)))
            refuse(nk_unexpected_dimensions_k, "query_token_count is ", batch.queries.rows, " and head_count is ",
                   batch.heads, ", but on a GPU their product must be less than ", spec::gpu_index_limit);
        if (keys >= spec::gpu_index_limit)
            refuse(nk_unexpected_dimensions_k, "key_value_packed has room in its allocation for ", keys,
                   " keys, but on a GPU they must be fewer than ", spec::gpu_index_limit);
    }

    std::uint64_t tiles(spec::Launch const &launch, std::uint64_t tokens, std::uint64_t token_rows) const {
        return tokens * token_rows / launch.tile_rows + std::min(segments, tokens);
    }

    /// For a tile that the rows of `tokens` stream past, from the start of the step that holds the first in its band.
    std::uint64_t spans(spec::Launch const &launch, std::uint64_t slices, std::uint64_t tokens,
                        std::uint64_t token_rows) const {
        std::uint64_t const seen =
            std::min(tokens * token_rows, (band + launch.tile_rows) * token_rows + spec::gpu_step_multiple);
        return std::max<std::uint64_t>(ceil_div(seen, spec::span_length<std::uint64_t>(launch.depth_span, slices)), 1);
    }
};

} // namespace

void launch_attention(Stream &stream, spec::Key const &key, spec::AttentionArguments const &arguments) {
    spec::BatchArguments const &batch = arguments.batch;
    Bounds const most(key, batch);
    std::uint64_t const tokens = ceil_div(batch.tasks_end, batch.heads) - batch.tasks_begin / batch.heads;
    stream.launch_planned(key, std::as_bytes(std::span(&arguments, 1)), [&](spec::Launch const &launch) {
        std::uint64_t const slices = ceil_div(batch.depth, launch.tile_columns);
        Grid const grid{most.tiles(launch, tokens, most.group), batch.key_heads * slices,
                        most.spans(launch, slices, most.keys, 1)};
        return Plan{grid, grid.spans == 1 ? 0 : (batch.tasks_end - batch.tasks_begin) * slices * launch.carry_bytes};
    });
}

void launch_attention(Stream &stream, spec::Key const &key, spec::GradientArguments const &arguments) {
    spec::BatchArguments const &batch = arguments.batch;
    Bounds most(key, batch);
    most.segments = std::min(most.segments, ceil_div(batch.tasks_end - batch.tasks_begin, batch.key_heads));
    std::uint64_t const tokens = batch.queries.rows, slots = arguments.key_gradient.rows;
    stream.launch_planned(key, std::as_bytes(std::span(&arguments, 1)), [&](spec::Launch const &launch) {
        std::uint64_t const slices = ceil_div(batch.depth, launch.tile_columns);
        Grid const grid{
            std::max(most.tiles(launch, tokens, most.group), most.tiles(launch, slots, 1)),
            2 * batch.key_heads * slices,
            1 + std::max(most.spans(launch, slices, most.keys, 1), most.spans(launch, slices, tokens, most.group))};
        return Plan{grid, tokens * batch.heads * launch.carry_bytes};
    });
}

} // namespace nkjit::gpu
