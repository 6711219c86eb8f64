// Turns each code of a vector of 32-bit words into a vector of f32, within its own lane, and f32 into operands.
#pragma once

#include "compiler/passes/cpu/cpu_emitter.hpp"
#include "ir/spec/instruction.hpp"

namespace nkjit::cpu {

class WordFloats {
  public:
    WordFloats(CpuEmitter &emitter, Int words, spec::Dtype const &codes);

    /// The code that starts at `bit`, over unit(). It is emitted now, so that the others hold no registers meanwhile.
    mlir::Value at(std::int64_t bit) const;

    /// A power of two. It is 1 unless the dtype has blocks, whose scales can take it up for nothing.
    static double unit(spec::Dtype const &codes, CpuTarget const &target);

  private:
    CpuEmitter *emitter_;
    Int words_;
    spec::Dtype const *codes_;
    llvm::SmallVector<Values, 2> shared_; // What serves several codes, for each shift within a byte.
};

/// A vector of f32 as numbers of `operand`, rounded to nearest.
mlir::Value narrowed(CpuEmitter &emitter, mlir::Value floats, spec::Dtype const &operand);

/// The field of `dtype` that starts at `bit` of each slot, as an integer of the slot's width.
Int integer_field(Int slots, std::int64_t bit, spec::Dtype const &dtype);

/// Any instruction of this operand, for unpack().
spec::Instruction const &instruction_taking(spec::Dtype const &operand);

} // namespace nkjit::cpu
