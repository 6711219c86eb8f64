#include "compiler/passes/simt/folded_scales.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/simt/arithmetic.hpp"
#include "compiler/passes/simt/halves.hpp"
#include "compiler/passes/simt/operand.hpp"
#include "compiler/passes/simt/results.hpp"
#include "compiler/passes/simt/unpack.hpp"

namespace nkjit::simt {

mlir::Value scale_value(Int code, spec::Dtype const &dtype) {
    if (gpu_scale_form(dtype) != ScaleForm::factor) return emit_power(code, dtype);
    return emit_scale(code, dtype, ScaleForm::factor, 0).front();
}

Int pack_exact_bf16(Emitter &emitter, mlir::Value low, mlir::Value high) {
    Int const low_bits = bits_of(emitter, low);
    return bf16_pairs(low_bits, bits_of(emitter, high));
}

Values fold_scales(Workgroup &group, mlir::ValueRange piece, spec::Dtype const &dtype) {
    Emitter &emitter = group.emitter;
    Values const words = emitter.elements_of(piece.front());
    mlir::ValueRange const scales = piece.drop_front();
    Values pairs;
    for (std::size_t word = 0; word != words.size(); ++word) {
        mlir::Value const scale = scale_value(emitter.integer(scales[word * scales.size() / words.size()]), dtype);
        // By way of f32, since a subnormal bf16 may be flushed.
        Values floats = to_floats(emitter.integer(words[word]), dtype, group.target);
        for (mlir::Value &number : floats) number = emitter.multiply(number, scale);
        for (std::size_t code = 0; code != floats.size(); code += 2)
            pairs.push_back(pack_exact_bf16(emitter, floats[code], floats[code + 1]));
    }
    return pairs;
}

Values decode_in_order(Workgroup &group, mlir::ValueRange piece, spec::Dtype const &dtype, spec::Dtype const &operand) {
    Emitter &emitter = group.emitter;
    Values words = emitter.elements_of(piece.front());
    if (dtype == spec::bf16 && operand == dtype) return words;
    mlir::ValueRange const scales = piece.drop_front();
    Values floats;
    for (std::size_t word = 0; word != words.size(); ++word)
        for (unsigned code = 0; code != 32 / dtype.bits; ++code) {
            floats.push_back(float_at(emitter.integer(words[word]), bit_in_row(dtype, code), dtype, group.target));
            if (scales.empty()) continue;
            Int const scale = emitter.integer(scales[word * scales.size() / words.size()]);
            floats.back() = emitter.multiply(floats.back(), scale_value(scale, dtype));
        }
    if (operand == spec::f32) return floats;
    Values pairs;
    for (std::size_t code = 0; code != floats.size(); code += 2)
        pairs.push_back(pack_exact_bf16(emitter, floats[code], floats[code + 1]));
    return pairs;
}

void write_cell_by_cell(Workgroup &group, llvm::function_ref<mlir::Value(Int)> norm) {
    GpuSchedule const &schedule = group.schedule;
    Arithmetic const lanes(group, squaring_instruction(schedule, group.problem, group.target));
    Operand const a(group, group.form.a), b(group, group.form.b);
    spec::Dtype const &dtype = *group.problem.b;
    Extent const tile = schedule.tile();
    auto const write_one = [&](Int cell) {
        Int const row = cell / tile.columns, column = cell % tile.columns;
        ResultRow const cells = result_row(group, row, [&] { return norm(row); });
        Operand::Row const left = a.row(group.a_row(row)), right = b.row(group.b_row(column));
        Int const end = select(cells.columns.contains(column), group.last_chunk() + schedule.chunk_depth, cell.like(0));
        auto const add_piece = [&](Int depth, mlir::ValueRange before) {
            Decoded const first = lanes.decode(a.fetch(left, depth), dtype);
            return lanes.add_dot(before, first, lanes.decode(b.fetch(right, depth), dtype));
        };
        Values const sum = group.emitter.fold("depth", group.span_begin(), end, piece_depth(dtype),
                                              lanes.zero(group.sum_type()), add_piece);
        write_cell(group, cells, result_column(group, column, [&] { return norm(column + tile.rows); }), sum.front());
    };
    group.emitter.loop("cell", group.position(Position::invocation), group.word(tile.count()),
                       group.word(schedule.invocations(group.target)), write_one);
}

} // namespace nkjit::simt
