// Intervals of rows and columns, and which of them a grid's band lets see each other.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "ir/dialect/tile.hpp"

namespace nkjit {

struct Interval {
    Int begin, end;

    static Interval of(Emitter &emitter, tile::RangeOp range) {
        return {emitter.integer(range.getBegin()), emitter.integer(range.getEnd())};
    }

    Int size() const { return end - begin; }
    Interval within(Interval const &other) const { return {max(begin, other.begin), min(end, other.end)}; }
    Int contains(Int index) const { return (begin <= index) & (index < end); }
};

/// The last of `range` for which `holds`, or its first. It holds up to some point, and then no longer.
Int last_where(Interval const &range, llvm::function_ref<Int(Int)> holds);

/// For a grid with no band, everything is visible and these emit nothing.
class Band {
  public:
    Band(Emitter &emitter, tile::GridOp grid) : Band(emitter, grid.getBand()) {}
    /// Its rows are positions: a token's index in its segment, plus the segment's keys less its tokens.
    Band(Emitter &emitter, tile::RaggedOp grid) : Band(emitter, Values{grid.getBelow(), grid.getAbove()}) {}

    /// Those of `columns` that any of `rows` sees.
    Interval visible_columns(Interval const &rows, Interval const &columns) const;
    /// Those of `rows` that see any of `columns`.
    Interval visible_rows(Interval const &rows, Interval const &columns) const;
    /// Whether each of `rows` sees all of `columns`.
    Int covers(Interval const &rows, Interval const &columns) const;

  private:
    Band(Emitter &emitter, mlir::ValueRange sides);

    llvm::SmallVector<Int, 2> sides_; // Below and above.
};

} // namespace nkjit
