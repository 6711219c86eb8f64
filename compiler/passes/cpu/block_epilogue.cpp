#include "compiler/passes/cpu/block_epilogue.hpp"

#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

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
    Values const values =
        emit_side(emitter_, broadcasts, lanes_of(emitter_.getI32Type()), inputs, emitter_.target().fuses());
    for (auto const [number, value] : llvm::enumerate(values))
        emitter_.store(value, place(arrays, number, mlir::getElementTypeOrSelf(value), index));
}

/// Lanes outside `present`, which is not empty, repeat its nearest number.
mlir::Value BlockedEpilogue::load_each(mlir::Value array, Int first, Interval const &present) {
    Address const numbers = blocking_.operand(array).address;
    std::int64_t const lanes = blocking_.schedule.lanes();
    auto const at_once = [&] {
        return Values{emitter_.load(lanes_of(emitter_.getF32Type()), numbers + bytes_of(first, spec::f32))};
    };
    auto const one_by_one = [&] {
        Values each;
        for (std::int64_t lane = 0; lane != lanes; ++lane) {
            Int const index = min(max(first + lane, present.begin), present.end - 1);
            each.push_back(emitter_.load(emitter_.getF32Type(), numbers + bytes_of(index, spec::f32)));
        }
        return Values{emitter_.vector_of(each)};
    };
    return emitter_.either((present.begin <= first) & (first + lanes <= present.end), at_once, one_by_one).front();
}

/// A's rows go through the very code that sums a pack's norms, so a row and its copy in B get the same bits.
void BlockedEpilogue::square_as_columns(Operand const &a, Interval const &rows) {
    Interleaving const &buffers = blocking_.scratch.a_squares;
    unsigned const vectors = blocking_.problem.rows.most < Blocking::panel_columns ? 1 : Blocking::latency_vectors;
    Int const padded = round_up(rows.size(), std::int64_t{vectors} * blocking_.schedule.lanes());
    Operand in_block = a;
    in_block.rows = rows.end;
    emitter_.loop("chunk", blocking_.chunk_count(buffers.chunk_steps), 1, [&](Int index) {
        Chunk const chunk = blocking_.chunk_at(index, buffers.chunk_steps);
        Address const interleaved = blocking_.buffer(buffers.chunk);
        blocking_.interleave(in_block, rows.begin, padded, chunk, buffers, interleaved);
        blocking_.reduce(tile::Reduction::squares, interleaved, padded, chunk.steps, equal(index, 0),
                         blocking_.totals_of(tile::Reduction::squares), vectors);
    });
}

/// Rows that are wider than B have no copy in it, and are summed along their own lanes.
void BlockedEpilogue::square_each(Operand const &a, Interval const &rows) {
    Interleaving const &buffers = blocking_.scratch.a_squares;
    mlir::VectorType const type = lanes_of(emitter_.getF32Type());
    emitter_.loop("row", rows.size(), 1, [&](Int row) {
        auto const add_chunk = [&](Int index, mlir::ValueRange before) {
            Chunk const chunk = blocking_.chunk_at(index, buffers.chunk_steps);
            Address const staged = blocking_.buffer(buffers.chunk);
            blocking_.stage_codes(a, {rows.begin + row, rows.begin + row + 1}, chunk, staged, 0, spec::f32);
            auto const add_vector = [&](Int element, mlir::ValueRange sums) -> Values {
                mlir::Value const values = emitter_.load(type, staged + bytes_of(element, spec::f32));
                return {emitter_.multiply_add(values, values, sums.front(), emitter_.target().fuses())};
            };
            return emitter_.fold("element", chunk.count, type.getNumElements(), before, add_vector);
        };
        Values const sums =
            emitter_.fold("chunk", blocking_.chunk_count(buffers.chunk_steps), 1, emitter_.zero(type), add_chunk);
        emitter_.store(mlir::vector::ReductionOp::create(emitter_, mlir::vector::CombiningKind::ADD, sums.front()),
                       blocking_.totals_of(tile::Reduction::squares) + bytes_of(row, spec::f32));
    });
}

