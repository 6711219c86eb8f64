#include "compiler/passes/cpu/staged_rows.hpp"

#include "compiler/passes/cpu/matrix_units.hpp"

namespace nkjit::cpu {

RowForm StagedRows::form() const {
    return {blocking_.schedule.selection, blocking_.emitter.target(), blocking_.schedule.chunk_steps};
}

Address StagedRows::slot(Int chunk_index, Int row) const {
    Int const index = (chunk_index - chunks.begin) * rows.size() + (row - rows.begin);
    return slots_ + index * blocking_.scratch.a_pitch;
}

void StagedRows::stage(Operand const &a) const {
    CpuEmitter &emitter = blocking_.emitter;
    CpuSchedule const &schedule = blocking_.schedule;
    spec::Selection const &selection = schedule.selection;
    std::int64_t const pitch = blocking_.scratch.a_pitch;
    emitter.loop("chunk", chunks.begin, chunks.end, emitter.constant(1), [&](Int index) {
        Chunk const chunk = blocking_.chunk_at(index, schedule.chunk_steps);
        Address const slots = slot(index, rows.begin);
        // Staging pads a row to whole vectors, and a step may be longer.
        if (std::int64_t const step_bytes = form().step_bytes; step_bytes > emitter.vector_bytes())
            emitter.loop("row", rows.size(), 1, [&](Int row) {
                emitter.clear(slots + (row * pitch + max(chunk.steps - 1, 0) * step_bytes), row.like(step_bytes));
            });
        blocking_.stage_codes(a, rows, chunk, slots + staged_codes_offset(selection, form()), pitch,
                              selection.a_operand(), selection.a_bias);
        if (a.scales) {
            auto const [scales, stride] = blocking_.scales_of(a, rows.begin, chunk);
            StageOp::create(emitter, scales, stride, slots + form().scale_codes, rows.size(),
                            chunk.count / a.dtype->block, pitch,
                            emitter.getAttr<ConversionAttr>(&spec::u8, &spec::u8, 0));
        }
        if ((selection.unpacks() && !selection.mixed_group) || a.scales)
            UnpackRowsOp::create(emitter, slots, rows.size(), chunk.steps, pitch, schedule.chunk_steps,
                                 blocking_.multiplier());
    });
}

Int StagedRows::has_far_scales() const {
    CpuEmitter &emitter = blocking_.emitter;
    if (scale_form(blocking_.schedule.selection, emitter.target()) != ScaleForm::halves) return emitter.flag(false);
    Address const first = slot(chunks.begin, rows.begin) + form().far_scales;
    mlir::Type const word = emitter.getI32Type();
    auto const add_slot = [&](Int index, mlir::ValueRange seen) -> Values {
        return {emitter.integer(seen.front()) |
                emitter.integer(emitter.load(word, first + index * blocking_.scratch.a_pitch))};
    };
    Values const seen = emitter.fold("slot", chunks.size() * rows.size(), 1, emitter.zero(word), add_slot);
    return ~equal(emitter.integer(seen.front()), 0);
}

} // namespace nkjit::cpu
