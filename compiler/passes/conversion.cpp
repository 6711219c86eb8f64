#include "compiler/passes/conversion.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/decode.hpp"
#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>

namespace nkjit {
namespace {

namespace arith = mlir::arith;

constexpr std::int64_t infinity = infinity_code(spec::f32);
constexpr std::int64_t fraction_bits = spec::f32.mantissa_bits, unit = std::int64_t{1} << fraction_bits;
constexpr std::int64_t bias = spec::f32.exponent_bias();

constexpr double largest_value(spec::Dtype const &dtype) {
    return std::bit_cast<float>(static_cast<std::int32_t>(largest_bits(dtype, spec::f32)));
}

constexpr bool is_power_of_two(spec::Dtype const &scale) { return scale.mantissa_bits == 0; }

/// Divides the significands, whose quotient may be a few places out, and corrects it by the remainder, which is small
/// enough to work out in wrapping integers. No quotient of two floats is a tie. Falls back on `rough` unless all three
/// numbers are normal.
mlir::Value correct_quotient(Int dividend, Int divisor, mlir::Value rough) {
    Emitter &emitter = dividend.emitter();
    auto const significand = [](Int bits) { return (bits & (unit - 1)) | unit; };
    auto const exponent = [](Int bits) { return magnitude_of(bits) >> fraction_bits; };
    auto const is_normal = [](Int field) { return (field > 0) & (field <= 2 * bias); };
    auto const real = [&](Int whole) -> mlir::Value {
        return arith::SIToFPOp::create(emitter, rough.getType(), whole.value());
    };
    Int const below = significand(divisor);
    Int const doubled = select(significand(dividend) < below, below.like(1), below.like(0));
    Int const above = significand(dividend) << doubled;
    mlir::Value const ratio = arith::DivFOp::create(emitter, real(above), real(below));
    Int const guess = emitter.integer(arith::FPToSIOp::create(
        emitter, below.value().getType(), emitter.multiply(ratio, emitter.real(rough.getType(), unit))));
    constexpr std::int64_t most_error = 8;
    Int const low = guess - most_error;
    Int const remainder = (above << fraction_bits) - low * below;
    Int const quotient = low + (remainder + (below >> 1)) / below;

    Int const field = exponent(dividend) - exponent(divisor) - doubled + bias;
    Int const bits = (((field - 1) << fraction_bits) + quotient) | ((dividend ^ divisor) & INT32_MIN);
    Int const applies = is_normal(exponent(dividend)) & is_normal(exponent(divisor)) & is_normal(field);
    return floats_of(select(applies, bits, bits_of(emitter, rough)));
}

} // namespace

Conversion::Conversion(Emitter &emitter, CastForm const &form, Hardware hardware, ReadTensorScale read)
    : emitter_(emitter), from_(*form.from.dtype), to_(*form.to.dtype), hardware_(hardware),
      from_tensor_scale_(form.from.uses_tensor_scale ? read(form.from) : nullptr),
      to_tensor_scale_(form.to.uses_tensor_scale ? read(form.to) : nullptr) {}

mlir::Value Conversion::divide(mlir::Value dividend, mlir::Value divisor) const {
    mlir::Value const quotient = arith::DivFOp::create(emitter_, dividend, divisor);
    if (hardware_.rounds_quotients) return quotient;
    return correct_quotient(bits_of(emitter_, dividend), bits_of(emitter_, divisor), quotient);
}

mlir::Value Conversion::times(mlir::Value values, mlir::Value scale) const {
    return scale ? emitter_.multiply(values, emitter_.splat(scale, values.getType())) : values;
}

mlir::Value Conversion::scale_values(Int codes) const { return nkjit::scale_values(codes, from_); }

mlir::Value Conversion::values(Int codes, mlir::Value scale) const {
    mlir::Type const shape = codes.value().getType();
    if (!from_.is_float())
        return arith::SIToFPOp::create(emitter_, shaped_like(shape, emitter_.getF32Type()),
                                       emit_decode(codes, from_, spec::i32, /*widens=*/false));
    bool const widens = hardware_.widens && from_.bits < 32;
    if (widens) {
        mlir::Type const own_width = shaped_like(shape, emitter_.getIntegerType(from_.bits));
        codes = emitter_.integer(arith::TruncIOp::create(emitter_, own_width, codes.value()));
    }
    mlir::Value const elements = emit_decode(codes, from_, spec::f32.holds(from_) ? spec::f32 : spec::f64, widens);
    if (!scale) return elements;

    // A product that overflows steps back to the largest f32.
    Int const bits = bits_of(emitter_, times(emitter_.multiply(elements, scale), from_tensor_scale_));
    Int overflows = equal(magnitude_of(bits), infinity);
    if (from_.encoding == spec::Encoding::ieee_float) overflows = overflows & (magnitudes(elements) < infinity);
    return floats_of(bits + select(overflows, bits.like(-1), bits.like(0)));
}

Int Conversion::codes(mlir::Value values) const {
    bool const is_exact = from_.is_float() ? to_.holds(from_) && !from_.block : from_.bits <= to_.mantissa_bits + 1;
    if (is_exact && to_.exponent_bits == spec::f32.exponent_bits)
        return bits_of(emitter_, values) >> (fraction_bits - to_.mantissa_bits);
    return emit_encode(emitter_, values, to_);
}

Int Conversion::magnitudes(mlir::Value values) const { return magnitude_of(bits_of(emitter_, values)); }

Conversion::BlockScale Conversion::block_scale(Int largest) const {
    spec::Dtype const &scale = *to_.scale;
    Int const zero = largest.like(0);
    auto const with_ends = [&](Int code) {
        return select(largest >= infinity, code.like(nan_code_of(scale)), select(equal(largest, 0), zero, code));
    };
    auto const or_cleared = [&](Int code, Int factor) {
        return BlockScale{code, floats_of(select(equal(code, 0) | equal(code, nan_code_of(scale)), zero, factor))};
    };
    if (is_power_of_two(scale)) {
        // The largest magnitude lands in the elements' top binade. The code 0 would erase the block.
        std::int64_t const top_binade = largest_bits(to_, spec::f32) >> fraction_bits;
        Int const code = with_ends(max((largest >> fraction_bits) + (scale.exponent_bias() - top_binade), 1));
        return or_cleared(code, (code.like(bias + scale.exponent_bias()) - code) << fraction_bits);
    }
    // The largest magnitude lands on the largest element, as nearly as the scale's rounding allows.
    mlir::Value const magnitude = floats_of(largest);
    mlir::Value const reach = times(emitter_.real(magnitude.getType(), largest_value(to_)), to_tensor_scale_);
    mlir::Value const wanted = floats_of(magnitudes(divide(magnitude, reach)));
    Int const code = with_ends(emit_encode(emitter_, wanted, scale, Specials::saturated));
    mlir::Value const rounded = emit_decode(code, scale, spec::f32, /*widens=*/false);
    return or_cleared(code, bits_of(emitter_, times(rounded, to_tensor_scale_)));
}

Int Conversion::block_codes(mlir::Value values, mlir::Value factor) const {
    mlir::Value const scaled = is_power_of_two(*to_.scale) ? emitter_.multiply(values, factor) : divide(values, factor);
    Int const codes = emit_encode(emitter_, scaled, to_, Specials::saturated);
    return select(magnitudes(factor) > 0, codes, codes.like(0));
}

Int Conversion::finite_magnitudes(mlir::Value values) const {
    Int const all = magnitudes(values);
    return select(all < infinity, all, all.like(0));
}

Int Conversion::tensor_scale(Int largest) const {
    mlir::Value const magnitude = floats_of(largest);
    double const reach = largest_value(to_) * largest_value(*to_.scale);
    return bits_of(emitter_, divide(magnitude, emitter_.real(magnitude.getType(), reach)));
}

} // namespace nkjit
