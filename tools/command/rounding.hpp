// Rounding twice can land on the wrong side of a tie. So on its way to a narrower type, a number is cut short to f32
// with its last bit set if any was lost, and the later rounding gives what a single one would.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

namespace nkjit::command {

inline float round_to_odd(double value) {
    auto const nearest = static_cast<float>(value);
    std::uint32_t const went_up = std::abs(nearest) > std::abs(value), went_down = std::abs(nearest) < std::abs(value);
    return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - went_up) | went_up | went_down);
}

template <std::integral Integer>
float round_to_odd(Integer value) {
    bool const negative = std::cmp_less(value, 0);
    auto const bits = static_cast<std::uint64_t>(value);
    std::uint64_t const magnitude = negative ? -bits : bits;
    int const excess = std::max(0, static_cast<int>(std::bit_width(magnitude)) - std::numeric_limits<float>::digits);
    std::uint64_t const kept = magnitude >> excess, lost = kept << excess != magnitude;
    auto const rounded = static_cast<float>((kept | lost) << excess);
    return negative ? -rounded : rounded;
}

} // namespace nkjit::command
