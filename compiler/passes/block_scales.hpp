// Decodes block scales, and applies two of them to the sum over a block.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/schedule/scale_form.hpp"

namespace nkjit {

constexpr std::int64_t nan_code_of(spec::Dtype const &scale) {
    return (std::int64_t{1} << (scale.exponent_bits + scale.mantissa_bits)) - 1;
}

/// The f32 of each of a dtype's block scales, from codes in 32 bits.
mlir::Value scale_values(Int codes, spec::Dtype const &dtype);

/// The words of `form` for the scales of `dtype` whose codes are in 32-bit `codes`, each divided by 2^shift.
Values emit_scale(Int codes, spec::Dtype const &dtype, ScaleForm form, unsigned shift);

/// total + sum x a x b, for ScaleForm::factor and ScaleForm::halves.
mlir::Value add_scaled(Emitter &emitter, mlir::Value total, mlir::Value sum, mlir::ValueRange a, mlir::ValueRange b,
                       bool fused);

/// Whether ue8m0 scales are so far from 1 that a block's sum times one might not be a normal f32. Zero and NaN are not.
Int is_far(Int codes, spec::Dtype const &dtype);

/// The values of ue8m0 scales, each in one f32. The exponent's field is the code.
mlir::Value emit_power(Int codes, spec::Dtype const &dtype);

} // namespace nkjit
