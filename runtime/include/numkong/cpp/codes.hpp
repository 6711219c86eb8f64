// From numbers to the codes of each dtype and back, by the rules of nk_jit_cast. Floats are rounded in integers, so the
// thread's rounding mode makes no difference.
#pragma once

#include "numkong/types.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace ashvardanian::numkong::detail {

enum class encoding_t : std::uint8_t {
    ieee,         // The top exponent holds the infinities and NaNs.
    one_nan,      // Only the top code is NaN.
    finite,       // Every code is a number.
    power_of_two, // No mantissa. The least code is zero, and the top one NaN.
    whole,
};

struct format_t {
    nk_dtype_t dtype;
    encoding_t encoding;
    bool is_signed;
    unsigned bits; // That a value takes in memory.
    unsigned exponent_bits = 0, mantissa_bits = 0;

    constexpr int bias() const noexcept { return (1 << (exponent_bits - 1)) - 1; }
    constexpr std::uint64_t top_code() const noexcept { return (1ULL << (exponent_bits + mantissa_bits)) - 1; }
    constexpr std::uint64_t sign_code() const noexcept { return is_signed ? top_code() + 1 : 0; }
    constexpr std::uint64_t largest_code() const noexcept {
        if (encoding == encoding_t::ieee) return top_code() - (1ULL << mantissa_bits);
        return encoding == encoding_t::finite ? top_code() : top_code() - 1;
    }
};

// clang-format off
inline constexpr format_t formats[] = {
    {nk_f64_k,   encoding_t::ieee,         true,  64, 11, 52},
    {nk_f32_k,   encoding_t::ieee,         true,  32,  8, 23},
    {nk_bf16_k,  encoding_t::ieee,         true,  16,  8,  7},
    {nk_f16_k,   encoding_t::ieee,         true,  16,  5, 10},
    {nk_e5m2_k,  encoding_t::ieee,         true,   8,  5,  2},
    {nk_e4m3_k,  encoding_t::one_nan,      true,   8,  4,  3},
    {nk_e3m2_k,  encoding_t::finite,       true,   8,  3,  2},
    {nk_e2m3_k,  encoding_t::finite,       true,   8,  2,  3},
    {nk_e2m1_k,  encoding_t::finite,       true,   4,  2,  1},
    {nk_ue4m3_k, encoding_t::one_nan,      false,  8,  4,  3},
    {nk_ue8m0_k, encoding_t::power_of_two, false,  8,  8,  0},
    {nk_i64_k, encoding_t::whole, true, 64}, {nk_u64_k, encoding_t::whole, false, 64},
    {nk_i32_k, encoding_t::whole, true, 32}, {nk_u32_k, encoding_t::whole, false, 32},
    {nk_i16_k, encoding_t::whole, true, 16}, {nk_u16_k, encoding_t::whole, false, 16},
    {nk_i8_k,  encoding_t::whole, true,  8}, {nk_u8_k,  encoding_t::whole, false,  8},
    {nk_i4_k,  encoding_t::whole, true,  4}, {nk_u4_k,  encoding_t::whole, false,  4},
    {nk_u1_k,  encoding_t::whole, false, 1},
};
// clang-format on

consteval format_t format_of(nk_dtype_t dtype) noexcept {
    format_t const *format = formats;
    while (format->dtype != dtype) ++format;
    return *format;
}

inline constexpr format_t f64_format = format_of(nk_f64_k);

