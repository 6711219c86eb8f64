// Numbers to and from the codes of a dtype, worked out from its record. `decode` and `encode` are always inlined, so
// that a record known at compile time folds into constants.
#pragma once

#include "ir/spec/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

namespace nkjit::command {

/// 2 to the `exponent`, which is in the normal range of a double.
constexpr double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + spec::f64.exponent_bias()) << 52);
}

constexpr std::uint64_t low_bits(unsigned count) { return count < 64 ? (std::uint64_t{1} << count) - 1 : UINT64_MAX; }

/// The code of an IEEE float's infinity. Every code below it is finite.
constexpr std::uint64_t infinity_code(spec::Dtype const &dtype) {
    return low_bits(dtype.exponent_bits) << dtype.mantissa_bits;
}

constexpr std::int64_t sign_extend(std::uint64_t code, unsigned bits) {
    return static_cast<std::int64_t>(code << (64 - bits)) >> (64 - bits);
}

/// A double cannot hold every 64-bit integer, and rounding twice can land on the wrong side of a tie. So this cuts the
/// integer short and sets its last bit if any was lost, which leaves a later rounding to a narrower type exact.
constexpr double round_to_odd(std::uint64_t magnitude) {
    int const excess = std::max(0, static_cast<int>(std::bit_width(magnitude)) - 53);
    std::uint64_t const kept = magnitude >> excess | ((magnitude & low_bits(excess)) != 0 ? 1 : 0);
    return static_cast<double>(static_cast<std::int64_t>(kept)) * power_of_two(excess);
}

[[gnu::always_inline]] constexpr double decode(spec::Dtype const &dtype, std::uint64_t code) {
    if (dtype == spec::f64) return std::bit_cast<double>(code);
    if (dtype == spec::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
    if (dtype.encoding == spec::Encoding::unsigned_integer) return round_to_odd(code);
    if (dtype.is_signed_integer()) {
        std::int64_t const value = sign_extend(code, dtype.bits);
        return value < 0 ? -round_to_odd(-static_cast<std::uint64_t>(value)) : round_to_odd(value);
    }
    std::uint64_t const magnitude = code & low_bits(dtype.bits - 1), sign = code >> (dtype.bits - 1) << 63;
    double value = magnitude == infinity_code(dtype) ? INFINITY : NAN;
    if (magnitude < infinity_code(dtype)) {
        // A subnormal has the exponent of the least normal, without its leading one.
        std::uint64_t const exponent = std::max<std::uint64_t>(magnitude >> dtype.mantissa_bits, 1);
        auto const significand = static_cast<std::int64_t>(magnitude - ((exponent - 1) << dtype.mantissa_bits));
        value = static_cast<double>(significand) *
                power_of_two(static_cast<int>(exponent - dtype.mantissa_bits) - dtype.exponent_bias());
    }
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | sign);
}

constexpr double largest_value(spec::Dtype const &dtype) {
    if (dtype.is_float()) return decode(dtype, infinity_code(dtype) - 1);
    return decode(dtype, low_bits(dtype.bits - (dtype.is_signed_integer() ? 1 : 0)));
}

constexpr double least_value(spec::Dtype const &dtype) {
    if (dtype.is_float()) return -largest_value(dtype);
    return dtype.is_signed_integer() ? -largest_value(dtype) - 1 : 0;
}

/// Whether `encode` covers it.
constexpr bool can_encode(spec::Dtype const &dtype) {
    return !dtype.scale && dtype.bits >= 8 && dtype.bits <= 32 &&
           (!dtype.is_float() || dtype.encoding == spec::Encoding::ieee_float);
}

/// Floats round to nearest even. Empty if a float overflows, or if an integer is not exactly `value`.
[[gnu::always_inline]] constexpr std::optional<std::uint64_t> encode(spec::Dtype const &dtype, double value) {
    if (!dtype.is_float()) {
        bool const in_range = least_value(dtype) <= value && value <= largest_value(dtype);
        if (!in_range || static_cast<double>(static_cast<std::int64_t>(value)) != value) return std::nullopt;
        return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) & low_bits(dtype.bits);
    }
    auto const bits = std::bit_cast<std::uint64_t>(value);
    std::uint64_t const magnitude = bits & low_bits(63), sign = bits >> 63 << (dtype.bits - 1);
    if (magnitude == infinity_code(spec::f64)) return sign | infinity_code(dtype);
    if (magnitude > infinity_code(spec::f64)) return sign | infinity_code(dtype) | low_bits(dtype.mantissa_bits);

    unsigned const dropped = 52 - dtype.mantissa_bits;
    double const least_normal = power_of_two(1 - dtype.exponent_bias());
    if (std::bit_cast<double>(magnitude) < least_normal) {
        // At this offset a double's last place is the dtype's least subnormal, so the addition does the rounding.
        double const offset = least_normal * power_of_two(static_cast<int>(dropped));
        return sign | (std::bit_cast<std::uint64_t>(std::bit_cast<double>(magnitude) + offset) & low_bits(52));
    }
    // A carry out of the mantissa raises the exponent, as it should.
    std::uint64_t const rebiased = magnitude - std::bit_cast<std::uint64_t>(least_normal / 2);
    std::uint64_t const code = (rebiased + low_bits(dropped - 1) + (rebiased >> dropped & 1)) >> dropped;
    if (code >= infinity_code(dtype)) return std::nullopt;
    return sign | code;
}

} // namespace nkjit::command
