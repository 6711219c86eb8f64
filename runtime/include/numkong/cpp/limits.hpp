// std::numeric_limits of the scalars. Without this, every limit would compile, and be 0.
#pragma once

#include "numkong/cpp/scalars.hpp"

#include <limits>

// NOLINTBEGIN(readability-identifier-naming): the standard fixes these names.

/// Those of one lane. What is not given here is as for the built-in type to which the scalar converts.
template <nk_dtype_t dtype, typename Raw>
// NOLINTNEXTLINE(bugprone-std-namespace-modification): it is specialized for a type of ours, which is allowed.
class std::numeric_limits<ashvardanian::numkong::scalar<dtype, Raw>>
    : public std::numeric_limits<typename ashvardanian::numkong::scalar<dtype, Raw>::number_t> {
    using scalar_t = ashvardanian::numkong::scalar<dtype, Raw>;
    using encoding_t = ashvardanian::numkong::detail::encoding_t;
    using widest_t = std::numeric_limits<double>;

    static constexpr auto format = ashvardanian::numkong::detail::format_of(dtype);
    static constexpr bool is_whole = format.encoding == encoding_t::whole;
    static constexpr int millionths_of_log10_2 = 301'030;

  public:
    static constexpr bool is_signed = format.is_signed, is_modulo = false, is_iec559 = std::floating_point<Raw>;
    static constexpr bool has_infinity = format.encoding == encoding_t::ieee, has_signaling_NaN = false;
    static constexpr bool has_quiet_NaN = !is_whole && format.encoding != encoding_t::finite;

    static constexpr int digits = static_cast<int>(is_whole ? format.bits - is_signed : format.mantissa_bits + 1);
    static constexpr int min_exponent = is_whole ? 0 : 2 - format.bias();
    static constexpr int max_exponent =
        is_whole ? 0 : static_cast<int>(format.largest_code() >> format.mantissa_bits) - format.bias() + 1;
    static constexpr int digits10 = (is_whole ? digits : digits - 1) * millionths_of_log10_2 / 1'000'000;
    static constexpr int max_digits10 = is_whole ? 0 : 2 + digits * millionths_of_log10_2 / 1'000'000;
    static constexpr int min_exponent10 = (min_exponent - 1) * millionths_of_log10_2 / 1'000'000;
    static constexpr int max_exponent10 = max_exponent * millionths_of_log10_2 / 1'000'000;

    // A scalar saturates, so the widest limits become its own.
    static constexpr scalar_t max() noexcept { return widest_t::max(); }
    static constexpr scalar_t lowest() noexcept { return is_signed ? widest_t::lowest() : 0; }
    static constexpr scalar_t infinity() noexcept { return widest_t::infinity(); }
    static constexpr scalar_t quiet_NaN() noexcept { return widest_t::quiet_NaN(); }
    static constexpr scalar_t signaling_NaN() noexcept { return quiet_NaN(); }

    static constexpr scalar_t min() noexcept { return is_whole ? lowest() : power_of_two(min_exponent - 1); }
    static constexpr scalar_t denorm_min() noexcept { return power_of_two(min_exponent - digits); }
    static constexpr scalar_t epsilon() noexcept { return power_of_two(1 - digits); }
    static constexpr scalar_t round_error() noexcept { return power_of_two(-1); }

  private:
    /// For an exponent of at most 0. The standard has 0 for these limits of an integer.
    static constexpr scalar_t power_of_two(int exponent) noexcept {
        double power = is_whole ? 0 : 1;
        for (; exponent < 0; ++exponent) power /= 2;
        return power;
    }
};

// NOLINTEND(readability-identifier-naming)
