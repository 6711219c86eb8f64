#include "compiler/schedule/cpu_scratch.hpp"

#include "ir/spec/launch.hpp"

#include <utility>

namespace nkjit {
namespace {

constexpr std::int64_t panel_columns = spec::default_panel_columns;

std::int64_t cache_lines(std::int64_t bytes) { return (bytes + cache_line_bytes - 1) / cache_line_bytes; }

/// Rows an odd number of cache lines apart fall in different cache sets.
std::int64_t pitch(std::int64_t row_bytes) { return (cache_lines(row_bytes) | 1) * cache_line_bytes; }

} // namespace

CpuScratch::CpuScratch(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target)
    : a_pitch(pitch(RowForm(schedule.selection, target, schedule.chunk_steps).bytes)),
      transposed_rows(target.registers().vector_bits / (problem.b->bits * schedule.group())),
      total_bytes(static_cast<std::int64_t>(problem.sum->bytes(schedule.selection.is_compensated() ? 2 : 1))),
      parks_in_c(static_cast<std::int64_t>(problem.result->bytes()) == total_bytes && schedule.streams == 1 &&
                 !problem.searches) {
    auto const take = [&](bool needed, std::int64_t bytes) {
        std::int64_t const offset = end_;
        if (needed) end_ += cache_lines(bytes) * cache_line_bytes;
        return offset;
    };
    ChunkForm const codes(schedule.selection, target, /*decoded=*/false);
    auto const take_interleaving = [&](bool needed, unsigned steps) {
        std::int64_t const row_pitch = pitch(steps * codes.column_bytes);
        return Interleaving{steps, take(needed, transposed_rows * row_pitch), row_pitch,
                            take(needed, steps * codes.stream_bytes())};
    };
    auto const take_arrays = [&](SideNeeds needs, std::int64_t count) {
        std::int64_t const array_bytes =
            (count + panel_columns - 1) / panel_columns * panel_columns * needs.value_bytes;
        return SideArrays{take(true, needs.values * array_bytes), array_bytes};
    };
    bool const is_product = problem.kind == Problem::Kind::product;
    bool const interleaves = !is_product || !problem.layout;
    bool const sums_columns = interleaves && problem.column_needs.squares;
    // A matrix unit's tile is too tall to leave room for the widest numbers.
    if (schedule.instruction().is_matrix())
        edge_pitch = panel_columns * std::max(total_bytes, static_cast<std::int64_t>(problem.result->bytes()));
    std::int64_t const tile_bytes = is_product ? schedule.tiles.front().rows * edge_pitch : 0;
    if (sums_columns) span_columns = 16 * panel_columns;
    if (!parks_in_c) span_columns = std::max(schedule.streams, 2U) * panel_columns;
    std::int64_t block_rows = schedule.block_rows;
    if (problem.rows.most > schedule.block_rows) block_rows = std::max(block_rows, most_block_rows);

    zeros = take(true, tile_pitch);
    totals = take(interleaves || problem.row_needs.squares, 3 * tile_pitch);
    row_values = take_arrays(problem.row_needs, block_rows);
    std::int64_t const idle_between_blocks = end_;
    edge_sums = take(true, tile_bytes);
    edge_results = take(problem.has_epilogue || !parks_in_c, tile_bytes);
    b = take_interleaving(interleaves, schedule.chunk_steps);
    b_decoded =
        take(schedule.decode_b, schedule.chunk_steps * ChunkForm(schedule.selection, target, true).stream_bytes());
    runs = take(schedule.streams > 1 && schedule.selection.run_steps() != 0 && !problem.b->block,
                schedule.block_rows * span_columns * total_bytes);
    column_squares = take(sums_columns, span_columns * total_bytes);
    column_values = take_arrays(problem.column_needs, panel_columns);
    parked = take(!parks_in_c, schedule.block_rows * span_columns * total_bytes);
    a_slots = std::exchange(end_, idle_between_blocks);
    a_squares = take_interleaving(problem.row_needs.squares, schedule.interleaved_steps());
}

std::int64_t CpuScratch::least_slots() const {
    constexpr auto bytes = static_cast<std::int64_t>(spec::least_scratch_bytes);
    return end_ > bytes ? 0 : (bytes - a_slots) / a_pitch;
}

} // namespace nkjit
