// A product that keeps only the best of each row, in the spans of spec::SearchSpans. No workgroup sees a whole row, so
// each leaves its cells that reach the row's worst as candidates, and one invocation for each row then merges those.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/band.hpp"
#include "compiler/passes/grid_form.hpp"
#include "compiler/targets/gpu_target.hpp"
#include "ir/spec/search.hpp"

namespace nkjit::simt {

class Search {
  public:
    Search(Emitter &emitter, GridForm const &form, Arguments const &arguments, GpuTarget const &target,
           std::int64_t depth_span);

    /// Whether this span is one of a window's product. Then come that window, and which of its spans this is.
    Int multiplies() const { return in_windows() & (in_window_ < spans_.multiplies); }
    Interval const &window() const { return window_; }
    Int depth_span_number() const { return in_window_; }
    /// What it takes from the start of the carry.
    Int carry_bytes() const { return spans_.carry_bytes; }

    /// What a cell of the row must reach. `row` must exist.
    mlir::Value bound(Int row) const;
    /// Leaves the cell as a candidate, if it reaches `bound` and its column is allowed.
    void propose(Int row, Int column, mlir::Value value, mlir::Value bound) const;

    /// Does what a span that does not multiply has for this row.
    void tend(Int row) const;

  private:
    class Row;

    Int in_windows() const { return (spans_.clears <= span_) & (span_ < spans_.first_sort()); }
    Interval piece(Int number, Int end) const;
    Int address_of(mlir::Value matrix) const { return emitter_.integer(arguments_.words(matrix).address); }
    Int count_address(Int row) const;
    Int counter_address(Int row) const;
    Int candidate_address(Int row, Int number) const;
    void merge(Row &leaders, Int row) const;

    Emitter &emitter_;
    mutable tile::KeepBestOp op_;
    Arguments const &arguments_;
    spec::Dtype const &dtype_;
    Interval rows_, columns_;
    spec::SearchSpans<Int> spans_;
    Int span_, in_window_, carry_, is_counting_;
    Interval window_;
};

} // namespace nkjit::simt
