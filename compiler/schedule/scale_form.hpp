// The forms in which a kernel holds a block's scale. All of them combine two scales with no overflow on the way.
#pragma once

#include "ir/spec/dtype.hpp"

namespace nkjit {

enum class ScaleForm : std::uint8_t {
    none,
    factor,   // Its value, where the product of any two is an f32.
    exponent, // Its logarithm, where an instruction multiplies by 2 to a power. Only for sums that are finite.
    halves,   // Two powers of two near its square root.
};

constexpr ScaleForm scale_form(spec::Dtype const &dtype, bool scales_by_exponent) {
    if (!dtype.scale) return ScaleForm::none;
    if (dtype.scale->exponent_bits < spec::f32.exponent_bits) return ScaleForm::factor;
    return scales_by_exponent ? ScaleForm::exponent : ScaleForm::halves;
}

/// The f32 values that hold one scale.
constexpr unsigned scale_words(ScaleForm form) {
    if (form == ScaleForm::none) return 0;
    return form == ScaleForm::halves ? 2 : 1;
}

} // namespace nkjit
