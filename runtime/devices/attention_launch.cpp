#include "runtime/devices/attention_launch.hpp"

#include "ir/spec/part_record.hpp"
#include "ir/spec/rounding.hpp"

namespace nkjit::gpu {
namespace {

/// The most that a batch can hold, going by its arguments alone.
struct Bounds {
    std::uint64_t group, segments, keys, band;

    Bounds(spec::Key const &key, spec::BatchArguments const &batch)
        : group(batch.heads / batch.key_heads), segments(std::max<std::uint64_t>(batch.query_offsets.rows, 1) - 1),
          keys(batch.cache.rows / batch.key_heads /
               spec::PageForm(*spec::dtype_with_code(key.b_dtype), batch.depth).bytes() * spec::page_keys),
          band(std::min(batch.keys_before, spec::gpu_index_limit) + std::min(batch.keys_after, spec::gpu_index_limit)) {
        if (batch.heads >= ceil_div(spec::gpu_index_limit, std::max<std::uint64_t>(batch.queries.rows, 1)))
            refuse(nk_unexpected_dimensions_k, "query_token_count is ", batch.queries.rows, " and head_count is ",
                   batch.heads, ", but on a GPU their product must be less than ", spec::gpu_index_limit);
    }

    std::uint64_t tiles(spec::Launch const &launch, std::uint64_t tokens, std::uint64_t token_rows) const {
        return tokens * token_rows / launch.tile_rows + std::min(segments, tokens);
    }

    /// For a tile that the rows of `tokens` stream past, from the start of the step that holds the first in its band.
    std::uint64_t spans(spec::Launch const &launch, std::uint64_t slices, std::uint64_t tokens,
                        std::uint64_t token_rows) const {
        if (launch.depth_span == spec::whole_segments) return 1;
        if (keys >= spec::gpu_index_limit)
            refuse(nk_unexpected_dimensions_k, "key_value_packed has room in its allocation for ", keys,
                   " keys, but on a GPU they must be fewer than ", spec::gpu_index_limit);
        std::uint64_t const seen =
            std::min(tokens * token_rows, (band + launch.tile_rows) * token_rows + spec::gpu_step_multiple);
        return std::max<std::uint64_t>(ceil_div(seen, spec::span_length<std::uint64_t>(launch.depth_span, slices)), 1);
    }
};

/// A caller's allocations may be far larger than its operands. Where workgroups can share out the tiles, the grid has
/// one for each that the queries are sure to fill, and enough besides to keep the card busy with `y` of each.
std::uint64_t capped(std::uint64_t tiles, std::uint64_t y, spec::Launch const &launch, Stream const &stream,
                     std::uint64_t query_rows) {
    if (launch.depth_span != spec::whole_segments) return tiles;
    constexpr std::uint64_t for_each_multiprocessor = 4;
    return std::min(tiles, query_rows / launch.tile_rows +
                               ceil_div(for_each_multiprocessor * stream.info().multiprocessors, y));
}

/// The most that a segment of up to `keys` is cut into.
std::uint64_t count_parts(std::uint64_t keys, std::uint64_t tokens, std::uint64_t keys_before,
                          std::uint64_t head_slices) {
    std::uint64_t const reach = std::min(keys_before, spec::gpu_index_limit) + tokens;
    std::uint64_t const seen = std::min(keys, reach + spec::page_keys);
    return std::min(ceil_div(seen, spec::part_multiple), spec::most_parts(head_slices));
}

Plan plan_parts(spec::Launch const &launch, spec::BatchArguments const &batch, Bounds const &most, Grid const &tiles) {
    std::uint64_t const parts = count_parts(most.keys, batch.queries.rows, batch.keys_before, tiles.y);
    if (parts <= 1) return {tiles};
    std::uint64_t const takers = std::min(parts, spec::part_takers(tiles.x * tiles.y));
    std::uint64_t const records = (batch.tasks_end - batch.tasks_begin) * (tiles.y / batch.key_heads);
    return {{tiles.x, tiles.y * takers, 2}, parts * records * launch.carry_bytes};
}

} // namespace

std::uint64_t most_part_bytes(std::uint64_t heads, std::uint64_t key_heads, std::uint64_t depth, std::uint64_t tokens,
                              std::uint64_t keys_before) {
    if (depth == 0 || tokens * (heads / key_heads) >= spec::row_classes.back().least) return 0;
    std::uint64_t const slices = ceil_div(depth, spec::part_channels);
    std::uint64_t const parts = count_parts(spec::gpu_index_limit, tokens, keys_before, key_heads * slices);
    return parts <= 1 ? 0 : parts * tokens * heads * slices * spec::part_record_bytes();
}

void launch_attention(Stream &stream, spec::Key const &key, spec::AttentionArguments const &arguments,
                      Scratch workspace) {
    spec::BatchArguments const &batch = arguments.batch;
    Bounds const most(key, batch);
    std::uint64_t const tokens = ceil_div(batch.tasks_end, batch.heads) - batch.tasks_begin / batch.heads;
    stream.launch_planned(key, std::as_bytes(std::span(&arguments, 1)), [&](spec::Launch const &launch) {
        std::uint64_t const slices = ceil_div(batch.depth, launch.tile_columns);
        Grid grid{most.tiles(launch, tokens, most.group), batch.key_heads * slices, 1};
        if (grid.x == 0) return Plan{grid};
        if (launch.depth_span == spec::parted_segments) {
            Plan plan = plan_parts(launch, batch, most, grid);
            if (plan.carry_bytes <= workspace.bytes) plan.carry = workspace.address;
            return plan;
        }
        grid.x = capped(grid.x, grid.y, launch, stream, tokens * most.group);
        grid.spans = most.spans(launch, slices, most.keys, 1);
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
        std::uint64_t const tiles = std::max(most.tiles(launch, tokens, most.group), most.tiles(launch, slots, 1));
        Grid const grid{
            capped(tiles, batch.key_heads * slices, launch, stream, tokens * most.group), 2 * batch.key_heads * slices,
            1 + std::max(most.spans(launch, slices, most.keys, 1), most.spans(launch, slices, tokens, most.group))};
        return Plan{grid, tokens * batch.heads * launch.carry_bytes};
    });
}

} // namespace nkjit::gpu
