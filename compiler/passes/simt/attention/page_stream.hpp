// A subgroup's two products with a step of a page, which it loads straight into registers. An invocation's cells come
// key by key, or channel by channel, each with all of its rows of the tile.
#pragma once

#include "compiler/passes/simt/attention/source.hpp"
#include "compiler/schedule/gpu_decode.hpp"

namespace nkjit::simt::attention {

class PageStream {
  public:
    /// The page, and the first key's place in the segment.
    struct Step {
        Int page, first;
    };

    /// `shared` is the address of the workgroup's memory.
    PageStream(OwnedTile const &tile, DecodePlan const &plan, Int shared);

    /// The invocation's rows of the tile, and its keys of a step or its channels of the slice.
    unsigned rows() const { return plan_.rows / plan_.along; }
    Int row(unsigned index) const;
    Int key_or_channel(unsigned index) const { return outer_ + std::int64_t{index} * plan_.across; }
    /// A subgroup's share of the workgroup's memory.
    Int area(Int subgroup) const { return shared_ + subgroup * plan_.area_bytes + plan_.first_area; }

    /// For the whole workgroup, which must then meet at a barrier. The tensor scale is left out.
    void hold_queries() const;

    /// A chunk of the step's keys, and their dots added to `scores`.
    Values fetch_keys(Step const &step, Int channel) const;
    Values dot(mlir::ValueRange keys, Int channel, Values scores) const;

    /// A batch of the slice of the step's values, and words of the scales of them all.
    Values fetch_values(Step const &step, Int batch) const;
    Values fetch_value_scales(Step const &step) const;
    /// One for each of the invocation's keys, or none if the dtype has none.
    Values fetch_tensor_scales(Step const &step, tile::Plane plane) const;
    /// Leaves the weights, and the values' scales, in the subgroup's area. `seen` counts from the
    /// step's first key. The values and scales of other keys may be anything.
    void share(mlir::ValueRange weights, mlir::ValueRange scales, Interval const &seen) const;
    /// Adds the values under those weights to `sums`, once the subgroup has met at a barrier.
    Values mix(Values const &values, Int batch, Interval const &seen, Values sums) const;

  private:
    /// Some neighbouring scales of the values, which one invocation decodes for all.
    struct ScaleWord {
        Int block, key;
    };

    static Int address(Step const &step, Int offset) { return step.page + widen(offset); }
    static Int key_in_page(Step const &step) { return step.first % spec::page_keys; }
    Values fetch_key_piece(Step const &step, Int key, Int piece) const;
    Int first_of_run(unsigned run, unsigned length) const {
        return (inner_ + std::int64_t{run} * plan_.along) * length;
    }
    Int first_value(Int batch, unsigned run) const {
        return first_of_run(run, plan_.value_run) + batch * (plan_.step / plan_.batches);
    }
    llvm::SmallVector<ScaleWord> scale_words() const;
    Int scale_row(Int block) const { return area_ + (block + plan_.rows) * plan_.step_pitch; }
    Values without_hidden(llvm::ArrayRef<mlir::Value> values, Int batch, Interval const &seen) const;

    mlir::Value scale_of(Int code) const;
    /// The operands for eight codes, times `scales`, which are one operand or as many.
    Values decode(mlir::ValueRange words, mlir::ValueRange scales) const;
    void write_operand(mlir::Value number, Int row_address, Int index) const;
    Values read_operands(Int row_address, Int index) const;
    /// Adds eight elements of each streamed row times those at `index` of the few rows, which are `pitch` apart.
    void multiply(llvm::function_ref<Values(unsigned)> streamed, Int few, unsigned pitch, Int index,
                  Values &sums) const;

    OwnedTile const &tile_;
    DecodePlan const &plan_;
    Group &group_ = tile_.group;
    Emitter &emitter_ = group_.emitter;
    spec::Dtype const &dtype_ = *group_.form.problem.dtype;
    spec::PageForm<std::int64_t> const form_{dtype_, group_.form.problem.depth};
    Int shared_, lane_, outer_, inner_, area_;
};

} // namespace nkjit::simt::attention
