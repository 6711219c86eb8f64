// Turns the words of a cache's page into an instruction's operands.
#pragma once

#include "compiler/passes/band.hpp"
#include "compiler/passes/cpu/dialect.hpp"
#include "compiler/passes/cpu/word_floats.hpp"
#include "ir/spec/cache.hpp"

namespace nkjit::cpu {

/// Reads a window of one half of a page: some rows of words, by some columns. A column is a key, or a channel of the
/// values.
class PageReader {
  public:
    /// Leaves the window's scales at `spare`, as f32.
    PageReader(CpuEmitter &emitter, ReadingAttr reading, Address page, Int depth, Interval words, Interval columns,
               Address spare);

    /// The steps that a row of words holds.
    std::int64_t parts() const { return spec::word_codes(from_) * to_.bits / 32; }

    /// Whether every lane is decoded alike and by itself, so that `read` works for vectors of any length.
    bool keeps_to_lanes() const;

    /// Emits one part when it is asked for, so that the others hold no registers meanwhile.
    using Parts = std::function<mlir::Value(std::int64_t)>;

    /// The parts of `vectors` vectors of words. `row` and `column` count from the window's first.
    llvm::SmallVector<Parts> read(Int row, Int column, std::int64_t vectors) const;

  private:
    void prepare_scales(Address page) const;
    /// The prepared scale of a code, in the `vector`-th vector from a place in the window.
    mlir::Value scale(Int row, Int column, std::int64_t vector, std::int64_t code) const;
    Parts operands(Int words, Parts const &scale) const;

    CpuEmitter &emitter_;
    spec::Dtype const &from_, &to_;
    bool is_values_, is_tensor_scaled_;
    std::int64_t lanes_;
    spec::PageForm<Int> form_;
    spec::PlaneForm<Int> plane_;
    Int pitch_;
    Interval words_, columns_;
    Address codes_, spare_;
};

} // namespace nkjit::cpu
