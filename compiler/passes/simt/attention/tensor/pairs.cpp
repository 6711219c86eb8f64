#include "compiler/passes/simt/attention/tensor/pairs.hpp"

#include "compiler/passes/encode.hpp"
#include "compiler/passes/simt/code_lanes.hpp"
#include "compiler/passes/simt/halves.hpp"
#include "compiler/passes/simt/recode.hpp"
#include "compiler/passes/simt/register_ops.hpp"
#include "compiler/schedule/tensor_attention.hpp"

namespace nkjit::simt::attention::tensor {
namespace {

constexpr std::int64_t in_both(std::int64_t half) { return half * 0x10001; }

bool converts_to_bf16(GpuTarget const &target) {
    return multiplies_bf16(target) || target.has(spec::gpu_unit::mfma_wide);
}

/// Of a pair of bf16.
mlir::Value low_float(Int pair) { return floats_of(pair << 16); }
mlir::Value high_float(Int pair) { return floats_of(pair & 0xFFFF0000); }
Int top_halves(Int low, Int high) { return pick_bytes(low, high, 0x7632); }

/// Adds half of a bf16's last place, in a way that keeps a NaN. Rounding ties to even takes twice the instructions.
Int bf16_in_top_half(Emitter &emitter, mlir::Value value) {
    mlir::Value const power = floats_of(bits_of(emitter, value) & 0xFF800000);
    mlir::Value const half_place = emitter.real(value.getType(), 0.5 / (1 << spec::bf16.mantissa_bits));
    return bits_of(emitter, emitter.multiply_add(power, half_place, value, /*fused=*/true));
}

} // namespace

Values round_to_pairs(Emitter &emitter, mlir::ValueRange values, spec::Dtype const &type, GpuTarget const &target) {
    Values pairs;
    for (std::size_t index = 0; index != values.size(); index += 2) {
        if (type != spec::bf16 || converts_to_bf16(target)) {
            pairs.push_back(pack_halves(emitter, values[index], values[index + 1], type));
            continue;
        }
        Int const low = bf16_in_top_half(emitter, values[index]);
        pairs.push_back(top_halves(low, bf16_in_top_half(emitter, values[index + 1])));
    }
    return pairs;
}

Values decode_to_pairs(Emitter &emitter, mlir::ValueRange words, spec::Dtype const &dtype, spec::Dtype const &operand,
                       GpuTarget const &target, llvm::function_ref<Int(unsigned)> scales_at) {
    bool const scales_in_f32 = dtype.block && !multiplies_bf16(target);
    spec::Dtype const &type = scales_in_f32 ? spec::f16 : operand;
    Values pairs;
    for (mlir::Value const word : words) {
        Values const halves = to_halves(emitter.integer(word), dtype, type, target);
        if (!converts_pairs(dtype, target)) {
            pairs.append(halves);
            continue;
        }
        // Those come with the even codes first, and then the odd ones.
        for (auto const [evens, odds] : llvm::zip(halves, llvm::drop_begin(halves, halves.size() / 2)))
            for (std::int64_t const selector : {0x5410, 0x7632})
                pairs.push_back(pick_bytes(emitter.integer(evens), emitter.integer(odds), selector));
    }
    if (!dtype.block) return pairs;
    for (auto [index, pair] : llvm::enumerate(pairs)) {
        Int const scales = scales_at(2 * index);
        if (scales_in_f32) {
            mlir::Value const low = low_float(scales);
            pair = scaled_to_bf16(emitter.integer(pair), low, high_float(scales));
        } else
            pair = multiply_halves(emitter.integer(pair), scales, type);
    }
    return pairs;
}

Int decode_scales(Int word, unsigned low, unsigned high, spec::Dtype const &dtype, GpuTarget const &target) {
    spec::Dtype const &scale = *dtype.scale, &type = spec::bf16;
    Int const codes = pick_bytes(word, word.like(0), 0x4040 | high << 8 | low);
    // Such a code is the exponent's field, and the last one needs a bit of the mantissa to be a NaN.
    if (scale.exponent_bits == type.exponent_bits)
        return codes << type.mantissa_bits | ((codes + in_both(1)) >> scale.bits & in_both(1));
    std::int64_t const rebias = std::int64_t{2 * type.exponent_bias() - scale.exponent_bias()} << type.mantissa_bits;
    Int const factors = word.like(in_both(rebias)), small = CodeLanes(codes & in_both(0x7F), scale, type).floats();
    if (multiplies_bf16(target)) return multiply_halves(small, factors, type);
    Emitter &emitter = word.emitter();
    mlir::Value const factor = high_float(factors);
    Int const first = bits_of(emitter, emitter.multiply(low_float(small), factor));
    return top_halves(first, bits_of(emitter, emitter.multiply(high_float(small), factor)));
}

Int mark_specials(Int pair, spec::Dtype const &type) {
    return ((pair & in_both(infinity_code(type))) + in_both(std::int64_t{1} << type.mantissa_bits)) & in_both(0x8000);
}

} // namespace nkjit::simt::attention::tensor
