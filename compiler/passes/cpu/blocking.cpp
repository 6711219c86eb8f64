#include "compiler/passes/cpu/blocking.hpp"

namespace nkjit::cpu {

Blocking::Blocking(GridForm const &grid_form, CpuSchedule grid_schedule, CpuTarget const &target,
                   KernelFrame const &frame)
    : emitter(grid_form.grid, target), form(grid_form), schedule(std::move(grid_schedule)),
      scratch(schedule, problem, target),
      step_bytes(static_cast<std::int64_t>(schedule.layout().step_bytes(*problem.b))), frame_(frame) {}

Operand Blocking::operand(mlir::Value parameter) {
    auto const [address, stride, rows, scales, tensor_scale] = frame_.arguments.words(parameter);
    return {emitter.address(address), emitter.integer(stride), emitter.integer(rows)};
}

Int Blocking::chunk_count() { return max(ceil_div(emitter.integer(form.depth), schedule.chunk_depth()), 1); }

Chunk Blocking::chunk_at(Int index) {
    // The only chunk is then of a known size, which the register tiles are compiled for.
    if (problem.depth != 0 && problem.depth <= schedule.chunk_depth()) index = emitter.constant(0);
    Int const begin = index * schedule.chunk_depth();
    Int const count = min(emitter.integer(form.depth) - begin, schedule.chunk_depth());
    return {index, begin, count, ceil_div(count, schedule.group())};
}

Address Blocking::chunk_in_panel(Address panel, Int chunk_index) {
    auto const codes_offset = static_cast<std::int64_t>(schedule.layout().slabs_offset(*problem.b));
    return panel + (chunk_index * (schedule.chunk_steps * step_bytes) + codes_offset);
}

ConversionAttr Blocking::conversion(spec::Dtype const &from, spec::Dtype const &to, int bias) {
    return emitter.getAttr<ConversionAttr>(&from, &to, bias);
}

void Blocking::interleave(Operand const &b, Int panel_begin, Chunk const &chunk, Address to) {
    spec::Dtype const &dtype = *problem.b;
    Address const staged = buffer(scratch.b_rows);
    // Rows are copied before they are transposed: at a power-of-two stride they would evict each other while being
    // read 16 bytes at a time, and the copy also pads the ragged edges.
    emitter.loop("lane", emitter.constant(panel_columns), scratch.transposed_rows, [&](Int lane) {
        Int const row = panel_begin + lane;
        Int const rows = min(max(b.rows - row, 0), scratch.transposed_rows);
        emitter.clear(staged + rows * scratch.b_pitch, (rows.like(scratch.transposed_rows) - rows) * scratch.b_pitch);
        StageOp::create(emitter, b.address + row * b.stride + bytes_of(chunk.begin, dtype), b.stride, staged, rows,
                        chunk.count, scratch.b_pitch, conversion(dtype, dtype));
        TransposeOp::create(emitter, staged, to + bytes_of(lane * schedule.group(), dtype), chunk.steps,
                            scratch.b_pitch, std::uint64_t{dtype.bits} * schedule.group());
    });
}

void Blocking::reduce(tile::Reduction reduction, Address chunk_of_b, Int steps, Int fresh, Address totals) {
    ReduceOp::create(emitter, chunk_of_b, steps, fresh, totals, reduction == tile::Reduction::squares,
                     multiplier_attribute(emitter.getContext(), schedule.selection));
}

} // namespace nkjit::cpu
