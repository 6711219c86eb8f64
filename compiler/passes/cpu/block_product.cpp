// The loops of a product. From the outside: a block of A's rows, a block of their depth, a panel of B, a chunk of its
// depth, and the register tiles. A cell is one lane summed in ascending depth, and its raw sum is parked between
// chunks, so no blocking changes a bit of it.
#include "compiler/passes/cpu/block_search.hpp"
#include "compiler/passes/cpu/staged_rows.hpp"

namespace nkjit::cpu {
namespace {

/// How far ahead of its loads a chunk's only tile prefetches. The hardware prefetcher does the rest, unless decoding
/// leaves too few loads in flight to drive it.
constexpr std::int64_t lone_tile_lead(spec::Dtype const &b) { return b.is_narrow() ? 8192 : 1024; }

/// How a call shares out its scratch.
struct Room {
    Int block_rows;
    Int slots_offset;
    Int span_columns;   // 0 for all.
    Int parked_columns; // For each row, if its sums wait in scratch. A power of two.
};

/// The part of A that is staged in scratch, and the columns that it is multiplied by while it is there.
struct Block {
    StagedRows a;
    Interval columns;
    Int has_far_scales;
};

/// One chunk of one panel of B, ready for the register tiles.
struct PanelChunk {
    Chunk chunk;
    Interval columns;
    Int panel_begin;
    Address address;
    Address next;            // The chunk that follows, to prefetch.
    mlir::Value column_sums; // Null unless A is biased.
};

struct Tile {
    Int index; // Into the schedule's tiles.
    Interval rows;
    Interval columns;
};

class ProductBlocking : Blocking {
  public:
    using Blocking::Blocking;

    void emit() {
        if (is_biased()) emitter.clear(buffer(scratch.zeros), emitter.constant(CpuScratch::tile_pitch));
        Int const slots = (scratch_bytes() - room_.slots_offset) / scratch.a_pitch, block_rows = room_.block_rows;
        Int const block_chunks = is_constant(chunks_, 1) ? chunks_ : slots / block_rows;
        emitter.loop("block_row", rows_.begin, rows_.end, block_rows, [&](Int row) {
            Interval const rows{row, min(row + block_rows, rows_.end)};
            epilogue_.prepare_rows(a_, rows);
            search_.begin(rows);
            for_each_span(band_.visible_columns(rows, columns_), [&](Interval const &span, Int is_first_span) {
                emitter.loop("block_chunk", emitter.constant(0), chunks_, block_chunks, [&](Int first) {
                    StagedRows const staged(*this, buffer(0) + room_.slots_offset, rows,
                                            {first, min(first + block_chunks, chunks_)});
                    emitter.when(is_first_span | (block_chunks < chunks_), [&] { staged.stage(a_); });
                    multiply_block({staged, span, staged.has_far_scales()});
                });
            });
            search_.end(rows);
        });
    }

  private:
    static bool is_constant(Int value, std::int64_t wanted) {
        return mlir::getConstantIntValue(value.value()) == wanted;
    }
    bool is_biased() const { return schedule.selection.a_bias != 0; }
    std::int64_t tallest() const { return schedule.tiles.front().rows; }
    std::int64_t width(RegisterTile tile) const {
        return std::int64_t{tile.vectors} * schedule.instruction().tile_lanes();
    }

    /// A block has as many rows as fit at full depth, but no fewer than the schedule's, and all blocks are about equal.
    /// Parked sums then need room for one panel only. Otherwise A is staged again for each span, which a workspace
    /// therefore widens.
    Room share_scratch() {
        Int const span = emitter.constant(scratch.span_columns), rows = max(rows_.size(), 1);
        Room room{rows, emitter.constant(scratch.a_slots), span, span};
        if (problem.rows.most <= schedule.block_rows) return room;

        std::int64_t const parked_row_bytes = scratch.parks_in_c ? 0 : panel_columns * scratch.total_bytes;
        Int const fitting = (scratch_bytes() - scratch.parked) / (chunks_ * scratch.a_pitch + parked_row_bytes);
        Int const tall = min(fitting, CpuScratch::most_block_rows) / tallest() * tallest();
        room.block_rows =
            ceil_div(ceil_div(rows, ceil_div(rows, max(tall, schedule.block_rows))), tallest()) * tallest();
        if (scratch.parks_in_c) return room;

        constexpr auto widening = std::int64_t{4}, roomy = widening * std::int64_t{spec::least_scratch_bytes};
        if (problem.layout) room.span_columns = nkjit::select(scratch_bytes() >= roomy, span * widening, span);
        room.parked_columns = nkjit::select(tall >= room.block_rows, span.like(panel_columns), room.span_columns);
        room.slots_offset = room.block_rows * room.parked_columns * scratch.total_bytes + scratch.parked;
        return room;
    }

