#include "tools/command/admission.hpp"

#include "tools/command/error.hpp"

namespace nkjit::command {
namespace {

using spec::Encoding;

/// The step between a float's largest values.
double last_step(spec::Dtype const &dtype) {
    int const top_exponent = (1 << dtype.exponent_bits) - (dtype.encoding == Encoding::ieee_float ? 2 : 1);
    return std::ldexp(1, top_exponent - dtype.exponent_bias() - static_cast<int>(dtype.mantissa_bits));
}

double largest_value(spec::Dtype const &dtype) {
    return last_step(dtype) * ((2 << dtype.mantissa_bits) - (dtype.encoding == Encoding::one_nan_float ? 2 : 1));
}

/// Block scales stretch the elements over the range of f32, from which they are cast.
spec::Dtype range_of(spec::Dtype const &dtype) { return dtype.block ? spec::f32 : dtype; }

template <typename Real>
Real most_that_rounds_into(spec::Dtype const &dtype) {
    if (dtype.bits >= 8 * sizeof(Real)) return std::numeric_limits<Real>::max();
    auto const tie = static_cast<Real>(largest_value(dtype) + last_step(dtype) / 2);
    // The largest code is even only where a NaN lies above it.
    return dtype.encoding == Encoding::one_nan_float ? tie : std::nextafter(tie, Real{0});
}

} // namespace

template <typename Real>
Admission<Real> Admission<Real>::into(spec::Dtype const &dtype, Array const &array) {
    if (dtype == spec::u1) {
        // Other integers may be bytes of packed bits, whose signs would mean nothing.
        Real const most = array.dtype->is_float() ? std::numeric_limits<Real>::infinity() : 1;
        return {-most, most, false, false, false, 0};
    }
    if (!dtype.is_float())
        return {static_cast<Real>(dtype.least_whole()), static_cast<Real>(dtype.most_whole()), true, false, false, 0};
    Real const most = most_that_rounds_into<Real>(range_of(dtype));
    Real const vanishing = std::ldexp(Real{1}, -1 - static_cast<int>(range_of(dtype).whole_shift()));
    bool const infinities = dtype.encoding == Encoding::ieee_float && !dtype.block; // One would make its block NaN.
    return {-most, most, false, dtype.encoding != Encoding::finite_float, infinities, vanishing};
}

template struct Admission<float>;
template struct Admission<double>;

void refuse_value(Array const &array, std::uint64_t row, std::uint64_t column, double value, std::string const &text,
                  spec::Dtype const &dtype) {
    std::string const place =
        concatenate(array.name, " has ", text, " at ", array.describe_row(row), ", column ", column);
    if (dtype == spec::u1 && !std::isnan(value))
        fail(place, ", but integers become u1 only if they are 0, 1 or -1; ",
             *array.dtype == spec::u8 ? "pass --packed-bits if the rows come from numpy.packbits, or else " : "",
             "save booleans, such as array > 0");
    if (!dtype.is_float() && dtype != spec::u1)
        fail(place, ", but ", dtype.name, " holds only whole numbers from ", dtype.least_whole(), " to ",
             dtype.most_whole(), "; quantise the data first, or choose a floating-point --dtype");
    if (!std::isfinite(value))
        fail(place, ", but ", dtype.name, " has no ", std::isnan(value) ? "NaN" : "infinity",
             "; replace such values, or choose a --dtype that has them");
    fail(place, ", which overflows ", dtype.name, ", whose largest value is ", dtype.block ? "at most " : "",
         largest_value(range_of(dtype)), "; scale the data, or choose a --dtype with more range");
}

} // namespace nkjit::command
