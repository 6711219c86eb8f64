// Which values may be converted to a dtype. The library's casts saturate, but here a value that would be changed by
// more than rounding is refused, since the result would be wrong with nothing to show it.
#pragma once

#include "tools/command/array.hpp"

#include <cmath>
#include <limits>

namespace nkjit::command {

/// `Real` is float or double.
template <typename Real>
struct Admission {
    Real least, most;
    bool only_whole, nan, infinities;
    Real vanishing; // Magnitudes up to this round to zero.

    /// For the values of `array`.
    static Admission into(spec::Dtype const &dtype, Array const &array);

    /// It has no branch, so that loops over it are vectorised.
    bool admits(Real value) const {
        constexpr Real rounder = Real{1.5} / std::numeric_limits<Real>::epsilon(); // Its last place is 1.
        bool fits = !only_whole;
        fits |= value + rounder - rounder == value;
        fits &= least <= value;
        fits &= value <= most;
        fits |= static_cast<int>(nan) & static_cast<int>(std::isnan(value));
        fits |= static_cast<int>(infinities) & static_cast<int>(std::abs(value) > std::numeric_limits<Real>::max());
        return fits;
    }
};

/// Fails with the rule that `value` breaks. `text` is its exact digits.
[[noreturn]] void refuse_value(Array const &array, std::uint64_t row, std::uint64_t column, double value,
                               std::string const &text, spec::Dtype const &dtype);

} // namespace nkjit::command