    /// All the columns at once, unless scratch must keep something for each.
    void for_each_span(Interval const &columns, llvm::function_ref<void(Interval const &, Int)> body) {
        if (scratch.span_columns == 0) {
            body(columns, emitter.flag(true));
            return;
        }
        Int const first = round_down(columns.begin, room_.span_columns);
        emitter.loop("span", first, columns.end, room_.span_columns, [&](Int begin) {
            body(columns.within({begin, begin + room_.span_columns}), equal(begin, first));
        });
    }

    void multiply_block(Block const &block) {
        Int const first = round_down(block.columns.begin, panel_columns);
        emitter.loop("panel", first, block.columns.end, emitter.constant(panel_columns), [&](Int panel_begin) {
            Int const allowed = search_.allowed_in(panel_begin);
            emitter.when(~equal(allowed, 0), [&] { multiply_panel(block, panel_begin, allowed); });
        });
    }

    void multiply_panel(Block const &block, Int panel_begin, Int allowed) {
        emitter.loop("chunk", block.a.chunks.begin, block.a.chunks.end, emitter.constant(1),
                     [&](Int index) { multiply_chunk(block, prepare_b(block, panel_begin, index)); });
        if (!problem.searches) return;
        emitter.when(equal(block.a.chunks.end, chunks_), [&] {
            search_.sift(block.a.rows, panel_begin, allowed, parked_in_scratch(block, block.a.rows.begin, panel_begin));
        });
    }

    /// Points `b` at its place in the pack, and gives its panel.
    Address find_in_pack(Block const &block, Int index, PanelChunk &b) {
        Address const panel = b_.address + b.panel_begin / panel_columns * b_.stride;
        b.address = chunk_in_panel(panel, index);
        b.next = select(index + 1 < block.a.chunks.end, chunk_in_panel(panel, index + 1),
                        chunk_in_panel(panel + b_.stride, block.a.chunks.begin));
        // The pack's sums cover the whole depth, so only the first chunk takes them out.
        Address const sums = panel + field_offset(tile::Reduction::sum, schedule.layout(), *problem.b);
        if (is_biased()) b.column_sums = select(equal(b.chunk.index, 0), sums, buffer(scratch.zeros));
        return panel;
    }

    /// Makes `b` from a plain matrix, and gives the totals of its columns' squares.
    Address pack_on_the_fly(PanelChunk &b) {
        Int const all = emitter.constant(panel_columns);
        interleave(b_, b.panel_begin, all, b.chunk, scratch.b, b.address);
        if (is_biased()) {
            b.column_sums = totals_of(tile::Reduction::sum);
            reduce(tile::Reduction::sum, b.address, all, b.chunk.steps, emitter.flag(true),
                   emitter.address(b.column_sums));
        }
        if (!problem.column_needs.squares) return buffer(scratch.zeros);
        Address const squares =
            buffer(scratch.column_squares) + b.panel_begin % scratch.span_columns * scratch.total_bytes;
        reduce(tile::Reduction::squares, b.address, all, b.chunk.steps, equal(b.chunk.index, 0), squares);
        return squares;
    }

    PanelChunk prepare_b(Block const &block, Int panel_begin, Int index) {
        Address const interleaved = buffer(scratch.b.chunk);
        Interval const columns = block.columns.within({panel_begin, panel_begin + panel_columns});
        PanelChunk b{chunk_at(index, schedule.chunk_steps), columns, panel_begin, interleaved, interleaved, nullptr};
        Address const squares = problem.layout ? find_in_pack(block, index, b) : pack_on_the_fly(b);
        if (!form.column_broadcasts.empty())
            emitter.when(is_last(b.chunk), [&] { epilogue_.prepare_columns(b_, panel_begin, squares); });
        if (schedule.decode_b) {
            DecodeChunkOp::create(emitter, b.address, buffer(scratch.b_decoded), b.chunk.steps, multiplier());
            b.address = buffer(scratch.b_decoded);
        }
        return b;
    }

    Int is_last(Chunk const &chunk) const { return equal(chunk.index + 1, chunks_); }

