// One workgroup's view of a grid: its tile, its span of the depth, and its memory.
// Positions in the grid are 64 bits wide; positions in the tile and in the depth are 32.
#pragma once

#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/passes.hpp"
#include "compiler/passes/simt/search.hpp"

namespace nkjit::simt {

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
    std::optional<Search> search;

    Int word(std::int64_t value) { return emitter.constant(emitter.getI32Type(), value); }
    Int position(Position which);
    mlir::Type sum_type() { return tile::number_type(emitter.getContext(), *problem.sum); }
    mlir::Value shared(mlir::Type element);
    mlir::Value shared_load(mlir::Value shared, Int index);
    OperandValues words(mlir::Value parameter) const { return arguments_.words(parameter); }

    Int tile_count();
    Int tiles_across() const;
    /// The number of the tile that the launch gave this workgroup, counting along the rows.
    Int launched_tile();
    /// Takes another tile, and every position below follows. Tiles with near numbers make a block, and so share rows of
    /// A and of B in the cache.
    void move_to(Int number);
    /// For a resident workgroup: moves to each visible tile of its share in turn, and runs `body(state)` there.
    Values for_each_tile(mlir::ValueRange initial, llvm::function_ref<Values(mlir::ValueRange)> body);

    Band const &band() const { return band_; }
    Int first_column() const { return first_column_; }
    /// All the grid's columns, or those that a search has in hand.
    Interval const &window() const { return window_; }
    /// Those of the tile's rows that exist.
    Interval const &rows() const { return rows_; }
    /// The nearest row of A or B that exists to one of the tile's. What is computed from a stand-in is never written.
    Int a_row(Int in_tile) const { return min(rows_.begin + widen(in_tile), rows_.end - 1); }
    Int b_row(Int in_tile) { return min(first_column_ + widen(in_tile), window_.end - 1); }

    /// Whether the band leaves the tile any cell.
    Int is_visible();

    /// Runs `body(depth, state)` at the start of each chunk of this span, and at least once. The last `carried` values
    /// of the state go on from where the previous span left them.
    Values for_each_chunk(Values initial, std::size_t carried, llvm::function_ref<Values(Int, mlir::ValueRange)> body);
    /// What that and the waiting sums have taken of the carry, for each tile.
    unsigned carry_bytes() const;
    Int span_begin() const { return span_begin_; }
    Int last_chunk() const { return last_chunk_; }
    Int depth() const { return depth_; }
    Int is_last_span() const { return span_begin_ + schedule.depth_span() >= depth_; }
    /// Whether the piece at `depth` is the first of its block.
    Int starts_block(Int depth);

    /// Whether sums wait in the carry between spans, since C has no cells for them. If so, where a cell's does.
    bool carries_sums() const {
        return schedule.may_repeat(problem) && !is_compensated(problem) && !waits_in_c(problem);
    }
    Int waiting_address(Int row, Int column);
    /// `sum`, plus what earlier spans left at `address`. A compensated sum is carried, and so has them in it already.
    mlir::Value with_earlier_spans(mlir::Value sum, Int address);
    /// `sums`, plus what this invocation gave in earlier spans. A kernel carries either these or a loop's state.
    Values with_carried(Values sums);

  private:
    struct Tile {
        Int x, y;
    };

    Int tile_x() { return moved_to_ ? moved_to_->x : position(Position::tile_x); }
    Int tile_y() { return moved_to_ ? moved_to_->y : position(Position::tile_y); }
    Int tiles_down();
    void place_tile();
    Values resume(Values const &fresh);
    void suspend(mlir::ValueRange values);
    Int carry_start();
    Int waiting_pitch() const;
    Int carry_address(std::int64_t count, std::int64_t index);

    Arguments const &arguments_;
    Band band_;
    Interval window_;
    std::optional<Tile> moved_to_;
    Int first_column_;
    Interval rows_;
    Int depth_, span_begin_, last_chunk_;
    unsigned carry_bytes_ = 0;
};

/// Each emits the body of a workgroup.
void emit_staged_product(Workgroup &group);
void emit_sliced_product(Workgroup &group);
void emit_pack(Workgroup &group);

} // namespace nkjit::simt
