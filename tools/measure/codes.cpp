#include "tools/measure/codes.hpp"

#include <cmath>
#include <cstring>

namespace nkjit::measure {
namespace {

constexpr std::uint64_t ones(unsigned count) { return (std::uint64_t{1} << count) - 1; }

unsigned shift_of(spec::Dtype const &dtype, std::uint64_t index) { return 8 - dtype.bits - index * dtype.bits % 8; }

} // namespace

std::uint64_t load_code(spec::Dtype const &dtype, std::byte const *row, std::uint64_t index) {
    std::uint64_t code = 0;
    std::memcpy(&code, row + index * dtype.bits / 8, dtype.bytes());
    return dtype.bits < 8 ? code >> shift_of(dtype, index) & ones(dtype.bits) : code;
}

void store_code(spec::Dtype const &dtype, std::byte *row, std::uint64_t index, std::uint64_t code) {
    std::byte *const place = row + index * dtype.bits / 8;
    if (dtype.bits < 8) {
        unsigned const shift = shift_of(dtype, index);
        code = (std::to_integer<std::uint64_t>(*place) & ~(ones(dtype.bits) << shift)) | code << shift;
    }
    std::memcpy(place, &code, dtype.bytes());
}

double value_of(spec::Dtype const &dtype, std::uint64_t code) {
    if (!dtype.is_float()) {
        bool const is_negative = dtype.is_signed_integer() && code >> (dtype.bits - 1);
        return static_cast<double>(code) - (is_negative ? std::exp2(dtype.bits) : 0);
    }
    std::uint64_t const fraction = code & ones(dtype.mantissa_bits);
    std::uint64_t const exponent = code >> dtype.mantissa_bits & ones(dtype.exponent_bits);
    double const sign = code >> (dtype.exponent_bits + dtype.mantissa_bits) & 1 ? -1 : 1;
    if (exponent == ones(dtype.exponent_bits)) {
        if (dtype.encoding == spec::Encoding::ieee_float) return fraction ? NAN : sign * INFINITY;
        if (dtype.encoding == spec::Encoding::one_nan_float && fraction == ones(dtype.mantissa_bits)) return NAN;
    }
    double const significand = std::ldexp(fraction, -static_cast<int>(dtype.mantissa_bits)) + (exponent ? 1 : 0);
    return sign * std::ldexp(significand, static_cast<int>(exponent ? exponent : 1) - dtype.exponent_bias());
}

} // namespace nkjit::measure
