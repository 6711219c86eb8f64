// The arithmetic of an online softmax. A row has its largest logit so far, and its total weight under that.
#pragma once

#include "compiler/passes/simt/attention/owned_tile.hpp"

namespace nkjit::simt::attention {

/// 2 to a power of at most 0, which is exactly 1 at 0.
mlir::Value power_of_two(Group &group, mlir::Value power);

/// Weights are at most 1. An operand of a short range takes them times 2 to this, so that small ones still count.
constexpr int boost_for(spec::Dtype const &operand) {
    return operand.exponent_bits < spec::f32.exponent_bits ? operand.exponent_bias() : 0;
}

class Softmax {
  public:
    explicit Softmax(Group &group);

    /// The largest logit of a row that has seen no key.
    mlir::Value lowest() const { return lowest_; }
    /// exp((logit - largest) x gain)
    mlir::Value weigh(mlir::Value logit, mlir::Value largest) const;
    Int is_blind(mlir::Value total) const;
    /// Writes a row's log-sum-exp, if the caller wants it and this is the first slice.
    void store_log(Int task, mlir::Value largest, mlir::Value total) const;

  private:
    Group &group_;
    Emitter &emitter_ = group_.emitter;
    mlir::Value lowest_, binary_gain_;
};

} // namespace nkjit::simt::attention