void BlockedEpilogue::prepare_rows(Operand const &a, Interval const &block_rows) {
    if (blocking_.form.row_broadcasts.empty()) return;
    CpuScratch const &scratch = blocking_.scratch;
    Address const squares = blocking_.totals_of(tile::Reduction::squares);
    emitter_.loop(
        "first_row", block_rows.begin, block_rows.end, emitter_.constant(Blocking::panel_columns), [&](Int first) {
            Interval const rows{first, min(first + Blocking::panel_columns, block_rows.end)};
            if (blocking_.problem.row_needs.squares)
                blocking_.problem.is_mixed() ? square_each(a, rows) : square_as_columns(a, rows);
            emitter_.loop("row", rows.size(), blocking_.schedule.lanes(), [&](Int row) {
                keep(blocking_.form.row_broadcasts, scratch.row_values, first - block_rows.begin + row,
                     {[&] { return blocking_.load_totals(squares + row * scratch.total_bytes); },
                      [&] { return indices_from(first + row); },
                      [&] { return emitter_.splat(blocking_.tensor_scale(a), lanes_of(emitter_.getF32Type())); },
                      [&](mlir::Value array) { return load_each(array, first + row, rows); }});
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
            return problem.layout ? stored_squares(emitter_, field(*problem.b->sum, 0), *problem.b, *problem.sum)
                                  : blocking_.load_totals(squares + column * blocking_.scratch.total_bytes);
        };
        auto const tensor_scales = [&] {
            return problem.layout ? field(spec::f32, problem.layout->second_field_offset(*problem.b))
                                  : emitter_.splat(blocking_.tensor_scale(b), lanes_of(emitter_.getF32Type()));
        };
        auto const each = [&](mlir::Value array) {
            return load_each(array, panel_begin + column, Interval::of(emitter_, blocking_.form.columns));
        };
        keep(blocking_.form.column_broadcasts, blocking_.scratch.column_values, column,
             {norms, [&] { return indices_from(panel_begin + column); }, tensor_scales, each});
    });
}

Values BlockedEpilogue::row_values(Int row) {
    Values values;
    for (auto [number, broadcast] : llvm::enumerate(blocking_.form.row_broadcasts)) {
        mlir::Type const element = broadcast.getType().getElementType();
        mlir::Value const value = emitter_.load(element, place(blocking_.scratch.row_values, number, element, row));
        values.push_back(emitter_.splat(value, lanes_of(element)));
    }
    return values;
}

Values BlockedEpilogue::column_values(Int column) {
    Values values;
    for (auto [number, broadcast] : llvm::enumerate(blocking_.form.column_broadcasts)) {
        mlir::Type const element = broadcast.getType().getElementType();
        values.push_back(
            emitter_.load(lanes_of(element), place(blocking_.scratch.column_values, number, element, column)));
    }
    return values;
}

mlir::Value BlockedEpilogue::results_of(Address sums, mlir::ValueRange of_row, mlir::ValueRange of_columns) {
    Problem const &problem = blocking_.problem;
    mlir::Value const cells = emit_epilogue(emitter_, blocking_.form, blocking_.load_totals(sums), of_row, of_columns,
                                            emitter_.target().fuses());
    return problem.encodes ? resized(emit_encode(emitter_, cells, *problem.result), problem.result->bits) : cells;
}

void BlockedEpilogue::finish(Interval const &rows, Interval const &columns, View const &sums, View const &results) {
    emitter_.loop("column", columns.size(), blocking_.schedule.lanes(), [&](Int column) {
        Values const of_columns = column_values(columns.begin + column);
        emitter_.loop("row", rows.size(), 1, [&](Int row) {
            Values const of_row = row_values(rows.begin + row);
            Address const at = sums.address + row * sums.stride + column * blocking_.scratch.total_bytes;
            emitter_.store(results_of(at, of_row, of_columns),
                           results.address + row * results.stride + bytes_of(column, *blocking_.problem.result));
        });
    });
}

} // namespace nkjit::cpu
