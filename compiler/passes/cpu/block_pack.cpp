// The loops of a pack: panel, then chunk.
#include "compiler/passes/cpu/blocking.hpp"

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
            emitter.loop("chunk", chunk_count(), 1, [&](Int index) {
                pack_chunk(b, panel_begin, lanes, chunk_at(index), chunk_in_panel(panel, index));
            });
            for (tile::Reduction const field : form.fields)
                copy_lanes(totals(field), panel + field_offset(field, schedule.layout(), *problem.b), lanes,
                           problem.sum->bytes());
        });
    }

  private:
    Address totals(tile::Reduction field) {
        return buffer(scratch.fields + static_cast<std::int64_t>(field) * CpuScratch::tile_pitch);
    }

    void copy_lanes(Address from, Address to, Interval const &lanes, std::uint64_t lane_bytes) {
        auto const width = static_cast<std::int64_t>(lane_bytes);
        CopyOp::create(emitter, from + lanes.begin * width, to + lanes.begin * width, lanes.size() * width);
    }

    void pack_chunk(Operand const &b, Int panel_begin, Interval const &lanes, Chunk const &chunk, Address in_pack) {
        // Interleaving writes whole panels and whole runs of steps. Anything else may be another thread's to write.
        Int const in_place = equal(lanes.size(), panel_columns) & equal(chunk.steps % chunk_step_multiple, 0);
        Address const interleaved = select(in_place, in_pack, buffer(scratch.b_chunk));
        interleave(b, panel_begin, chunk, interleaved);
        for (tile::Reduction const field : form.fields)
            reduce(field, interleaved, chunk.steps, equal(chunk.index, 0), totals(field));
        emitter.when(~in_place, [&] {
            emitter.loop("byte", chunk.steps * step_bytes, step_bytes, [&](Int byte) {
                copy_lanes(interleaved + byte, in_pack + byte, lanes, problem.b->bytes(schedule.group()));
            });
        });
    }
};

} // namespace

void block_pack(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target, KernelFrame const &frame) {
    PackBlocking(form, schedule, target, frame).emit();
}

} // namespace nkjit::cpu
