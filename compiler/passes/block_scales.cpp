#include "compiler/passes/block_scales.hpp"

#include "compiler/passes/decode.hpp"
#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>
#include <cmath>

namespace nkjit {
namespace {

constexpr std::int64_t nan_bits = 0x7FC00000;

} // namespace

mlir::Value scale_values(Int codes, spec::Dtype const &dtype) {
    std::int64_t const nan_code = nan_code_of(*dtype.scale);
    Int const fields = codes & nan_code;
    Int const bits = bits_of(codes.emitter(), emit_decode(fields, *dtype.scale, spec::f32, /*widens=*/false));
    return floats_of(select(equal(fields, nan_code), bits.like(nan_bits), bits));
}

Values emit_scale(Int codes, spec::Dtype const &dtype, ScaleForm form, unsigned shift) {
    Emitter &emitter = codes.emitter();
    spec::Dtype const &scale = *dtype.scale;
    mlir::Type const floats = shaped_like(codes.value().getType(), emitter.getF32Type());
    std::int64_t const nan_code = nan_code_of(scale);
    if (form == ScaleForm::factor) {
        mlir::Value const value = emit_decode(codes & nan_code, scale, spec::f32, /*widens=*/false);
        return {emitter.multiply(value, emitter.real(floats, std::ldexp(1.0, -static_cast<int>(shift))))};
    }

    auto const with_ends = [&](Int bits, std::int64_t zero) {
        Int const special = select(equal(codes, 0), bits.like(zero), bits.like(nan_bits));
        return emitter.bitcast(select(equal(codes, 0) | equal(codes, nan_code), special, bits), floats);
    };
    std::int64_t const offset = -scale.exponent_bias() - std::int64_t{shift};
    if (form == ScaleForm::exponent) {
        // Low enough to make any sum 0. Minus infinity would do that to a NaN too.
        constexpr std::int64_t for_zero = std::bit_cast<std::int32_t>(-1024.0F);
        mlir::Value const exponent = mlir::arith::SIToFPOp::create(emitter, floats, (codes + offset).value());
        return {with_ends(emitter.integer(emitter.bitcast(exponent, codes.value().getType())), for_zero)};
    }
    Int const fields = codes + (offset + std::int64_t{2} * spec::f32.exponent_bias()); // The two exponents, added.
    Int const lower = fields >> 1;
    return {with_ends(lower << spec::f32.mantissa_bits, 0),
            emitter.bitcast((fields - lower) << spec::f32.mantissa_bits, floats)};
}

mlir::Value add_scaled(Emitter &emitter, mlir::Value total, mlir::Value sum, mlir::ValueRange a, mlir::ValueRange b,
                       bool fused) {
    // The two factors are within 4 times of each other, so the first takes the sum out of range only if both would.
    if (a.size() == 2) sum = emitter.multiply(sum, emitter.multiply(a.back(), b.front()));
    return emitter.multiply_add(sum, emitter.multiply(a.front(), b.back()), total, fused);
}

Int is_far(Int codes, spec::Dtype const &dtype) {
    // Every finite sum of a block is 0, or between 2^-32 and 2^37.
    constexpr std::int64_t reach = 80;
    std::int64_t const one = dtype.scale->exponent_bias();
    return ((codes > 0) & (codes < one - reach)) | ((codes > one + reach) & (codes < nan_code_of(*dtype.scale)));
}

mlir::Value emit_power(Int codes, spec::Dtype const &dtype) {
    Int const bits =
        select(equal(codes, nan_code_of(*dtype.scale)), codes.like(nan_bits), codes << spec::f32.mantissa_bits);
    return codes.emitter().bitcast(bits, shaped_like(codes.value().getType(), codes.emitter().getF32Type()));
}

} // namespace nkjit
