// A blocked product that keeps only the best of each row. Once a panel's sums are whole, vectors compare each row's
// results with the worst that it keeps. Few reach that, and only those are looked at one by one.
#pragma once

#include "compiler/passes/cpu/block_epilogue.hpp"

namespace nkjit::cpu {

/// For a product that stores its cells, `begin` and `end` emit nothing, and every column is allowed.
class BlockedSearch {
  public:
    BlockedSearch(Blocking &blocking, BlockedEpilogue &epilogue)
        : blocking_(blocking), emitter_(blocking.emitter), epilogue_(epilogue), op_(blocking.form.search) {}

    /// Before the rows' first panel, and after their last.
    void begin(Interval const &rows);
    void end(Interval const &rows);

    /// A bit for each of the panel's columns that may be kept, from the top bit down.
    Int allowed_in(Int panel_begin);
    /// `rows` are the block's, and `sums` their rows of the panel.
    void sift(Interval const &rows, Int panel_begin, Int allowed, View const &sums);

  private:
    class Row;

    Address count_of(Int row);
    Int is_counting();
    void offer_each(Row &row, Address results, mlir::Value bound, Int panel_begin, Int allowed);

    Blocking &blocking_;
    CpuEmitter &emitter_;
    BlockedEpilogue &epilogue_;
    tile::KeepBestOp op_;
};

} // namespace nkjit::cpu
