// Turns numbers into codes, from the dtype records alone.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "ir/spec/dtype.hpp"

namespace nkjit {

/// The code of a float type's largest finite number.
constexpr std::int64_t largest_code(spec::Dtype const &dtype) {
    std::int64_t const all_ones = INT64_MAX >> (64 - dtype.code_bits());
    if (dtype.encoding == spec::Encoding::ieee_float) return all_ones - (std::int64_t{1} << dtype.mantissa_bits);
    return dtype.encoding == spec::Encoding::one_nan_float ? all_ones - 1 : all_ones;
}

constexpr std::int64_t infinity_code(spec::Dtype const &dtype) { return largest_code(dtype) + 1; }

/// That number's bits in `wide`.
constexpr std::int64_t largest_bits(spec::Dtype const &dtype, spec::Dtype const &wide) {
    return (largest_code(dtype) << (wide.mantissa_bits - dtype.mantissa_bits)) +
           (std::int64_t{wide.exponent_bias() - dtype.exponent_bias()} << wide.mantissa_bits);
}

/// Unsigned integers at another width.
Int resized(Int numbers, unsigned bits);

/// Floats as integers of their width, and back.
Int bits_of(Emitter &emitter, mlir::Value floats);
mlir::Value floats_of(Int bits);
/// The bits less the sign. They order as the magnitudes do, with NaN above infinity.
Int magnitude_of(Int bits);

/// Words of two bf16, which must hold both f32 but for bits that may be cut off. It costs less than rounding them.
Int bf16_pairs(Int low_bits, Int high_bits);

enum class Specials : std::uint8_t {
    kept,      // Where the dtype has them. Otherwise infinity saturates, and NaN gives the code 0.
    saturated, // Both become the largest finite number.
    absent,    // The caller knows that no magnitude is over the largest finite number.
};

/// The nearest codes of `to` to a float or a vector of floats, with ties to even, and saturating. They come in integers
/// of 32 bits, or of 64 if they need them. Only f32 becomes an integer code, and a lone bit is set for a value over 0.
Int emit_encode(Emitter &emitter, mlir::Value values, spec::Dtype const &to, Specials specials = Specials::kept);

} // namespace nkjit
