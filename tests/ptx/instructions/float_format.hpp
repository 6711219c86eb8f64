// Floating-point formats, with doubles as the common ground.
#pragma once

#include "instructions/lanewise.hpp"

#include <cfenv>
#include <cmath>

namespace ptx {

enum class Rounding : u8 { nearest, zero, down, up, nearest_away };

/// From `rn`, `rz`, `rm`, `rp` or `rna`, with or without a last `i`. Nothing means to nearest.
Rounding rounding_named(std::string_view name);

/// For an exponent that a normal double has.
inline double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<u64>(exponent + 1023) << 52); }

struct FloatFormat {
    enum Specials : u8 { ieee, only_nan, none };
    int exponent_bits, mantissa_bits;
    Specials specials = ieee;

    int bits() const { return 1 + exponent_bits + mantissa_bits; }
    int bias() const { return (1 << (exponent_bits - 1)) - 1; }
    u64 sign() const { return u64{1} << (bits() - 1); }
    u64 infinity() const { return low_bits(exponent_bits) << mantissa_bits; }
    u64 largest() const { return specials == ieee ? infinity() - 1 : sign() - (specials == only_nan ? 2 : 1); }
    /// The canonical one. A format without NaN gives its largest value.
    u64 nan() const { return sign() - 1; }
    /// A subnormal becomes a zero of the same sign.
    u64 flush(u64 code) const { return code & infinity() ? code : code & sign(); }

    /// Ignores the bits above the format's.
    double value(u64 code) const;
    u64 code(double value, Rounding rounding = Rounding::nearest, bool saturates = false) const;
};

/// How a type holds its floats: one, or two with the first in the low half.
struct FloatLayout {
    explicit FloatLayout(Type type);
    FloatFormat format{};
    int count = 1, stride = 0;

    u64 element(u64 word, int index) const { return word >> index * stride & low_bits(format.bits()); }
};

/// `a + b`, whose last bit is set if it is inexact, so that rounding it again to a narrower format is right.
double sum_rounded_to_odd(double a, double b, Rounding later);

/// What `.sat` does.
inline double clamp_to_unit(double value) { return value > 0 ? std::fmin(value, 1.0) : 0.0; }

/// Calls `f` with the host rounding that way. It must read its inputs from volatile variables.
template <class F>
double with_host_rounding(Rounding rounding, F f) {
    constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (rounding == Rounding::nearest) return f();
    std::fesetround(modes[static_cast<int>(rounding)]);
    double const volatile result = f();
    std::fesetround(FE_TONEAREST);
    return result;
}

/// A card gives one NaN for every f32 result.
inline float canonical(float value) { return std::isnan(value) ? std::bit_cast<float>(0x7FFFFFFF) : value; }

} // namespace ptx
