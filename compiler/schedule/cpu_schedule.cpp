#include "compiler/schedule/cpu_schedule.hpp"

#include "compiler/schedule/cpu_scratch.hpp"

#include <bit>

namespace nkjit {
namespace {

constexpr unsigned round_up(std::uint64_t count, unsigned multiple) {
    return static_cast<unsigned>((count + multiple - 1) / multiple * multiple);
}

/// Two multiply pipes of latency four are busy only while this many sums are in flight.
constexpr unsigned busy_sums = 8;

std::vector<RegisterTile> choose_tiles(Problem const &problem, spec::Instruction const &instruction,
                                       CpuTarget const &target) {
    unsigned const registers = target.registers().vector_registers;
    unsigned const columns = std::min<std::uint64_t>(problem.columns.most, spec::default_panel_columns);
    unsigned const most_vectors =
        std::bit_ceil(round_up(columns, instruction.shape.columns) / instruction.shape.columns);

    // Six rows by an eighth of the registers leaves room for the operands, and loads least for each multiply.
    RegisterTile bulk{6, registers / 8};
    if (bulk.vectors > most_vectors) bulk = {8, most_vectors};
    bulk.rows = std::clamp<std::uint64_t>(problem.rows.most, 1, bulk.rows);
    auto const widened = [&](RegisterTile tile) {
        // B's vectors are loaded as they are used when a tile has one row, so only its sums count.
        while (tile.vectors < most_vectors && tile.rows * tile.vectors < busy_sums &&
               registers_used({tile.rows, tile.vectors * 2}, instruction) <= registers)
            tile.vectors *= 2;
        return tile;
    };

    std::vector<RegisterTile> tiles;
    for (RegisterTile tile = widened(bulk); tile.vectors != 0; tile.vectors /= 2) tiles.push_back(tile);
    if (problem.rows.least == bulk.rows && problem.rows.most == bulk.rows) return tiles;
    for (unsigned rows = std::bit_floor(bulk.rows - 1); rows != 0; rows /= 2)
        tiles.push_back(widened({rows, bulk.vectors}));
    return tiles;
}

/// How many instructions turn a vector of `codes` into a vector of `operand`.
unsigned decode_cost(spec::Dtype const &codes, spec::Dtype const &operand, CpuTarget const &target) {
    if (codes.bits == operand.bits) return 0;
    if (!codes.is_float() || target.widens(codes)) return 1;
    return codes.exponent_bits == operand.exponent_bits ? 2 : 12;
}

/// With this many rows to a block, reading B from memory takes a small part of the time that multiplying it does.
constexpr std::uint64_t wanted_block_rows = 96;

/// Each chunk costs a pass over C, so the longer the better, as far as there is room.
unsigned most_chunk_steps(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    if (schedule.decode_b) return 96; // B is in scratch in a wider type, and maybe as codes too.
    if (!problem.layout) return 176;  // B is in scratch, which it shares with A.
    // A chunk and the next share the second-level cache: 1 MiB beside 32 vector registers, and 256 KiB beside 16.
    return target.registers().vector_registers >= 32 ? 640 : 256;
}

/// The tiles that run over a chunk share the next one's cache lines, so the fewer they are, the more each asks for.
unsigned choose_prefetches(CpuSchedule const &schedule, Problem const &problem) {
    RegisterTile const bulk = schedule.tiles.front();
    std::uint64_t row_tiles = problem.rows.most > bulk.rows ? 2 : 1;
    if (problem.rows.most == spec::any_size.most) row_tiles = 8;
    std::uint64_t const tiles = row_tiles * (spec::default_panel_columns / (bulk.vectors * schedule.lanes()));
    std::uint64_t const pass_bytes = schedule.layout().step_bytes(*problem.b) * schedule.unroll;
    return round_up(pass_bytes / tiles, cache_line_bytes) / cache_line_bytes;
}

/// Equal chunks, so that no short last one pays a whole chunk's loads and stores of the sums.
unsigned balance(unsigned most_steps, std::uint64_t depth, unsigned group) {
    if (depth == 0) return most_steps;
    std::uint64_t const steps = (depth + group - 1) / group;
    std::uint64_t const chunks = (steps + most_steps - 1) / most_steps;
    return round_up((steps + chunks - 1) / chunks, chunk_step_multiple);
}

std::string find_tile_fault(CpuSchedule const &schedule, Problem const &problem) {
    if (schedule.tiles.empty()) return "a product needs at least one register tile";
    for (RegisterTile const tile : schedule.tiles)
        if (tile.rows < 1 || tile.rows > 32 || !std::has_single_bit(tile.vectors) ||
            tile.vectors > spec::default_panel_columns / schedule.lanes())
            return "a tile has 1 to 32 rows, and a power of two of vectors that fit in a panel";
    auto const out_of_order = [](RegisterTile first, RegisterTile second) {
        return first.rows != second.rows ? first.rows < second.rows : first.vectors <= second.vectors;
    };
    if (std::ranges::adjacent_find(schedule.tiles, out_of_order) != schedule.tiles.end())
        return "tiles go tallest first, then widest";
    unsigned const tallest = schedule.tiles.front().rows;
    if (schedule.tiles.back().rows != 1 && problem.rows != spec::SizeClass{tallest, tallest})
        return "the last tile must have 1 row, to finish any number of rows";
    if (schedule.block_rows < tallest || schedule.block_rows % tallest != 0)
        return "block_rows must be a multiple of the first tile's rows";
    return "";
}

} // namespace

unsigned registers_used(RegisterTile tile, spec::Instruction const &instruction) {
    unsigned const b_vectors = tile.rows == 1 ? 1 : tile.vectors;
    return tile.rows * tile.vectors + b_vectors + 1 + (instruction.accumulates ? 0 : 1);
}

std::optional<CpuSchedule> choose_schedule(Problem const &problem, CpuTarget const &target) {
    auto const selection = spec::select(target.capability(), *problem.a, *problem.b, *problem.sum,
                                        problem.layout ? problem.layout->group : 0);
    if (!selection) return std::nullopt;
    CpuSchedule schedule;
    schedule.selection = *selection;
    if (problem.kind == Problem::Kind::pack) {
        schedule.chunk_steps = 64; // Its rows and its panel fit in the first-level cache together.
        return schedule;
    }

    schedule.tiles = choose_tiles(problem, schedule.instruction(), target);
    RegisterTile const bulk = schedule.tiles.front();
    bool const has_many_tiles = problem.rows.most > bulk.rows;
    // An instruction or two of decoding hide behind a tile's multiplies, and cost less than a trip through scratch.
    schedule.decode_b = has_many_tiles && decode_cost(*problem.b, selection->b_operand(), target) > 2;
    schedule.chunk_steps = balance(most_chunk_steps(schedule, problem, target), problem.depth, schedule.group());
    // A small tile's step is short enough for the loop's own instructions to fill the decoder.
    schedule.unroll = has_many_tiles && bulk.rows * bulk.vectors < 16 ? 4 : 1;
    if (problem.layout) schedule.prefetches = choose_prefetches(schedule, problem);

    schedule.block_rows = round_up(std::clamp<std::uint64_t>(problem.rows.most, 1, wanted_block_rows), bulk.rows);
    while (schedule.block_rows > CpuScratch(schedule, problem, target).least_slots() && schedule.block_rows > bulk.rows)
        schedule.block_rows -= bulk.rows;
    return schedule;
}

std::string find_fault(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    if (!target.capability().has(schedule.instruction().needs))
        return std::string(target.capability().name) + " does not have " + std::string(schedule.instruction().name);
    if (problem.layout && problem.layout->group != schedule.group())
        return std::string(schedule.instruction().name) + " reads packs of group " + std::to_string(schedule.group());
    if (schedule.chunk_steps == 0 || schedule.chunk_steps % chunk_step_multiple != 0 || schedule.chunk_steps > 4096)
        return "chunk_steps must be a multiple of " + std::to_string(chunk_step_multiple) + ", up to 4096";
    if (schedule.prefetches > 16) return "prefetches must be at most 16";
    if (!std::has_single_bit(schedule.unroll) || schedule.unroll > 16) return "unroll must be 1, 2, 4, 8 or 16";
    if (problem.kind == Problem::Kind::product)
        if (std::string fault = find_tile_fault(schedule, problem); !fault.empty()) return fault;
    if (CpuScratch(schedule, problem, target).least_slots() < std::max(schedule.block_rows, 1U))
        return "its buffers do not fit in the scratch of a call; lower chunk_steps or block_rows";
    return "";
}

} // namespace nkjit
