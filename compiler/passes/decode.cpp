#include "compiler/passes/decode.hpp"

#include "ir/dialect/tile.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <cmath>

namespace nkjit {
namespace {

namespace arith = mlir::arith;

/// Builds the wider float's bits from the fields of the narrower one, which `codes` holds zero-extended.
mlir::Value widen_fields(Int codes, spec::Dtype const &from, spec::Dtype const &to, mlir::Type value_type) {
    Emitter &emitter = codes.emitter();
    std::int64_t const shift = to.mantissa_bits - from.mantissa_bits;
    if (from.exponent_bits == to.exponent_bits) return emitter.bitcast(codes << shift, value_type);

    auto const top_exponent = [](spec::Dtype const &dtype) {
        return ((std::int64_t{1} << dtype.exponent_bits) - 1) << dtype.mantissa_bits;
    };
    std::int64_t const sign_bit = std::int64_t{1} << (from.exponent_bits + from.mantissa_bits);
    Int const magnitude = codes & (sign_bit - 1);
    Int const sign = (codes & sign_bit) << (to.bits - 1 - from.exponent_bits - from.mantissa_bits);
    Int const normal =
        (magnitude << shift) + (std::int64_t{to.exponent_bias() - from.exponent_bias()} << to.mantissa_bits);
    Int large = normal;
    if (from.encoding != spec::Encoding::finite_float) {
        std::int64_t const special = from.encoding == spec::Encoding::ieee_float ? top_exponent(from) : sign_bit - 1;
        large = select(magnitude >= special, normal | top_exponent(to), normal);
    }
    // A subnormal is its mantissa times a constant. Going through an integer keeps slow subnormal operands out.
    double const unit = std::ldexp(1.0, 1 - from.exponent_bias() - static_cast<int>(from.mantissa_bits));
    mlir::Value const mantissa = arith::SIToFPOp::create(emitter, value_type, magnitude.value());
    mlir::Value const scaled = arith::MulFOp::create(emitter, mantissa, emitter.real(value_type, unit));
    Int const small = emitter.integer(emitter.bitcast(scaled, codes.value().getType()));
    return emitter.bitcast(select(magnitude < (std::int64_t{1} << from.mantissa_bits), small, large) | sign,
                           value_type);
}

} // namespace

mlir::Value emit_decode(Int codes, spec::Dtype const &from, spec::Dtype const &to, bool widens) {
    Emitter &emitter = codes.emitter();
    auto const values_of = [&](spec::Dtype const &dtype) {
        return shaped_like(codes.value().getType(), tile::number_type(emitter.getContext(), dtype));
    };
    if (from.bits == to.bits) return emitter.bitcast(codes, values_of(to));
    if (widens) return arith::ExtFOp::create(emitter, values_of(to), emitter.bitcast(codes, values_of(from)));
    unsigned const width = mlir::getElementTypeOrSelf(codes.value()).getIntOrFloatBitWidth();
    if (from.is_signed_integer() && width == from.bits)
        return arith::ExtSIOp::create(emitter, values_of(to), codes.value());
    mlir::Type const wide_bits = shaped_like(codes.value().getType(), emitter.getIntegerType(to.bits));
    Int const extended =
        width == to.bits ? codes : emitter.integer(arith::ExtUIOp::create(emitter, wide_bits, codes.value()));
    if (from.is_signed_integer()) {
        std::int64_t const sign_bit = std::int64_t{1} << (from.bits - 1);
        return (extended ^ sign_bit) - sign_bit;
    }
    if (!from.is_float()) return extended;
    return widen_fields(extended, from, to, values_of(to));
}

Int emit_whole(Int codes, spec::Dtype const &from) {
    std::int64_t const sign_bit = std::int64_t{1} << (from.code_bits() - 1);
    if (!from.is_float()) return from.is_signed_integer() ? (codes ^ sign_bit) - sign_bit : codes;
    Int const fields = codes & (sign_bit - 1);
    // The two lowest exponents have the same spacing, so their fields are their numbers.
    Int const shift = max(fields >> from.mantissa_bits, 1) - 1;
    Int const magnitude = (fields - (shift << from.mantissa_bits)) << shift;
    return select(equal(codes & sign_bit, 0), magnitude, codes.like(0) - magnitude);
}

} // namespace nkjit
