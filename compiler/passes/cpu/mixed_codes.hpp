// A pack's codes as the operands of an instruction whose rows are wider: in their own order, times their scales.
#pragma once

#include "compiler/passes/cpu/word_floats.hpp"
#include "ir/spec/selection.hpp"

namespace nkjit::cpu {

/// One step of a vector of B's columns, for a selection that has a `mixed_group`.
class MixedCodes {
  public:
    /// `factors` are what load_factors() gave for the step's block, or null if the dtype has none.
    MixedCodes(CpuEmitter &emitter, spec::Selection const &selection, Address codes, mlir::Value factors);

    static mlir::Value load_factors(CpuEmitter &emitter, spec::Dtype const &dtype, Address scales);

    /// It is emitted now, so that the other parts hold no registers meanwhile.
    mlir::Value part(std::int64_t index) const;

  private:
    mlir::Value element(std::int64_t index) const;
    /// The two bf16 of that byte of each word.
    mlir::Value look_up_pair(std::int64_t byte) const;

    CpuEmitter *emitter_;
    spec::Selection const *selection_;
    mlir::Value factors_;
    std::optional<WordFloats> floats_;
    Values nibbles_;   // If pairs are looked up: bytes that end in the even codes, and in the odd ones.
    Values looked_up_; // All the parts, if tables give them at once.
};

} // namespace nkjit::cpu
