#include "compiler/passes/encode.hpp"

#include "ir/dialect/tile.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>

namespace nkjit {
namespace {

namespace arith = mlir::arith;

spec::Dtype const &float_dtype(Int bits) {
    return mlir::getElementTypeOrSelf(bits.value()).isInteger(64) ? spec::f64 : spec::f32;
}

/// The code of a magnitude that is within the range of `to`.
Int round_magnitude(Int magnitude, spec::Dtype const &to) {
    spec::Dtype const &from = float_dtype(magnitude);
    std::int64_t const dropped = from.mantissa_bits - to.mantissa_bits;
    if (from.exponent_bits == to.exponent_bits)
        return (magnitude + ((std::int64_t{1} << (dropped - 1)) - 1) + ((magnitude >> dropped) & 1)) >> dropped;

    // Adding a power of two whose last place is that of `to` has the processor round, and leaves the result in the
    // sum's low bits. A carry out of them raises the exponent, and subnormals share the least exponent's last place.
    Emitter &emitter = magnitude.emitter();
    std::int64_t const least_normal = std::int64_t{from.exponent_bias() - to.exponent_bias() + 1} << from.mantissa_bits;
    Int const exponent = max(magnitude & infinity_code(from), least_normal);
    Int const bias = exponent + (dropped << from.mantissa_bits);
    Int const places = bits_of(emitter, emitter.add(floats_of(magnitude), floats_of(bias))) - bias;
    return places + (exponent >> dropped) - (least_normal >> dropped);
}

Int narrow_float(Int bits, spec::Dtype const &to, Specials specials) {
    spec::Dtype const &from = float_dtype(bits);
    bool const in_range = specials == Specials::absent;
    if (in_range && from.exponent_bits == to.exponent_bits) return round_magnitude(bits, to); // The sign rides along.
    Int const magnitude = magnitude_of(bits);
    Int const code = round_magnitude(in_range ? magnitude : min(magnitude, largest_bits(to, from)), to);
    Int const sign = (bits >> (from.bits - 1)) << (to.code_bits() - 1);
    if (specials != Specials::kept) return code | sign;

    Int const is_nan = magnitude > infinity_code(from);
    if (to.encoding == spec::Encoding::finite_float) return select(is_nan, code.like(0), code | sign);
    // Both specials have saturated, and the next code up is infinity or the only NaN.
    auto const where = [&](Int condition, std::int64_t value) {
        return select(condition, code.like(value), code.like(0));
    };
    if (to.encoding == spec::Encoding::one_nan_float) return (code - where(is_nan, -1)) | sign;
    std::int64_t const quiet = std::int64_t{1} << (to.mantissa_bits - 1);
    return (code - where(magnitude > largest_code(from), -1)) | where(is_nan, quiet) | sign;
}

Int round_to_integer(Int bits, spec::Dtype const &to) {
    Emitter &emitter = bits.emitter();
    Int const number = select(magnitude_of(bits) > infinity_code(spec::f32), bits.like(0), bits);
    if (to.bits == 1) return select(number > 0, bits.like(1), bits.like(0));

    // From 2^23 to 2^24 the last place of an f32 is 1, so sums there order as their bits do and end in the integer.
    constexpr float middle = 0x1.8p23F;
    constexpr std::int64_t zero = std::bit_cast<std::int32_t>(middle);
    mlir::Value const values = floats_of(number);
    Int const sum = bits_of(emitter, emitter.add(values, emitter.real(values.getType(), middle)));
    return min(max(sum, zero + to.least_whole()), zero + to.most_whole()) & ((std::int64_t{1} << to.bits) - 1);
}

} // namespace

Int resized(Int numbers, unsigned bits) {
    Emitter &emitter = numbers.emitter();
    unsigned const width = mlir::getElementTypeOrSelf(numbers.value()).getIntOrFloatBitWidth();
    mlir::Type const type = shaped_like(numbers.value().getType(), emitter.getIntegerType(bits));
    if (width == bits) return numbers;
    if (width < bits) return emitter.integer(emitter.createOrFold<arith::ExtUIOp>(type, numbers.value()));
    return emitter.integer(emitter.createOrFold<arith::TruncIOp>(type, numbers.value()));
}

Int bf16_pairs(Int low_bits, Int high_bits) {
    Int const low = low_bits >> 16;
    return low | (high_bits & 0xFFFF0000);
}

Int bits_of(Emitter &emitter, mlir::Value floats) {
    mlir::Type const integer = emitter.getIntegerType(mlir::getElementTypeOrSelf(floats).getIntOrFloatBitWidth());
    return emitter.integer(emitter.bitcast(floats, shaped_like(floats.getType(), integer)));
}

mlir::Value floats_of(Int bits) {
    mlir::Type const number = tile::number_type(bits.emitter().getContext(), float_dtype(bits));
    return bits.emitter().bitcast(bits, shaped_like(bits.value().getType(), number));
}

Int magnitude_of(Int bits) { return bits & (INT64_MAX >> (64 - float_dtype(bits).bits)); }

Int emit_encode(Emitter &emitter, mlir::Value values, spec::Dtype const &to, Specials specials) {
    Int const bits = bits_of(emitter, values);
    spec::Dtype const &from = float_dtype(bits);
    if (!to.is_float()) return round_to_integer(bits, to);
    if (to.bits == from.bits) return bits;
    if (to.bits > from.bits) {
        mlir::Type const wide = shaped_like(values.getType(), tile::number_type(emitter.getContext(), to));
        return bits_of(emitter, arith::ExtFOp::create(emitter, wide, values));
    }
    mlir::Type const words = shaped_like(values.getType(), emitter.getI32Type());
    Int const codes = narrow_float(bits, to, specials);
    return from.bits == 32 ? codes : emitter.integer(arith::TruncIOp::create(emitter, words, codes.value()));
}

} // namespace nkjit
