// The products of a step, on register tiles of f32 FMAs. An invocation's cells come column by column, each with its
// rows of the tile. The whole workgroup must reach each of these, and leaves it with the workgroup's memory free.
#pragma once

#include "compiler/passes/simt/attention/source.hpp"

namespace nkjit::simt::attention {

class Products {
  public:
    /// An operand of the owned side, and its place in workgroup memory.
    struct Held {
        Source source;
        unsigned start;
    };

    struct Mixed {
        Values sums;   // For the invocation's channels.
        Values totals; // Of each row's visible weights, if they were asked for.
    };

    /// `shared` is from allocate().
    Products(OwnedTile const &tile, mlir::Value shared);
    static mlir::Value allocate(Group &group);

    Held hold(Source source);
    Values dot(Held const &owned, Source const &streamed) const;
    /// The weights are cells of the step at `first`. Hidden ones, and what they would weigh, may be anything.
    Mixed mix(mlir::ValueRange weights, Source const &streamed, Int first, bool with_totals) const;
    /// The cells of the step at `first`, with `hidden` for those outside the band.
    Values mask(Values const &cells, Int first, mlir::Value hidden) const;

    using Combine = llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)>;
    /// Combines each row's value over the invocations that share the row, in one order for all of them.
    Values reduce(Values rows, mlir::Value identity, Combine combine) const;

  private:
    /// Some rows, or channels, and how far apart workgroup memory has them.
    struct Axis {
        Int first;
        unsigned count, stride;
    };

    void stage(Source const &source, unsigned start, Axis const &indices, Axis const &channels) const;
    /// Some neighbouring floats. If they are whole vectors, they start at one.
    Values read(Int first, unsigned count) const;
    void write(mlir::ValueRange values, Int first) const;
    /// Where the invocation's rows are in one `column` of the weights.
    Int weights_at(Int column) const;
    Int is_inside(Int first, unsigned count) const;
    Values mix_chunk(Source const &streamed, Int first, Interval const &chunk, mlir::ValueRange state,
                     bool masked) const;

    Group &group_;
    Emitter &emitter_ = group_.emitter;
    GpuAttentionSchedule const &schedule_ = group_.schedule;
    GpuAttentionMemory const &memory_ = group_.memory;
    mlir::Value shared_;
    Interval seen_by_any_, seen_by_all_;
    llvm::SmallVector<Interval> seen_; // By each of the invocation's rows.
    unsigned held_ = 0;
};

} // namespace nkjit::simt::attention
