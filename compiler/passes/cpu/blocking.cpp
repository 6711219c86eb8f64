#include "compiler/passes/cpu/blocking.hpp"

#include "compiler/passes/compensated.hpp"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace nkjit::cpu {

Blocking::Blocking(GridForm const &grid_form, CpuSchedule grid_schedule, CpuTarget const &target,
                   KernelFrame const &frame)
    : emitter(grid_form.grid, target), form(grid_form), schedule(std::move(grid_schedule)),
      scratch(schedule, problem, target), codes(schedule.selection, target, /*decoded=*/false), frame_(frame) {}

Operand Blocking::operand(mlir::Value parameter) {
    auto const [address, stride, rows, scales, tensor_scale] = frame_.arguments.words(parameter);
    return {&tile::memory_dtype(parameter.getType()),
            emitter.address(address),
            emitter.integer(stride),
            emitter.integer(rows),
            scales,
            tensor_scale};
}

Int Blocking::chunk_count(unsigned chunk_steps) {
    return max(ceil_div(emitter.integer(form.depth), std::int64_t{chunk_steps} * schedule.group()), 1);
}

Chunk Blocking::chunk_at(Int index, unsigned chunk_steps) {
    unsigned const chunk_depth = chunk_steps * schedule.group();
    // The only chunk is then of a known size, which the register tiles are compiled for.
    if (problem.depth != 0 && problem.depth <= chunk_depth) index = emitter.constant(0);
    Int const begin = index * chunk_depth;
    Int const count = min(emitter.integer(form.depth) - begin, chunk_depth);
    return {index, begin, count, ceil_div(count, schedule.group())};
}

Address Blocking::chunk_in_panel(Address panel, Int chunk_index) const {
    auto const slabs = static_cast<std::int64_t>(schedule.layout().slabs_offset(*problem.b));
    return panel + (chunk_index * (schedule.chunk_steps * codes.stream_bytes()) + slabs);
}

void Blocking::stage_codes(Operand const &matrix, Interval const &rows, Chunk const &chunk, Address destination,
                           std::int64_t pitch, spec::Dtype const &to, int bias) {
    spec::Dtype const &from = *matrix.dtype;
    Address const source = matrix.address + rows.begin * matrix.stride + bytes_of(chunk.begin, from);
    auto const conversion = from.is_narrow() ? emitter.getAttr<ConversionAttr>(&spec::u8, &spec::u8, 0)
                                             : emitter.getAttr<ConversionAttr>(&from, &to, bias);
    StageOp::create(emitter, source, matrix.stride, destination, rows.size(),
                    from.is_narrow() ? bytes_of(chunk.count, from) : chunk.count, pitch, conversion);
}

std::pair<Address, Int> Blocking::scales_of(Operand const &matrix, Int row, Chunk const &chunk) {
    spec::Dtype const &dtype = *matrix.dtype;
    Int const stride = matrix.stride / static_cast<std::int64_t>(dtype.bytes(dtype.block));
    return {emitter.address(matrix.scales) + row * stride + chunk.begin / dtype.block, stride};
}

void Blocking::interleave_scales(Operand const &matrix, Interval const &rows, Chunk const &chunk, Address to) {
    auto const [first, stride] = scales_of(matrix, rows.begin, chunk);
    emitter.loop("block", chunk.steps / codes.block_steps, 1, [&](Int block) {
        Address const in_chunk = to + block * (codes.block_steps * codes.stream_bytes());
        emitter.store(emitter.zero(emitter.integers(8, scratch.transposed_rows)), in_chunk);
        emitter.loop("row", rows.size(), 1, [&](Int row) {
            emitter.store(emitter.load(emitter.getI8Type(), first + block + row * stride), in_chunk + row);
        });
    });
}

void Blocking::interleave(Operand const &matrix, Int first_row, Int count, Chunk const &chunk,
                          Interleaving const &buffers, Address to) {
    Address const staged = buffer(buffers.rows);
    // Rows are copied before they are transposed: at a power-of-two stride they would evict each other while being
    // read 16 bytes at a time, and the copy also pads the ragged edges.
    emitter.loop("lane", count, scratch.transposed_rows, [&](Int lane) {
        Int const row = first_row + lane;
        Int const rows = min(max(matrix.rows - row, 0), scratch.transposed_rows);
        emitter.clear(staged + rows * buffers.pitch, (rows.like(scratch.transposed_rows) - rows) * buffers.pitch);
        stage_codes(matrix, {row, row + rows}, chunk, staged, buffers.pitch, *matrix.dtype);
        TransposeOp::create(emitter, staged, to + lane * codes.column_bytes, chunk.steps, buffers.pitch, multiplier());
        if (matrix.scales) interleave_scales(matrix, {row, row + rows}, chunk, to + lane);
    });
}

void Blocking::reduce(tile::Reduction reduction, Address chunk, Int count, Int steps, Int fresh, Address totals,
                      unsigned vectors) {
    ReduceOp::create(emitter, chunk, count, steps, fresh, totals, reduction == tile::Reduction::squares, vectors,
                     multiplier());
}

Address Blocking::totals_of(tile::Reduction reduction) {
    return buffer(scratch.totals + (reduction == tile::Reduction::sum ? 2 * CpuScratch::tile_pitch : 0));
}

mlir::Value Blocking::load_totals(Address at) {
    mlir::VectorType const type = emitter.numbers(*problem.sum, schedule.lanes());
    mlir::Value const sums = emitter.load(type, at);
    if (!schedule.selection.is_compensated()) return sums;
    return rounded(emitter, {sums, emitter.load(type, at + schedule.instruction().vector_bits() / 8)});
}

mlir::Value Blocking::tensor_scale(Operand const &matrix) {
    return emitter.load_tensor_scale(emitter.address(matrix.tensor_scale));
}

MultiplierAttr Blocking::multiplier(bool decoded) {
    return multiplier_attribute(emitter.getContext(), schedule.selection, decoded);
}

} // namespace nkjit::cpu
