// An invocation's part of a result. Its sums wait there from span to span, in the order that Products::mix gives them.
#pragma once

#include "compiler/passes/simt/attention/owned_tile.hpp"

namespace nkjit::simt::attention {

class Sums {
  public:
    /// `matrix` has f32 rows for the tile's owner.
    Sums(OwnedTile const &tile, mlir::Value matrix) : tile_(tile), matrix_(matrix) {}

    /// Zeros in the first span, and after it what the last one stored.
    Values resume(Span const &span) const;
    void store(mlir::ValueRange sums) const;

  private:
    /// The invocation's, within the depth. They may be none.
    Interval channels() const;
    /// Of channel 0, in each of its rows.
    llvm::SmallVector<Int> addresses() const;

    OwnedTile const &tile_;
    mlir::Value matrix_;
};

} // namespace nkjit::simt::attention
