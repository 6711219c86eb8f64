// What the record of an instruction of the kind spec::Unit::lane_dot lets a kernel do: load A, load B, multiply, and
// add a finished run to its total.
#pragma once

#include "compiler/passes/cpu/cpu_emitter.hpp"
#include "compiler/passes/cpu/dialect.hpp"
#include "compiler/schedule/cpu_forms.hpp"

namespace nkjit::cpu {

/// Where a step's codes are in a chunk.
Int step_offset(ChunkForm const &form, Int step);

class LaneDot {
  public:
    LaneDot(CpuEmitter &emitter, MultiplierAttr multiplier);

    spec::Selection const selection;
    ScaleForm const scales;
    ChunkForm const b_form;

    std::int64_t lanes() const { return instruction_.shape.columns; }
    std::int64_t lane_bytes() const { return instruction_.sum->bits / 8; }
    std::int64_t vector_bytes() const { return lanes() * lane_bytes(); }
    /// The vectors that a vector of sums takes: 2 if they are compensated.
    unsigned sum_words() const { return selection.is_compensated() ? 2 : 1; }

    mlir::VectorType total_type() const { return emitter_.numbers(*selection.sum, lanes()); }
    /// What the instruction adds to.
    mlir::VectorType sum_type() const {
        return slots(instruction_.partial ? *instruction_.partial : *instruction_.sum);
    }
    /// An operand whose every element is 1.
    mlir::Value ones() const { return emitter_.constant(slots(selection.a_operand()), 1); }

    /// The lane at `at`, in every lane.
    mlir::Value load_a(Address at) const;
    /// The parts of one step of a vector of B's columns.
    Values load_b(Address at) const;
    /// The parts of a vector of a narrow dtype's words, as A's are staged.
    Values load_as_a(Address at, spec::Dtype const &dtype) const;
    /// The words of a vector of scales of `dtype`, from their codes, or of B, however it is held.
    Values load_scale_codes(Address at, spec::Dtype const &dtype) const;
    Values load_b_scale(Address at) const;

    /// The instruction alone.
    mlir::Value multiply_add(mlir::Value sums, mlir::Value a, mlir::Value b) const;
    /// Adds to the `sum_words` values of `sums`.
    void accumulate(llvm::MutableArrayRef<mlir::Value> sums, mlir::Value a, mlir::Value b) const;
    /// One sum for each lane, from the instruction's partial ones.
    mlir::Value gather(mlir::Value sums) const;
    mlir::Value add_run(mlir::Value total, mlir::Value run, mlir::ValueRange a_scale, mlir::ValueRange b_scale) const;

    /// What multiplying a biased A added to the sums of these columns.
    Int excess(mlir::Value column_sums) const { return emitter_.integer(column_sums) * selection.a_bias; }
    /// A vector of an operand, as numbers of its own width.
    mlir::Value typed(mlir::Value operand) const { return emitter_.bitcast(operand, slots(selection.a_operand())); }

  private:
    mlir::VectorType slots(spec::Dtype const &dtype) const;
    mlir::Value count_bits(mlir::Value a, mlir::Value b) const;
    unsigned whole_shift(spec::Dtype const &dtype) const { return selection.takes_wholes() ? dtype.whole_shift() : 0; }

    CpuEmitter &emitter_;
    spec::Instruction const &instruction_;
    bool is_decoded_;
};

} // namespace nkjit::cpu
