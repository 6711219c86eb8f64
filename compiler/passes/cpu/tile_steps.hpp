// The straight code of a register tile: its steps, and the two ends of a run. Values go by row, then by vector.
#pragma once

#include "compiler/passes/cpu/lane_dot.hpp"
#include "compiler/passes/cpu/scalable_dot.hpp"
#include "compiler/schedule/cpu_schedule.hpp"

namespace nkjit::cpu {

/// The staged rows of one chunk of A.
struct TileRows {
    Address first;
    std::int64_t pitch;
    RowForm form;
};

/// The most of `steps` that straight code may do: it must not cross from one block to the next.
inline std::int64_t within_block(ChunkForm const &form, std::int64_t steps) {
    return form.block_steps ? std::min(steps, form.block_steps) : steps;
}

class TileSteps {
  public:
    /// The tile starts at `column` of the chunk `b`.
    TileSteps(CpuEmitter &emitter, LaneDot const &unit, RegisterTile tile, TileRows const &a, Address b, Int column)
        : emitter_(emitter), unit_(unit), tile_(tile), a_(a), b_(b), column_(column) {}

    /// Where step 0 of the tile's columns would be, were there no scales between it and the run that has `step`.
    Address codes(Int step) const;
    /// Adds `count` steps of one run, from `step`.
    Values multiply(Address codes, Int step, std::int64_t count, mlir::ValueRange sums) const;

    Values less_a_bias(mlir::ValueRange totals, Address column_sums) const;

    /// The sums of the run that starts at `step`, before it has any products.
    Values start_run(Int step) const;
    /// A total with its part of that run's `sums` added. It must be asked for every index, in order.
    mlir::Value add_run(std::size_t index, mlir::Value total, mlir::ValueRange sums, Int step);
    /// The same for a tile of one vector, whose block of A may have a far scale.
    mlir::Value add_far_run(mlir::Value total, mlir::Value sum, Int step);

  private:
    Address run_word(std::int64_t row, std::int64_t plane, Int step) const;
    Address b_scales(std::int64_t vector, Int step) const;
    llvm::MutableArrayRef<mlir::Value> cell(Values &sums, std::int64_t row, std::int64_t vector) const;
    mlir::Value load_a(Address a, std::int64_t row, std::int64_t part) const;
    void step_by_vectors(Address a, llvm::ArrayRef<Address> b, Values &sums) const;
    void step_by_halves(Address a, llvm::ArrayRef<Address> b, Values &sums) const;
    void step_by_parts(Address a, llvm::ArrayRef<Address> b, Values &sums) const;
    Values load_factors(Int step) const;
    /// Each vector of codes is multiplied by its entry of `factors`, unless that is null.
    Values multiply_mixed(Int step, std::int64_t count, mlir::ValueRange before, Values const &factors) const;
    Values multiply_in_block_units(Int first, mlir::ValueRange before) const;
    void load_row_words(std::int64_t row, Int step);
    mlir::Value corrected(mlir::Value sum) const;
    mlir::Value times_a_factor(mlir::Value sum) const;

    CpuEmitter &emitter_;
    LaneDot const &unit_;
    RegisterTile tile_;
    TileRows a_;
    Address b_;
    Int column_;
    Int pitch_ = row_pitch(emitter_, emitter_.constant(a_.pitch));

    // Of the run being added.
    mlir::Value a_scale_, correction_;
    Values b_scales_;
};

} // namespace nkjit::cpu
