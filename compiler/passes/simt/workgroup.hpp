// One workgroup's view of a grid: its tile, its span of the depth, and the way from memory to numbers and back.
// Positions in the grid are 64 bits wide; positions in the tile and in the depth are 32.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/band.hpp"
#include "compiler/passes/simt/passes.hpp"

namespace nkjit::simt {

/// A matrix or a pack, as spec::OperandWords.
struct Operand {
    Int address, stride, rows;
    spec::Dtype const &dtype;
    bool is_pack;
};

/// The cells of one row of C that this workgroup may write.
struct ResultRow {
    Int address;      // Of the tile's first column.
    Interval columns; // In the tile.
};

class Workgroup {
  public:
    Workgroup(GridForm const &grid_form, GpuSchedule const &grid_schedule, GpuTarget const &device,
              Arguments const &arguments);
    Workgroup(Workgroup const &) = delete; // Values point at its emitter.

    Emitter emitter;
    GridForm form;
    Problem const &problem = form.problem;
    GpuSchedule schedule;
    GpuTarget const &target;

    Int word(std::int64_t value) { return emitter.constant(emitter.getI32Type(), value); }
    Int widen(Int narrow);
    Int position(Position which);
    mlir::Type sum_type() { return tile::number_type(emitter.getContext(), *problem.sum); }
    mlir::Value shared(mlir::Type element);
    mlir::Value shared_load(mlir::Value shared, Int index);

    Operand operand(mlir::Value parameter);
    Int first_column() const { return first_column_; }
    Interval const &window() const { return window_; }
    /// The nearest row of A or B that exists to one of the tile's. What is computed from a stand-in is never written.
    Int a_row(Int in_tile) { return min(rows_.begin + widen(in_tile), rows_.end - 1); }
    Int b_row(Int in_tile) { return min(first_column_ + widen(in_tile), window_.end - 1); }

    /// Whether the band leaves the tile any cell.
    Int is_visible();

    /// Runs `body(depth, carried)` at the start of each chunk of this span, and at least once.
    Values for_each_chunk(mlir::ValueRange initial, llvm::function_ref<Values(Int, mlir::ValueRange)> body);
    Int span_begin() const { return span_begin_; }
    Int last_chunk() const { return last_chunk_; }
    Int depth() const { return depth_; }

    Int row_address(Operand const &operand, Int row);
    Int piece_address(Operand const &operand, Int row_address, Int depth);
    /// The 16 bytes of a row that start at `depth`, with zeros past the row's end.
    mlir::Value fetch(Operand const &operand, Int row_address, Int depth);
    /// A piece as the instruction takes it: numbers, or words of several.
    Values unpack(mlir::Value piece, spec::Dtype const &dtype);

    /// `sum`, plus what earlier spans left at `address`.
    mlir::Value with_earlier_spans(mlir::Value sum, Int address);
    ResultRow result_row(Int in_tile);
    /// Adds to the earlier spans' sum, applies the epilogue after the last, and writes the cell if it is visible.
    void write(ResultRow const &row, Int column, mlir::Value sum);

  private:
    Int narrow(Int wide);
    mlir::Value fetch_tail(Int address, Int bytes);

    Arguments const &arguments_;
    Band band_;
    Interval window_; // Of columns.
    Int first_column_;
    Interval rows_; // The tile's, within the window.
    Int depth_, span_begin_, last_chunk_;
};

/// Each emits the body of a workgroup.
void emit_staged_product(Workgroup &group);
void emit_sliced_product(Workgroup &group);
void emit_pack(Workgroup &group);

} // namespace nkjit::simt
