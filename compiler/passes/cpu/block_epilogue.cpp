#include "compiler/passes/cpu/block_epilogue.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::cpu {

mlir::VectorType BlockedEpilogue::lanes_of(mlir::Type element) const {
    return mlir::VectorType::get(blocking_.schedule.lanes(), element);
}

mlir::Value BlockedEpilogue::indices_from(Int first) {
    mlir::VectorType const type = lanes_of(emitter_.getI32Type());
    auto const lanes = llvm::to_vector(llvm::seq(static_cast<std::int32_t>(type.getNumElements())));
    mlir::Value const low = mlir::arith::TruncIOp::create(emitter_, emitter_.getI32Type(), first.value());
    return emitter_.add(emitter_.splat(low, type),
                        mlir::arith::ConstantOp::create(emitter_, emitter_.getI32VectorAttr(lanes)));
}

Address BlockedEpilogue::place(SideArrays arrays, std::size_t value, mlir::Type element, Int index) {
    return blocking_.buffer(arrays.first + static_cast<std::int64_t>(value) * arrays.pitch) +
           index * (element.getIntOrFloatBitWidth() / 8);
}

void BlockedEpilogue::keep(llvm::ArrayRef<tile::BroadcastOp> broadcasts, SideArrays arrays, Int index,
                           SideInputs const &inputs) {
    for (auto const [number, value] :
         llvm::enumerate(emit_side(emitter_, broadcasts, lanes_of(emitter_.getI32Type()), inputs)))
        emitter_.store(value, place(arrays, number, mlir::getElementTypeOrSelf(value), index));
}

/// A's rows go through the very code that sums a pack's norms, so a row and its copy in B get the same bits.
void BlockedEpilogue::prepare_rows(Operand const &a, Interval const &block_rows) {
    if (blocking_.form.row_broadcasts.empty()) return;
    CpuScratch const &scratch = blocking_.scratch;
    std::int64_t const lanes = blocking_.schedule.lanes();
    unsigned const vectors = blocking_.problem.rows.most < Blocking::panel_columns ? 1 : Blocking::latency_vectors;
    Address const squares = blocking_.totals_of(tile::Reduction::squares);
    Operand in_block = a;
    in_block.rows = block_rows.end;
    emitter_.loop(
        "first_row", block_rows.begin, block_rows.end, emitter_.constant(Blocking::panel_columns), [&](Int first) {
            Int const rows = min(block_rows.end - first, Blocking::panel_columns);
            if (blocking_.problem.row_needs.squares) {
                Interleaving const &buffers = scratch.a_squares;
                Int const padded = round_up(rows, vectors * lanes);
                emitter_.loop("chunk", blocking_.chunk_count(buffers.chunk_steps), 1, [&](Int index) {
                    Chunk const chunk = blocking_.chunk_at(index, buffers.chunk_steps);
                    Address const interleaved = blocking_.buffer(buffers.chunk);
                    blocking_.interleave(in_block, first, padded, chunk, buffers, interleaved);
                    blocking_.reduce(tile::Reduction::squares, interleaved, padded, chunk.steps, equal(index, 0),
                                     squares, vectors);
                });
            }
            emitter_.loop("row", rows, lanes, [&](Int row) {
                keep(blocking_.form.row_broadcasts, scratch.row_values, first - block_rows.begin + row,
                     {[&] { return blocking_.load_totals(squares + row * scratch.total_bytes); },
                      [&] { return indices_from(first + row); },
                      [&] { return emitter_.splat(blocking_.tensor_scale(a), lanes_of(emitter_.getF32Type())); }});
            });
        });
}

void BlockedEpilogue::prepare_columns(Operand const &b, Int panel_begin, Address squares) {
    if (blocking_.form.column_broadcasts.empty()) return;
    Problem const &problem = blocking_.problem;
    std::int64_t const lanes = blocking_.schedule.lanes();
    emitter_.loop("column", emitter_.constant(Blocking::panel_columns), lanes, [&](Int column) {
        auto const field = [&](spec::Dtype const &dtype, std::uint64_t offset) {
            return emitter_.load(emitter_.numbers(dtype, lanes),
                                 squares + static_cast<std::int64_t>(offset) + bytes_of(column, dtype));
        };
        auto const norms = [&] {
            return problem.layout ? field(*problem.sum, 0)
                                  : blocking_.load_totals(squares + column * blocking_.scratch.total_bytes);
        };
        auto const tensor_scales = [&] {
            return problem.layout ? field(spec::f32, problem.layout->second_field_offset(*problem.b))
                                  : emitter_.splat(blocking_.tensor_scale(b), lanes_of(emitter_.getF32Type()));
        };
        keep(blocking_.form.column_broadcasts, blocking_.scratch.column_values, column,
             {norms, [&] { return indices_from(panel_begin + column); }, tensor_scales});
    });
}

void BlockedEpilogue::finish(Interval const &rows, Interval const &columns, View const &sums, View const &results) {
    GridForm &form = blocking_.form;
    CpuScratch const &scratch = blocking_.scratch;
    emitter_.loop("column", columns.size(), blocking_.schedule.lanes(), [&](Int column) {
        Values column_values;
        for (auto [number, broadcast] : llvm::enumerate(form.column_broadcasts)) {
            mlir::Type const element = broadcast.getType().getElementType();
            column_values.push_back(emitter_.load(
                lanes_of(element), place(scratch.column_values, number, element, columns.begin + column)));
        }
        emitter_.loop("row", rows.size(), 1, [&](Int row) {
            Values row_values;
            for (auto [number, broadcast] : llvm::enumerate(form.row_broadcasts)) {
                mlir::Type const element = broadcast.getType().getElementType();
                row_values.push_back(
                    emitter_.splat(emitter_.load(element, place(scratch.row_values, number, element, rows.begin + row)),
                                   lanes_of(element)));
            }
            mlir::Value const totals =
                blocking_.load_totals(sums.address + row * sums.stride + column * scratch.total_bytes);
            emitter_.store(emit_epilogue(emitter_, form, totals, row_values, column_values),
                           results.address + row * results.stride + bytes_of(column, *form.problem.result));
        });
    });
}

} // namespace nkjit::cpu
