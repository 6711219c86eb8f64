// The loops of a pack: panel, then chunk.
#include "compiler/passes/cpu/blocking.hpp"
#include "compiler/passes/cpu/lane_dot.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::cpu {
namespace {

class PackBlocking : Blocking {
  public:
    using Blocking::Blocking;

    void emit() {
        Operand const b = operand(form.b);
        Operand const pack = operand(form.destination);
        Interval const columns = Interval::of(emitter, form.columns);
        Int const first = round_down(columns.begin, panel_columns);
        emitter.loop("panel", first, columns.end, emitter.constant(panel_columns), [&](Int panel_begin) {
            Address const panel = pack.address + panel_begin / panel_columns * pack.stride;
            Interval const owned = columns.within({panel_begin, panel_begin + panel_columns});
            Interval const lanes{owned.begin - panel_begin, owned.end - panel_begin};
            emitter.loop("chunk", chunk_count(schedule.chunk_steps), 1, [&](Int index) {
                pack_chunk(b, panel_begin, lanes, chunk_at(index, schedule.chunk_steps), chunk_in_panel(panel, index));
            });
            for (tile::Reduction const field : form.fields) write_field(field, panel, lanes);
            if (b.tensor_scale) write_tensor_scales(b, panel_begin, panel, lanes);
        });
    }

  private:
    void copy_lanes(Address from, Address to, Interval const &lanes, std::int64_t width) {
        CopyOp::create(emitter, from + lanes.begin * width, to + lanes.begin * width, lanes.size() * width);
    }

    void write_field(tile::Reduction field, Address panel, Interval const &lanes) {
        Address const totals = totals_of(field);
        if (schedule.selection.is_compensated())
            emitter.loop("lane", emitter.constant(panel_columns), schedule.lanes(), [&](Int lane) {
                emitter.store(load_totals(totals + lane * scratch.total_bytes), totals + bytes_of(lane, *problem.sum));
            });
        copy_lanes(totals, panel + field_offset(field, schedule.layout(), *problem.b), lanes, problem.sum->bits / 8);
    }

    void write_tensor_scales(Operand const &b, Int panel_begin, Address panel, Interval const &lanes) {
        Address const field = panel + static_cast<std::int64_t>(schedule.layout().second_field_offset(*problem.b));
        mlir::Value const scale = tensor_scale(b);
        emitter.loop("lane", lanes.begin, lanes.end, emitter.constant(1), [&](Int lane) {
            mlir::Value const kept = mlir::arith::SelectOp::create(emitter, (panel_begin + lane < b.rows).value(),
                                                                   scale, emitter.zero(scale.getType()));
            emitter.store(kept, field + bytes_of(lane, spec::f32));
        });
    }

    void pack_chunk(Operand const &b, Int panel_begin, Interval const &lanes, Chunk const &chunk, Address in_pack) {
        // Interleaving writes whole panels and whole runs of steps. Anything else may be another thread's to write.
        Int const in_place = equal(lanes.size(), panel_columns) & equal(chunk.steps % chunk_step_multiple, 0);
        Address const interleaved = select(in_place, in_pack, buffer(scratch.b.chunk));
        Int const all = emitter.constant(panel_columns);
        interleave(b, panel_begin, all, chunk, scratch.b, interleaved);
        for (tile::Reduction const field : form.fields)
            reduce(field, interleaved, all, chunk.steps, equal(chunk.index, 0), totals_of(field));
        emitter.when(~in_place, [&] {
            emitter.loop("step", chunk.steps, 1, [&](Int step) {
                Int const offset = step_offset(codes, step);
                copy_lanes(interleaved + offset, in_pack + offset, lanes, codes.column_bytes);
            });
            if (!b.scales) return;
            emitter.loop("step", chunk.steps, codes.block_steps, [&](Int step) {
                Int const offset = step * codes.stream_bytes();
                copy_lanes(interleaved + offset, in_pack + offset, lanes, codes.scale_column_bytes);
            });
        });
    }
};

} // namespace

void block_pack(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target, KernelFrame const &frame) {
    PackBlocking(form, schedule, target, frame).emit();
}

} // namespace nkjit::cpu
