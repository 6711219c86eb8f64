// The loops of a product with so few rows that reading B is most of the work. Memory gives several streams faster
// than one, so each stream takes a share of neighbouring panels, and their current panels are multiplied together.
#include "compiler/passes/cpu/block_search.hpp"
#include "compiler/passes/cpu/staged_rows.hpp"

namespace nkjit::cpu {
namespace {

/// The panels that are read side by side.
struct Panels {
    Int first, apart, count;

    Int at(Int stream) const { return first + stream * apart; }
};

class StreamBlocking : Blocking {
  public:
    using Blocking::Blocking;

    void emit() {
        epilogue_.prepare_rows(a_, rows_);
        search_.begin(rows_);
        Int const block_chunks = (scratch_bytes() - scratch.a_slots) / (scratch.a_pitch * schedule.block_rows);
        Interval const all{columns_.begin / panel_columns, ceil_div(columns_.end, panel_columns)};
        Int const apart = ceil_div(all.size(), schedule.streams);
        emitter.loop("panel", apart, 1, [&](Int offset) {
            Panels const panels{all.begin + offset, apart, ceil_div(all.size() - offset, apart)};
            emitter.loop("block_chunk", emitter.constant(0), chunks_, block_chunks, [&](Int first) {
                StagedRows const staged(*this, buffer(scratch.a_slots), rows_,
                                        {first, min(first + block_chunks, chunks_)});
                emitter.when(equal(offset, 0) | (block_chunks < chunks_), [&] { staged.stage(a_); });
                multiply(staged, panels);
            });
            emitter.loop("stream", panels.count, 1, [&](Int stream) { finish(panels.at(stream), sums_of(stream)); });
        });
        search_.end(rows_);
    }

  private:
    Address panel_at(Int index) const { return b_.address + index * b_.stride; }

    View sums_of(Int stream) {
        return {buffer(scratch.parked) + stream * (panel_columns * scratch.total_bytes),
                emitter.constant(scratch.span_columns * scratch.total_bytes)};
    }

    void multiply(StagedRows const &staged, Panels const &panels) {
        Int const is_far = staged.has_far_scales();
        mlir::Value column_sums;
        if (schedule.selection.a_bias != 0)
            column_sums = panel_at(panels.first) + field_offset(tile::Reduction::sum, schedule.layout(), *problem.b);
        emitter.loop("chunk", staged.chunks.begin, staged.chunks.end, emitter.constant(1), [&](Int index) {
            Int const steps = chunk_at(index, schedule.chunk_steps).steps;
            Address const a = staged.slot(index, rows_.begin);
            auto const b = [&](Int panel) { return chunk_in_panel(panel_at(panel), index); };
            emitter.when(~is_far, [&] {
                MultiplyStreamsOp::create(emitter, a, b(panels.first), panels.count, panels.apart * b_.stride, steps,
                                          equal(index, 0), buffer(scratch.parked), buffer(scratch.runs), column_sums,
                                          scratch.a_pitch, multiplier(), schedule_attribute());
            });
            emitter.when(is_far, [&] {
                emitter.loop("stream", panels.count, 1, [&](Int stream) {
                    View const sums = sums_of(stream);
                    MultiplyFarOp::create(emitter, rows_.size(), emitter.constant(panel_columns), a,
                                          b(panels.at(stream)), emitter.constant(0), steps, equal(index, 0),
                                          sums.address, sums.stride, scratch.a_pitch, schedule.chunk_steps,
                                          multiplier());
                });
            });
        });
    }

    /// A panel that crosses the window's edge is finished in a buffer, and only its visible cells are copied.
    void finish(Int panel, View const &sums) {
        Int const begin = panel * panel_columns;
        epilogue_.prepare_columns(b_, begin, panel_at(panel));
        if (problem.searches) {
            search_.sift(rows_, begin, search_.allowed_in(begin), sums);
            return;
        }
        Interval const visible = columns_.within({begin, begin + panel_columns});
        Int const whole = equal(visible.size(), panel_columns);
        View const in_c{c_.address + rows_.begin * c_.stride + bytes_of(begin, *problem.result), c_.stride};
        View const edge{buffer(scratch.edge_results), emitter.constant(CpuScratch::tile_pitch)};
        epilogue_.finish({emitter.constant(0), rows_.size()}, {emitter.constant(0), emitter.constant(panel_columns)},
                         sums, select(whole, in_c, edge));
        emitter.when(~whole, [&] {
            Int const skipped = bytes_of(visible.begin - begin, *problem.result);
            emitter.loop("row", rows_.size(), 1, [&](Int row) {
                CopyOp::create(emitter, edge.address + row * edge.stride + skipped,
                               in_c.address + row * in_c.stride + skipped, bytes_of(visible.size(), *problem.result));
            });
        });
    }

    Operand a_ = operand(form.a), b_ = operand(form.b), c_ = operand(form.destination);
    Interval rows_ = Interval::of(emitter, form.rows), columns_ = Interval::of(emitter, form.columns);
    Int chunks_ = chunk_count(schedule.chunk_steps);
    BlockedEpilogue epilogue_{*this};
    BlockedSearch search_{*this, epilogue_};
};

} // namespace

void block_streams(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target,
                   KernelFrame const &frame) {
    StreamBlocking(form, schedule, target, frame).emit();
}

} // namespace nkjit::cpu