    /// Covers the chunk with the largest tiles that fit. They share out the prefetching of the next chunk, so that
    /// memory is busy all the while.
    void multiply_chunk(Block const &block, PanelChunk const &b) {
        Interval const rows = band_.visible_rows(block.a.rows, b.columns);
        if (schedule.instruction().is_matrix()) {
            multiply_on_matrices(block, b, rows);
            return;
        }
        Int const tile_count =
            max(ceil_div(rows.size(), tallest()), 1) * (panel_columns / width(schedule.tiles.front()));
        Int const advance = ceil_div(emitter.constant(codes.stream_bytes()), tile_count);
        // A lone tile keeps pace with memory, and runs faster on lines that are still in the first-level cache.
        Address const next =
            select(equal(tile_count, 1) & !schedule.decode_b, b.address + lone_tile_lead(*problem.b), b.next);
        emitter.walk("row", rows.begin, rows.end, next.value(), [&](Int row, mlir::ValueRange outer) -> Values {
            auto const [height, narrowest] = choose_height(rows.end - row);
            Interval const tile_rows{row, row + height};
            Interval const columns = band_.visible_columns(tile_rows, b.columns);
            Int const end = round_up(columns.end, narrowest);
            auto const run = [&](Int column, mlir::ValueRange inner) -> Values {
                Tile const tile = choose_tile(tile_rows, {column, end});
                Address const ahead = emitter.address(inner.front());
                multiply_tile(block, b, tile, ahead, advance);
                return {tile.columns.end, ahead + b.chunk.steps * advance};
            };
            return {tile_rows.end,
                    emitter.walk("column", round_down(columns.begin, narrowest), end, outer, run).front()};
        });
    }

    /// A matrix unit has one tile, which is cut to size.
    void multiply_on_matrices(Block const &block, PanelChunk const &b, Interval const &rows) {
        Int const tile_count = ceil_div(max(rows.size(), 1), tallest());
        Int const share =
            problem.layout ? ceil_div(b.chunk.steps * codes.stream_bytes(), tile_count) : emitter.constant(0);
        emitter.loop("row", rows.begin, rows.end, emitter.constant(tallest()), [&](Int row) {
            Interval const tile_rows{row, min(row + tallest(), rows.end)};
            Interval const visible = band_.visible_columns(tile_rows, b.columns);
            Interval const columns{round_down(visible.begin, schedule.lanes()),
                                   round_up(visible.end, schedule.lanes())};
            emitter.when(visible.size() > 0, [&] {
                multiply_tile(block, b, {row.like(0), tile_rows, columns},
                              b.next + (row - rows.begin) / tallest() * share, share);
            });
        });
    }

    /// The tallest tile that fits `rows`, and the width of the narrowest of that height.
    std::pair<Int, Int> choose_height(Int rows) {
        RegisterTile previous = schedule.tiles.back();
        Int height = emitter.constant(previous.rows);
        Int narrowest = emitter.constant(width(previous));
        for (RegisterTile const tile : llvm::reverse(schedule.tiles)) {
            if (std::exchange(previous, tile).rows == tile.rows) continue;
            height = nkjit::select(rows >= tile.rows, height.like(tile.rows), height);
            narrowest = nkjit::select(rows >= tile.rows, height.like(width(tile)), narrowest);
        }
        return {height, narrowest};
    }

    /// The widest tile of these rows that fits `columns`.
    Tile choose_tile(Interval const &rows, Interval const &columns) {
        auto index = static_cast<std::int64_t>(schedule.tiles.size()) - 1;
        Int chosen = emitter.constant(index);
        Int chosen_width = emitter.constant(width(schedule.tiles.back()));
        while (index-- != 0) {
            RegisterTile const tile = schedule.tiles[index];
            Int const fits = equal(rows.size(), tile.rows) & (columns.size() >= width(tile));
            chosen = nkjit::select(fits, chosen.like(index), chosen);
            chosen_width = nkjit::select(fits, chosen.like(width(tile)), chosen_width);
        }
        return {chosen, rows, {columns.begin, columns.begin + chosen_width}};
    }

    /// Whether every cell of the tile is one to write.
    Int is_whole(Tile const &tile) {
        Int const in_window = (tile.columns.begin >= columns_.begin) & (tile.columns.end <= columns_.end);
        return in_window & band_.covers(tile.rows, tile.columns);
    }

