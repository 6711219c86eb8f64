// A blocked product's epilogue. What it needs of each row is worked out once for a block, and of each column once for
// a panel; a tile then gets the rest while it is still in the first-level cache.
#pragma once

#include "compiler/passes/cpu/blocking.hpp"
#include "compiler/passes/epilogue.hpp"

namespace nkjit::cpu {

/// Rows of a tile, somewhere in memory.
struct View {
    Address address;
    Int stride;
};

inline View select(Int condition, View const &when_true, View const &when_false) {
    return {select(condition, when_true.address, when_false.address),
            select(condition, when_true.stride, when_false.stride)};
}

class BlockedEpilogue {
  public:
    explicit BlockedEpilogue(Blocking &blocking) : blocking_(blocking), emitter_(blocking.emitter) {}

    /// Overwrites the slots of A.
    void prepare_rows(Operand const &a, Interval const &block_rows);
    /// For a pack, `squares` is its panel. For a matrix, it is their raw totals.
    void prepare_columns(Operand const &b, Int panel_begin, Address squares);

    /// `rows` count from the block's first, and `columns` from the panel's.
    void finish(Interval const &rows, Interval const &columns, View const &sums, View const &results);

    /// The pieces of `finish`: what it needs of a row and of a vector of columns, and the results of one such vector.
    Values row_values(Int row);
    Values column_values(Int column);
    mlir::Value results_of(Address sums, mlir::ValueRange of_row, mlir::ValueRange of_columns);

  private:
    void square_as_columns(Operand const &a, Interval const &rows);
    void square_each(Operand const &a, Interval const &rows);
    mlir::Value load_each(mlir::Value array, Int first, Interval const &present);
    mlir::VectorType lanes_of(mlir::Type element) const;
    mlir::Value indices_from(Int first);
    Address place(SideArrays arrays, std::size_t value, mlir::Type element, Int index);
    void keep(llvm::ArrayRef<tile::BroadcastOp> broadcasts, SideArrays arrays, Int index, SideInputs const &inputs);

    Blocking &blocking_;
    CpuEmitter &emitter_;
};

} // namespace nkjit::cpu
