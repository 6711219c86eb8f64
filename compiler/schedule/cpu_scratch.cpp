#include "compiler/schedule/cpu_scratch.hpp"

#include "ir/spec/launch.hpp"

namespace nkjit {
namespace {

std::int64_t cache_lines(std::uint64_t bytes) {
    return static_cast<std::int64_t>((bytes + cache_line_bytes - 1) / cache_line_bytes);
}

/// Rows an odd number of cache lines apart fall in different cache sets.
std::int64_t pitch(std::uint64_t row_bytes) { return (cache_lines(row_bytes) | 1) * cache_line_bytes; }

} // namespace

CpuScratch::CpuScratch(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target)
    : a_pitch(pitch(schedule.selection.a_operand().bytes(schedule.chunk_depth()))),
      b_pitch(pitch(problem.b->bytes(schedule.chunk_depth()))),
      transposed_rows(target.registers().vector_bits / (problem.b->bits * schedule.group())),
      parks_in_c(problem.result->bits == problem.sum->bits) {
    auto const take = [&](bool needed, std::uint64_t bytes) {
        std::int64_t const offset = a_slots;
        if (needed) a_slots += cache_lines(bytes) * cache_line_bytes;
        return offset;
    };
    bool const is_product = problem.kind == Problem::Kind::product;
    bool const interleaves = !is_product || !problem.layout;
    std::uint64_t const tile_bytes = is_product ? schedule.tiles.front().rows * tile_pitch : 0;
    spec::PackLayout const layout = schedule.layout();

    zeros = take(true, tile_pitch);
    fields = take(interleaves, 2 * tile_pitch);
    edge_sums = take(true, tile_bytes);
    edge_results = take(problem.has_epilogue, tile_bytes);
    b_rows = take(interleaves, transposed_rows * b_pitch);
    b_chunk = take(interleaves, schedule.chunk_steps * layout.step_bytes(*problem.b));
    b_decoded = take(schedule.decode_b, schedule.chunk_steps * layout.step_bytes(schedule.selection.b_operand()));
    parked = take(!parks_in_c, schedule.block_rows * problem.sum->bytes(parked_columns));
}

std::int64_t CpuScratch::least_slots() const {
    return (static_cast<std::int64_t>(spec::least_scratch_bytes) - a_slots) / a_pitch;
}

} // namespace nkjit