/// The code of a finite f64 that has no sign, as if the exponent had no upper end.
constexpr std::uint64_t round_magnitude(std::uint64_t magnitude, format_t const &to) noexcept {
    constexpr unsigned places = f64_format.mantissa_bits;
    int const exponent = static_cast<int>(magnitude >> places) - f64_format.bias() + to.bias();
    if (to.encoding == encoding_t::power_of_two) // Rounds down and stops above zero, as an MX scale does.
        return magnitude == 0 ? 0 : static_cast<std::uint64_t>(exponent < 1 ? 1 : exponent);

    // Subnormals share the least exponent's last place, and a carry out of the mantissa raises the exponent.
    int const kept = exponent < 1 ? 1 : exponent;
    unsigned const dropped = places - to.mantissa_bits + static_cast<unsigned>(kept - exponent);
    if (dropped > places + 1) return 0;
    std::uint64_t const significand = (magnitude & ((1ULL << places) - 1)) | (1ULL << places);
    std::uint64_t const rounded =
        (significand + (1ULL << (dropped - 1)) - 1 + ((significand >> dropped) & 1)) >> dropped;
    return (static_cast<std::uint64_t>(kept - 1) << to.mantissa_bits) + rounded;
}

/// `to` is narrower than f64.
constexpr std::uint64_t encode_float(double number, format_t const &to) noexcept {
    auto const bits = std::bit_cast<std::uint64_t>(number);
    std::uint64_t const magnitude = bits & f64_format.top_code(), infinity = f64_format.largest_code() + 1;
    std::uint64_t const sign = bits == magnitude ? 0 : to.sign_code(), largest = to.largest_code();
    bool const is_ieee = to.encoding == encoding_t::ieee;
    if (magnitude == infinity) return sign | (is_ieee ? largest + 1 : largest);
    if (magnitude > infinity) {
        if (to.encoding == encoding_t::finite) return 0;
        return sign | (largest + 1) | (is_ieee ? 1ULL << (to.mantissa_bits - 1) : 0);
    }
    std::uint64_t const code = round_magnitude(magnitude, to);
    return sign | (code < largest ? code : largest);
}

/// `from` is narrower than f32, which therefore holds the result exactly.
constexpr float decode_float(std::uint64_t code, format_t const &from) noexcept {
    std::uint64_t const magnitude = code & from.top_code(), one = 1ULL << from.mantissa_bits;
    float value = std::numeric_limits<float>::quiet_NaN();
    if (magnitude <= from.largest_code()) {
        bool const is_normal = magnitude >= one;
        int const exponent = is_normal ? static_cast<int>(magnitude >> from.mantissa_bits) : 1;
        int const last_place = exponent - from.bias() - static_cast<int>(from.mantissa_bits) + f64_format.bias();
        auto const unit = std::bit_cast<double>(static_cast<std::uint64_t>(last_place) << f64_format.mantissa_bits);
        value = static_cast<float>(static_cast<double>(magnitude % one + (is_normal ? one : 0)) * unit);
    } else if (from.encoding == encoding_t::ieee && magnitude == from.largest_code() + 1) {
        value = std::numeric_limits<float>::infinity();
    }
    return code & from.sign_code() ? -value : value;
}

/// The nearest whole number that `to` holds, and the even one at a tie.
template <typename Whole, typename Number>
constexpr Whole encode_whole(Number number, format_t const &to) noexcept {
    if (to.bits == 1) return number > Number{};
    auto const most = static_cast<Whole>(~0ULL >> (64 - to.bits + to.is_signed));
    auto const least = static_cast<Whole>(to.is_signed ? ~most : 0);
    if constexpr (std::is_integral_v<Number>) {
        if (std::cmp_less(+number, least)) return least;
        return std::cmp_greater(+number, most) ? most : static_cast<Whole>(number);
    } else {
        if (number >= static_cast<Number>(most)) return most;
        if (number <= static_cast<Number>(least)) return least;
        if (!(number > static_cast<Number>(least))) return 0; // NaN.
        auto const whole = static_cast<Whole>(number);
        Number const twice_rest = 2 * (number - static_cast<Number>(whole));
        bool const is_odd = whole % 2 != 0;
        if (is_odd ? twice_rest >= 1 : twice_rest > 1) return static_cast<Whole>(whole + 1);
        if (is_odd ? twice_rest <= -1 : twice_rest < -1) return static_cast<Whole>(whole - 1);
        return whole;
    }
}

} // namespace ashvardanian::numkong::detail
