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

    bool is_decoded() const { return is_decoded_; }
    bool through_f16() const { return through_f16_; }
    std::int64_t lanes() const { return instruction_.shape.columns; }
    std::int64_t lane_bytes() const { return instruction_.sum->bits / 8; }
    std::int64_t vector_bytes() const { return lanes() * lane_bytes(); }
    /// From one part of a decoded vector to the next.
    std::int64_t part_bytes() const {
        return instruction_.is_scalable() ? spec::default_panel_columns * lane_bytes() : vector_bytes();
    }
    /// Whether its tiles fill scalable vectors, and not just their shortest part.
    bool stretches() const {
        bool const keeps_to_lanes = !selection.mixed_group && !decodes_by_table(*selection.b, emitter_.target());
        return instruction_.is_scalable() && (is_decoded_ || keeps_to_lanes);
    }
    /// Whether a tile needs no registers but those of its sums and operands.
    bool only_multiplies() const {
        return (is_decoded_ || *selection.b == selection.b_operand()) && scales == ScaleForm::none &&
               !selection.is_compensated() && !instruction_.counts_bits();
    }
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
    /// What a decoded chunk holds for that step and vector, from its codes.
    Values decode_b(Address at) const;
    std::int64_t decoded_vector_bytes() const { return vector_bytes() * selection.parts() / (through_f16_ ? 2 : 1); }
    /// One of its parts, over `b_gain`.
    mlir::Value load_decoded_part(Address at, std::int64_t part) const;
    /// A power of two. A RowForm holds A times it.
    double b_gain() const;
    /// Whether even a lone tile decodes B to memory. A conversion from there needs no shuffle across the vector, and
    /// so goes at twice the rate.
    bool decodes_to_stack() const { return through_f16_ && !is_decoded_; }
    /// Decodes each of `vectors`, one after another.
    Address decode_to_stack(llvm::ArrayRef<Address> vectors) const;
    /// The parts of a vector of a narrow dtype's words, as A's are staged.
    Values load_as_a(Address at, spec::Dtype const &dtype) const;
    /// The words of a vector of scales of `dtype`, from their codes, or of B, however it is held.
    Values scale_of(Int codes, spec::Dtype const &dtype) const;
    Values load_scale_codes(Address at, spec::Dtype const &dtype) const;
    Values load_b_scale(Address at) const;

    /// Whether a tile multiplies a block's sum by A's factor, which is exact, and then by B's as it adds it.
    bool scales_by_factors() const { return scales == ScaleForm::factor || scales == ScaleForm::halves; }
    /// Whether A's factors are in its staged elements already.
    bool stages_scaled() const { return scales_by_factors() && selection.a_operand().exponent_bits >= 8; }
    /// Whether a run's sums start at their correction, as the instruction holds them. A block's partial sums do not,
    /// since its first products need no addition otherwise.
    bool starts_corrected() const { return selection.b_bias && !(instruction_.partial && selection.b->block); }
    /// Whether corrections are floats, times A's factors.
    bool scales_corrections() const { return scales_by_factors() && selection.b_bias && !starts_corrected(); }
    /// A vector of scale codes, in 32 bits each.
    Int load_codes(Address at) const;
    /// The factors or exponents of A's scale codes. A far scale gets the factor 1, and has to be applied in halves.
    mlir::Value a_scale_word(Int codes) const;
    /// Those of a vector of B's scales, however it is held.
    mlir::Value load_b_scale_word(Address at) const;

    /// A vector of B's words, with its codes in the order that the instruction takes. `load_b` gives them so.
    mlir::Value arranged(mlir::Value words) const;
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
    Int load_words(Address at) const;
    Values load_b_words(Address at) const;
    mlir::Value count_bits(mlir::Value a, mlir::Value b) const;
    mlir::Value add_pairs(mlir::Value a, mlir::Value b) const;
    unsigned whole_shift(spec::Dtype const &dtype) const { return selection.takes_wholes() ? dtype.whole_shift() : 0; }
    /// The value of a product of 1, as the instruction makes it.
    double whole_unit() const;

    CpuEmitter &emitter_;
    spec::Instruction const &instruction_;
    bool is_decoded_, through_f16_;
};

} // namespace nkjit::cpu
