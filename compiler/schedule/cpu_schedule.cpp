#include "compiler/schedule/cpu_schedule.hpp"

#include "compiler/schedule/cpu_scratch.hpp"
#include "ir/spec/ranking.hpp"

#include <bit>

namespace nkjit {
namespace {

constexpr unsigned round_up(std::uint64_t count, unsigned multiple) {
    return static_cast<unsigned>((count + multiple - 1) / multiple * multiple);
}

/// Two multiply pipes of latency four are busy only while this many sums are in flight.
constexpr unsigned busy_sums = 8;

/// Six rows by an eighth of the registers leaves room for the operands, and loads least for each multiply.
constexpr unsigned full_tile_rows = 6;

/// Such cores have larger caches too, and their tiles read faster.
bool is_wide(CpuTarget const &target) { return target.registers().vector_registers >= 32; }

bool is_vsx(spec::Selection const &selection) { return selection.instruction->needs == spec::feature::power9_vector; }

/// Whether a tile leaves room for the tables, masks and temporaries that unpack B.
bool can_unpack(RegisterTile tile, spec::Selection const &selection, CpuTarget const &target) {
    unsigned unpacking = selection.b->bits == 8 && !goes_through_f16(selection, target) ? 8 : 3;
    if (selection.mixed_group) unpacking = std::max(unpacking, 5U);
    return !selection.unpacks() || registers_used(tile, selection) + unpacking <= target.registers().vector_registers;
}

std::vector<RegisterTile> choose_tiles(Problem const &problem, spec::Selection const &selection,
                                       CpuTarget const &target) {
    spec::Instruction const &instruction = *selection.instruction;
    unsigned const registers = target.registers().vector_registers;
    unsigned const columns = std::min<std::uint64_t>(problem.columns.most, spec::default_panel_columns);
    unsigned const most_vectors = std::bit_ceil(round_up(columns, instruction.tile_lanes()) / instruction.tile_lanes());

    RegisterTile bulk{full_tile_rows, registers / 8};
    if (bulk.vectors > most_vectors) bulk = {8, most_vectors};
    unsigned const for_engine = target.capability().has(spec::feature::simd128) ? 1 : 0; // V8 keeps one to itself.
    while (registers_used(bulk, selection) + for_engine > registers) --bulk.rows;
    // VSX's float instructions reach 32 more registers, and a wider tile needs fewer of its costly broadcasts.
    if (is_vsx(selection) && selection.b->is_float() && !selection.unpacks() && !selection.is_compensated() &&
        problem.rows.most > bulk.rows && most_vectors >= 8)
        bulk = {4, 8};
    // A short block does not pay for its totals' trip to memory, so it takes half the rows if they keep the pipes busy.
    if (selection.block() && selection.block() / instruction.shape.depth <= 8 &&
        bulk.rows / 2 * bulk.vectors >= busy_sums)
        bulk.rows /= 2;
    bulk.rows = std::clamp<std::uint64_t>(problem.rows.most, 1, bulk.rows);
    unsigned const enough_sums = selection.mixed_group ? busy_sums / 2 : busy_sums; // Decoding fills the gaps.
    auto const widened = [&](RegisterTile tile) {
        // B's vectors are loaded as they are used when a tile has one row, so only its sums count.
        while (tile.vectors < most_vectors && tile.rows * tile.vectors < enough_sums) {
            RegisterTile const wider{tile.rows, tile.vectors * 2};
            bool const is_alone = problem.rows.most <= bulk.rows;
            if (registers_used(wider, selection) > registers || (is_alone && !can_unpack(wider, selection, target)))
                break;
            tile = wider;
        }
        return tile;
    };

    std::vector<RegisterTile> tiles;
    for (RegisterTile tile = widened(bulk); tile.vectors != 0; tile.vectors /= 2) tiles.push_back(tile);
    if (problem.rows.least == bulk.rows && problem.rows.most == bulk.rows) return tiles;
    for (unsigned rows = std::bit_floor(bulk.rows - 1); rows != 0; rows /= 2)
        tiles.push_back(widened({rows, bulk.vectors}));
    return tiles;
}

/// Whether decoding B takes more than an instruction or two, which would hide behind a tile's multiplies.
bool is_costly_to_decode(spec::Selection const &selection, CpuTarget const &target) {
    spec::Dtype const &codes = *selection.b;
    if (selection.mixed_group) return true;
    // On these, any vector instruction takes a turn from the multiplies.
    if (selection.instruction->is_scalable()) return codes != selection.b_operand() || selection.instruction->widens;
    if (selection.instruction->in_halves()) return true;
    if (codes.is_narrow()) {
        std::size_t const entries = std::size_t{1} << std::min(codes.code_bits(), 8U);
        ByteLookup const *lookup = target.byte_lookup(selection.instruction->vector_bits(), entries);
        bool const is_one_look_up = selection.parts() == 1 && !codes.block && lookup && lookup->entries >= entries;
        return selection.unpacks() && (!is_one_look_up || selection.instruction->by_lane);
    }
    // These have no port to spare for a conversion.
    if (selection.instruction->by_lane ||
        (selection.instruction->needs & (spec::feature::power9_vector | spec::feature::lasx)))
        return codes != selection.b_operand();
    return codes.is_float() && !target.widens(codes) && codes.exponent_bits != selection.b_operand().exponent_bits;
}

/// With this many rows to a block, reading B from memory takes a small part of the time that multiplying it does.
constexpr std::uint64_t wanted_block_rows = 96;

/// Each chunk costs a pass over C, so the longer the better, as far as there is room.
unsigned most_chunk_steps(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    unsigned const tile_rows = schedule.tiles.front().rows;
    bool const has_few_rows = problem.rows.most < wanted_block_rows;
    if (schedule.decode_b) {
        auto const step_bytes = [&](bool decoded) { return ChunkForm(schedule.selection, target, decoded).step_bytes; };
        // A wide tile of few rows outruns the second-level cache, so the first must hold both the codes and their
        // values.
        if (is_wide(target) && (has_few_rows || tile_rows < full_tile_rows))
            return (48 << 10) / (step_bytes(false) + step_bytes(true));
        return ((problem.layout ? 48 : 32) << 10) / step_bytes(true); // With no pack, its codes are in scratch too.
    }
    if (schedule.selection.is_compensated())
        return problem.layout ? 128 : 64; // Its steps are long, and its sums need room.
    if (!problem.layout) return 176;      // B is in scratch, which it shares with A.
    // A chunk and the next share the second-level cache: 1 MiB beside 32 vector registers, and 256 KiB beside 16.
    if (!is_wide(target)) return 256;
    // Few rows pass over C quickly, and would catch up with the prefetches of a long chunk.
    return has_few_rows && problem.rows.most > tile_rows ? 128 : 640;
}

constexpr unsigned most_prefetches = 32;

/// The tiles that run over a chunk share the next one's cache lines, so the fewer they are, the more each asks for.
unsigned choose_prefetches(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    RegisterTile const bulk = schedule.tiles.front();
    std::uint64_t row_tiles = is_wide(target) ? std::max<std::uint64_t>(problem.rows.least / bulk.rows, 1) : 2;
    if (problem.rows.most <= bulk.rows) row_tiles = 1;
    if (problem.rows.most == spec::any_size.most) row_tiles = 8;
    std::uint64_t const tiles =
        row_tiles * (spec::default_panel_columns / (bulk.vectors * schedule.instruction().tile_lanes()));
    std::uint64_t const pass_bytes = ChunkForm(schedule.selection, target, false).stream_bytes() * schedule.unroll;
    return std::min(round_up(pass_bytes / tiles, cache_line_bytes) / cache_line_bytes, most_prefetches);
}

/// Equal chunks, so that no short last one pays a whole chunk's loads and stores of the sums.
unsigned balance(unsigned most_steps, std::uint64_t depth, CpuSchedule const &schedule) {
    unsigned const multiple = schedule.step_multiple();
    most_steps = std::max(most_steps / multiple, 1U) * multiple;
    if (depth == 0) return most_steps;
    std::uint64_t const steps = (depth + schedule.group() - 1) / schedule.group();
    std::uint64_t const chunks = (steps + most_steps - 1) / most_steps;
    return round_up((steps + chunks - 1) / chunks, multiple);
}

bool can_stream(Problem const &problem) {
    return problem.layout && !problem.banded && problem.rows.least == problem.rows.most && problem.rows.least != 0;
}

/// With more rows, the sums' trips to memory cost more than the streams gain.
constexpr std::uint64_t most_streamed_rows = 2;

/// Memory is fastest when each of several streams gives a few cache lines in turn. Each costs a copy of the tile.
void choose_streams(CpuSchedule &schedule, Problem const &problem, CpuTarget const &target) {
    constexpr std::int64_t turn_bytes = std::int64_t{4} * cache_line_bytes;
    spec::Selection const &selection = schedule.selection;
    RegisterTile tile{static_cast<unsigned>(problem.rows.most), 4};
    while (tile.vectors > 1 && (registers_used(tile, selection) > target.registers().vector_registers ||
                                !can_unpack(tile, selection, target)))
        tile.vectors /= 2;
    ChunkForm const form(selection, target, /*decoded=*/false);
    std::int64_t const columns = std::int64_t{tile.vectors} * schedule.lanes();

    schedule.streams = is_wide(target) ? 2 : 4;
    schedule.tiles = {tile};
    schedule.block_rows = tile.rows;
    schedule.chunk_steps = balance(256, problem.depth, schedule);
    schedule.unroll = std::clamp<std::int64_t>(turn_bytes / (columns * form.column_bytes), 2, 4);
    // A short block is straight code.
    if (form.block_steps != 0 && form.block_steps <= 4) schedule.unroll = form.block_steps;
    // The hardware prefetches well enough, unless arithmetic leaves too few loads in flight to drive it.
    if (selection.unpacks() || selection.is_compensated() || is_wide(target))
        schedule.prefetches =
            round_up(form.stream_bytes() * schedule.unroll * columns / spec::default_panel_columns, cache_line_bytes) /
            cache_line_bytes;
}

void choose_unroll(CpuSchedule &schedule, bool has_many_tiles) {
    spec::Selection const &selection = schedule.selection;
    RegisterTile const bulk = schedule.tiles.front();
    bool const is_scalable = schedule.instruction().is_scalable();
    // A small tile's step is short enough for the loop's own instructions to fill the decoder.
    if (has_many_tiles && bulk.rows * bulk.vectors < 16)
        schedule.unroll = std::max((selection.block() ? 8 : 4) / selection.parts(), 1U);
    // Scalable loads reach only a little way from their addresses, each of which costs an addition for every pass.
    if (has_many_tiles && is_scalable && !schedule.instruction().widens)
        schedule.unroll = std::max(4 / selection.parts(), 1U);
    // NEON's cores multiply almost as fast as they decode, so even a large tile's loop has to be short beside it.
    if (has_many_tiles && schedule.instruction().by_lane && !selection.block())
        schedule.unroll = std::max(4 / (selection.parts() * schedule.instruction().issues), 1U);
    // POWER counts and adds addresses on the ports that multiply. With more steps of a wide tile, LLVM would spill.
    if (has_many_tiles && is_vsx(selection) && !selection.block())
        schedule.unroll = bulk.vectors > 4 ? 2 : std::max(4 / selection.parts(), 1U);
    // A compensated sum is still needed after the next is made, so two steps swap registers where one would copy.
    if (selection.is_compensated()) schedule.unroll = 2;
    if (selection.block()) schedule.unroll = std::min(schedule.unroll, selection.run_steps());
    // A tile that decodes for itself should decode each scale once.
    if (selection.mixed_group && selection.b->block && !schedule.decode_b && !has_many_tiles)
        schedule.unroll = std::min(selection.b->block / selection.group(), 4U);
}

/// Gives up rows until the block fits in the scratch of a call.
void choose_block_rows(CpuSchedule &schedule, Problem const &problem, CpuTarget const &target) {
    unsigned const tile_rows = schedule.tiles.front().rows;
    schedule.block_rows = round_up(std::clamp<std::uint64_t>(problem.rows.most, 1, wanted_block_rows), tile_rows);
    while (schedule.block_rows > CpuScratch(schedule, problem, target).least_slots() && schedule.block_rows > tile_rows)
        schedule.block_rows -= tile_rows;
}

/// A matrix unit takes as long for one row as for many, and must wait for B to be decoded into memory.
bool is_faster_on_vectors(Problem const &problem, spec::Selection const &matrix) {
    return problem.kind == Problem::Kind::product && problem.rows.most <= (matrix.unpacks() ? 5 : most_streamed_rows);
}

void choose_matrix_tile(CpuSchedule &schedule, Problem const &problem, CpuTarget const &target) {
    // A tile's rows of A then stay in the first-level cache, while B passes through it.
    constexpr unsigned most_steps = 256;
    schedule.tiles = {{static_cast<unsigned>(std::clamp<std::uint64_t>(problem.rows.most, 1, matrix_rows)),
                       spec::default_panel_columns / schedule.lanes()}};
    schedule.decode_b = needs_decoding(schedule.selection);
    // Scratch also holds B where it is decoded or not packed.
    auto const step_bytes =
        static_cast<unsigned>((schedule.decode_b ? ChunkForm(schedule.selection, target, true).stream_bytes() : 0) +
                              (problem.layout ? 0 : ChunkForm(schedule.selection, target, false).stream_bytes()));
    schedule.chunk_steps = balance(step_bytes ? (40 << 10) / step_bytes : most_steps, problem.depth, schedule);
    choose_block_rows(schedule, problem, target);
    while (schedule.block_rows > CpuScratch(schedule, problem, target).least_slots() && schedule.block_rows > 1)
        schedule.tiles.front().rows = schedule.block_rows /= 2;
}

std::string find_matrix_fault(CpuSchedule const &schedule) {
    if (schedule.tiles.size() != 1 || schedule.streams != 1 ||
        schedule.tiles.front().vectors * schedule.lanes() != spec::default_panel_columns)
        return "a matrix unit has one stream, and one tile as wide as a panel";
    if (schedule.decode_b != needs_decoding(schedule.selection))
        return "a matrix unit needs decode_b = true just where B's codes are not its operands";
    return "";
}

std::string find_stream_fault(CpuSchedule const &schedule, Problem const &problem) {
    if (schedule.streams < 1 || schedule.streams > 8) return "streams must be 1 to 8";
    if (schedule.streams == 1) return "";
    if (problem.kind != Problem::Kind::product || !can_stream(problem))
        return "several streams need a product of a fixed number of rows by a pack, with no band";
    if (schedule.tiles.size() != 1 || schedule.tiles.front().rows != problem.rows.most || schedule.decode_b)
        return "several streams need one tile of all the rows, and decode_b = false";
    return "";
}

std::string find_tile_fault(CpuSchedule const &schedule, Problem const &problem) {
    if (schedule.tiles.empty()) return "a product needs at least one register tile";
    for (RegisterTile const tile : schedule.tiles)
        if (tile.rows < 1 || tile.rows > 32 || !std::has_single_bit(tile.vectors) ||
            tile.vectors > spec::default_panel_columns / schedule.instruction().tile_lanes())
            return "a tile has 1 to 32 rows, and a power of two of vectors that fit in a panel";
    auto const out_of_order = [](RegisterTile first, RegisterTile second) {
        return first.rows != second.rows ? first.rows < second.rows : first.vectors <= second.vectors;
    };
    if (std::ranges::adjacent_find(schedule.tiles, out_of_order) != schedule.tiles.end())
        return "tiles go tallest first, then widest";
    unsigned const tallest = schedule.tiles.front().rows;
    if (schedule.instruction().is_matrix()) {
        if (std::string fault = find_matrix_fault(schedule); !fault.empty()) return fault;
    } else if (schedule.tiles.back().rows != 1 && problem.rows != spec::SizeClass{tallest, tallest})
        return "the last tile must have 1 row, to finish any number of rows";
    if (schedule.block_rows < tallest || schedule.block_rows % tallest != 0)
        return "block_rows must be a multiple of the first tile's rows";
    return "";
}

} // namespace

bool needs_decoding(spec::Selection const &selection) {
    return selection.unpacks() || selection.b_operand().bits > std::max(selection.b->bits, 8U);
}

std::optional<spec::Selection> equal_on_vectors(spec::Selection const &selection, CpuTarget const &target) {
    std::optional<spec::Selection> best;
    if (selection.instruction->sum->is_float()) return best;
    for (spec::Instruction const &instruction : spec::instructions) {
        if (instruction.unit != spec::Unit::lane_dot || !target.capability().has(instruction.needs) ||
            instruction.sum->is_float() || instruction.vector_bits() != selection.instruction->vector_bits())
            continue;
        if (best && best->instruction->products_per_issue() >= instruction.products_per_issue()) continue;
        auto const other = spec::fit(instruction, *selection.a, *selection.b, *selection.sum);
        if (!other || other->group() != selection.group()) continue;
        // Whole numbers are rounded where each run ends.
        if (!selection.takes_wholes() || (other->run_steps() == selection.run_steps() && !instruction.partial))
            best = other;
    }
    return best;
}

unsigned registers_used(RegisterTile tile, spec::Selection const &selection) {
    spec::Instruction const &instruction = *selection.instruction;
    if (instruction.is_matrix()) return 0;
    unsigned const for_each_sum = selection.is_compensated() ? 2 : 1;
    unsigned const b_vectors = tile.rows == 1 ? 1 : tile.vectors;
    unsigned temporaries = instruction.accumulates && !instruction.in_halves() ? 0 : 1;
    if (instruction.partial && instruction.counts_bits()) temporaries = 2; // One is the table of counts.
    if (selection.is_compensated()) temporaries = 4;
    return tile.rows * tile.vectors * for_each_sum + b_vectors + 1 + temporaries;
}

bool holds_totals(RegisterTile tile, spec::Selection const &selection, CpuTarget const &target) {
    return registers_used(tile, selection) + tile.rows * tile.vectors <= target.registers().vector_registers;
}

std::optional<CpuSchedule> choose_schedule(Problem const &problem, CpuTarget const &target) {
    auto selection = spec::select(target.capability(), *problem.a, *problem.b, *problem.sum,
                                  problem.layout ? problem.layout->group : 0);
    if (!selection) return std::nullopt;
    if (selection->instruction->is_matrix() && is_faster_on_vectors(problem, *selection))
        selection = equal_on_vectors(*selection, target).value_or(*selection);
    CpuSchedule schedule;
    selection->is_plain = problem.is_plain;
    schedule.selection = *selection;
    if (problem.kind == Problem::Kind::pack) {
        schedule.chunk_steps = schedule.interleaved_steps();
        return schedule;
    }
    if (selection->instruction->is_matrix()) {
        choose_matrix_tile(schedule, problem, target);
        return schedule;
    }
    // Wider rows by narrow codes are bound by decoding, and several copies of it would overflow the cache of
    // instructions.
    if (can_stream(problem) && problem.rows.most <= most_streamed_rows &&
        !(selection->mixed_group && selection->b->is_narrow()) && problem.columns.most >= spec::default_panel_columns) {
        choose_streams(schedule, problem, target);
        return schedule;
    }

    schedule.tiles = choose_tiles(problem, *selection, target);
    RegisterTile const bulk = schedule.tiles.front();
    bool const has_many_tiles = problem.rows.most > bulk.rows;
    // Two tiles would wait for memory while B is decoded for them, so each decodes it if that is cheap.
    bool const shares_decoding =
        has_many_tiles && (problem.rows.most > std::uint64_t{2} * bulk.rows || !is_wide(target));
    bool const is_scalable = schedule.instruction().is_scalable();
    bool const fills_only_decoded = is_scalable && (selection->mixed_group || decodes_by_table(*selection->b, target));
    schedule.decode_b = (shares_decoding || fills_only_decoded || !can_unpack(bulk, *selection, target)) &&
                        is_costly_to_decode(*selection, target);
    schedule.chunk_steps = balance(most_chunk_steps(schedule, problem, target), problem.depth, schedule);
    choose_unroll(schedule, has_many_tiles);
    if (problem.layout) schedule.prefetches = choose_prefetches(schedule, problem, target);

    choose_block_rows(schedule, problem, target);
    return schedule;
}

std::string find_fault(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    if (!target.capability().has(schedule.instruction().needs))
        return std::string(target.capability().name) + " does not have " + std::string(schedule.instruction().name);
    if (problem.layout && problem.layout->group != schedule.group())
        return std::string(schedule.instruction().name) + " reads packs of group " + std::to_string(schedule.group());
    if (schedule.chunk_steps == 0 || schedule.chunk_steps % schedule.step_multiple() != 0 ||
        schedule.chunk_steps > 4096)
        return "chunk_steps must be a multiple of " + std::to_string(schedule.step_multiple()) + ", up to 4096";
    if (schedule.prefetches > most_prefetches) return "prefetches must be at most " + std::to_string(most_prefetches);
    if (!std::has_single_bit(schedule.unroll) || schedule.unroll > 16) return "unroll must be 1, 2, 4, 8 or 16";
    if (std::string fault = find_stream_fault(schedule, problem); !fault.empty()) return fault;
    if (problem.kind == Problem::Kind::product)
        if (std::string fault = find_tile_fault(schedule, problem); !fault.empty()) return fault;
    if (CpuScratch(schedule, problem, target).least_slots() < std::max(schedule.block_rows, 1U))
        return "its buffers do not fit in the scratch of a call; lower chunk_steps or block_rows";
    return "";
}

} // namespace nkjit
