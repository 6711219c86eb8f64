// The best cells of one row so far, for every device. Their places in the result hold them as a heap with the worst on
// top, so that a search needs no other memory, and one load tells what a cell must reach.
#pragma once

#include "compiler/passes/band.hpp"

namespace nkjit {

class Leaders {
  public:
    struct Entry {
        mlir::Value value;
        Int column; // 64 bits. -1 for an empty place, which any cell beats.
    };

    Leaders(Emitter &emitter, tile::KeepBestOp search);
    virtual ~Leaders() = default;

    Int places() const { return places_; }
    /// Whether a number, or each of a vector, is as good as `bound`. A NaN is not.
    Int reaches(mlir::Value value, mlir::Value bound) const;

    /// Every place must be cleared once, before the first offer.
    void clear(Interval const &some_places);
    void offer(Entry const &entry);
    /// Once all the steps from 0 to `places()` are done, in order, the best is first.
    void sort(Interval const &steps);

  private:
    virtual Entry load(Int place) = 0;
    virtual void store(Int place, Entry const &entry) = 0;

    Int beats(Entry const &entry, Entry const &other) const;
    /// Puts `entry` in place of the top of a heap of `size`.
    void replace_top(Entry const &entry, Int size);

    Emitter &emitter_;
    spec::Dtype const &dtype_;
    bool prefers_largest_;
    Int places_;
};

} // namespace nkjit