    View tile_buffer(std::int64_t offset) { return {buffer(offset), emitter.constant(scratch.edge_pitch)}; }

    View parked_in_scratch(Block const &block, Int row, Int column) {
        Int const stride = room_.parked_columns * scratch.total_bytes;
        Int const in_row = (column & (room_.parked_columns - 1)) * scratch.total_bytes;
        return {buffer(scratch.parked) + (row - block.a.rows.begin) * stride + in_row, stride};
    }

    /// Register tiles are never masked. One that is not whole works in a buffer, and only its visible cells are copied.
    /// `advance` is the bytes that it prefetches for each step, or on a matrix unit in all.
    void multiply_tile(Block const &block, PanelChunk const &b, Tile const &tile, Address ahead, Int advance) {
        Int const fresh = equal(b.chunk.index, 0);
        Int const last = is_last(b.chunk);
        Int const whole = is_whole(tile);
        View const in_c{c_.address + tile.rows.begin * c_.stride + bytes_of(tile.columns.begin, *problem.result),
                        c_.stride};
        View const edge = tile_buffer(scratch.edge_sums);
        View const sums = scratch.parks_in_c ? select(whole, in_c, edge)
                                             : parked_in_scratch(block, tile.rows.begin, tile.columns.begin);
        if (scratch.parks_in_c) emitter.when(~fresh & ~whole, [&] { copy_visible(tile, in_c, edge); });

        Int const lane = tile.columns.begin - b.panel_begin;
        Address const a = block.a.slot(b.chunk.index, tile.rows.begin);
        auto const multiply = [&](bool far) {
            MultiplierAttr const unit = multiplier(schedule.decode_b);
            if (schedule.instruction().is_matrix())
                MultiplyBlockOp::create(emitter, tile.rows.size(), tile.columns.size(), a, b.address, lane,
                                        b.chunk.steps, fresh, sums.address, sums.stride, ahead, advance, b.column_sums,
                                        far, scratch.a_pitch, schedule.chunk_steps, unit);
            else if (far)
                MultiplyFarOp::create(emitter, tile.rows.size(), tile.columns.size(), a, b.address, lane, b.chunk.steps,
                                      fresh, sums.address, sums.stride, scratch.a_pitch, schedule.chunk_steps, unit);
            else
                MultiplyOp::create(emitter, tile.index, a, b.address, lane, b.chunk.steps, fresh, sums.address,
                                   sums.stride, ahead, advance, b.column_sums, scratch.a_pitch, unit,
                                   schedule_attribute());
        };
        emitter.when(~block.has_far_scales, [&] { multiply(false); });
        emitter.when(block.has_far_scales, [&] { multiply(true); });
        if (problem.searches) return;

        View written = edge;
        if (problem.has_epilogue || !scratch.parks_in_c) {
            View const results = tile_buffer(scratch.edge_results);
            emitter.when(last, [&] {
                epilogue_.finish({tile.rows.begin - block.a.rows.begin, tile.rows.end - block.a.rows.begin},
                                 {lane, lane + tile.columns.size()}, sums, select(whole, in_c, results));
            });
            written = select(last, results, edge);
        }
        emitter.when(~whole & (last | scratch.parks_in_c), [&] { copy_visible(tile, written, in_c); });
    }

    void copy_visible(Tile const &tile, View const &from, View const &to) {
        emitter.loop("row", tile.rows.size(), 1, [&](Int row) {
            Int const in_grid = tile.rows.begin + row;
            Interval const cells = band_.visible_columns({in_grid, in_grid + 1}, tile.columns.within(columns_));
            Int const skipped = bytes_of(cells.begin - tile.columns.begin, *problem.result);
            CopyOp::create(emitter, from.address + row * from.stride + skipped, to.address + row * to.stride + skipped,
                           bytes_of(cells.size(), *problem.result));
        });
    }

    Operand a_ = operand(form.a), b_ = operand(form.b), c_ = operand(form.destination);
    Interval rows_ = Interval::of(emitter, form.rows), columns_ = Interval::of(emitter, form.columns);
    Band band_{emitter, form.grid};
    Int chunks_ = chunk_count(schedule.chunk_steps);
    Room room_ = share_scratch();
    BlockedEpilogue epilogue_{*this};
    BlockedSearch search_{*this, epilogue_};
};

} // namespace

void block_product(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target,
                   KernelFrame const &frame) {
    ProductBlocking(form, schedule, target, frame).emit();
}

} // namespace nkjit::cpu
