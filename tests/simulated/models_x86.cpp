// The x86 instructions beyond AVX2 that kernels use, after Intel's Software Developer's Manual.
#include "tests/simulated/models.hpp"
#include "tests/simulated/x86_floats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace nkjit::simulated {
namespace {

using namespace x86;

template <typename Lane, std::size_t bits = 512>
using Vector = std::array<Lane, bits / 8 / sizeof(Lane)>;
using Bytes = Vector<std::uint8_t>;

/// vdpbf16ps and vdpphps: two fused multiply-adds, the odd pair first.
template <float (*value_of)(std::uint16_t)>
Vector<float> dot_pairs(Vector<float> sums, Vector<std::uint16_t> left, Vector<std::uint16_t> right) {
    for (std::size_t lane = 0; lane != sums.size(); ++lane)
        for (std::size_t const at : {2 * lane + 1, 2 * lane})
            sums[lane] = add_product(sums[lane], value_of(left[at]), value_of(right[at]));
    return sums;
}

/// To nearest even. A subnormal becomes zero, and a NaN stays one.
Vector<std::uint16_t, 256> vcvtneps2bf16(Vector<float> values) {
    Vector<std::uint16_t, 256> rounded{};
    std::ranges::transform(values, rounded.begin(), [](float value) {
        auto const bits = std::bit_cast<std::uint32_t>(flushed(value));
        return static_cast<std::uint16_t>(std::isnan(value) ? bits >> 16 | 0x40
                                                            : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
    });
    return rounded;
}

/// Every value is a normal f16, whose fields are those of its f32 with fewer bits.
Vector<std::uint16_t> vcvthf82ph(Vector<std::uint8_t, 256> codes, Vector<std::uint16_t> kept, std::uint32_t mask) {
    for (std::size_t lane = 0; lane != codes.size(); ++lane) {
        float const value = std::abs(from_hf8(codes[lane]));
        std::uint32_t const fields = std::isnan(value) ? 0x7F80 : std::bit_cast<std::uint32_t>(value * 0x1p-112F) >> 13;
        if (mask >> lane & 1) kept[lane] = static_cast<std::uint16_t>((codes[lane] & 0x80) << 8 | fields);
    }
    return kept;
}

/// vpdpbusd, and its forms for other signs.
template <std::size_t bits, typename Left = std::uint8_t, typename Right = std::int8_t>
Vector<std::uint32_t, bits> dot_bytes(Vector<std::uint32_t, bits> sums, Vector<Left, bits> left,
                                      Vector<Right, bits> right) {
    for (std::size_t at = 0; at != left.size(); ++at) sums[at / 4] += static_cast<std::uint32_t>(left[at] * right[at]);
    return sums;
}

Vector<std::uint32_t> vpmaddwd(Vector<std::int16_t> left, Vector<std::int16_t> right) {
    Vector<std::uint32_t> sums{};
    for (std::size_t at = 0; at != left.size(); ++at) sums[at / 2] += static_cast<std::uint32_t>(left[at] * right[at]);
    return sums;
}

Vector<std::int16_t> vpmaddubsw(Bytes left, Vector<std::int8_t> right) {
    Vector<std::int16_t> sums{};
    for (std::size_t at = 0; at != left.size(); at += 2)
        sums[at / 2] = static_cast<std::int16_t>(
            std::clamp(left[at] * right[at] + left[at + 1] * right[at + 1], INT16_MIN, INT16_MAX));
    return sums;
}

/// Each run of 16 bytes looks in its own 16 bytes of the table.
Bytes vpshufb(Bytes table, Bytes indices) {
    for (std::size_t at = 0; at != indices.size(); ++at)
        indices[at] = indices[at] & 0x80 ? 0 : table[at / 16 * 16 + indices[at] % 16];
    return indices;
}

Bytes vpermb(Bytes table, Bytes indices) {
    for (std::uint8_t &index : indices) index = table[index % 64];
    return indices;
}

Vector<std::uint16_t> vpermw(Vector<std::uint16_t> table, Vector<std::uint16_t> indices) {
    for (std::uint16_t &index : indices) index = table[index % 32];
    return indices;
}

Bytes vpermi2b(Bytes low_table, Bytes indices, Bytes high_table) {
    for (std::uint8_t &index : indices) index = (index & 64 ? high_table : low_table)[index % 64];
    return indices;
}

float scaled(float value, float power) {
    constexpr std::uint32_t quiet_bit = 0x0040'0000, indefinite = 0xFFC0'0000;
    auto const bits = [](float number) { return std::bit_cast<std::uint32_t>(number); };
    if (std::isnan(value)) {
        // An infinite power overrules a quiet NaN.
        if ((bits(value) & quiet_bit) && std::isinf(power)) return power > 0 ? INFINITY : 0;
        return std::bit_cast<float>(bits(value) | quiet_bit);
    }
    if (std::isnan(power)) return std::bit_cast<float>(bits(power) | quiet_bit);
    if (std::isinf(power) && (power > 0 ? value == 0 : std::isinf(value))) return std::bit_cast<float>(indefinite);
    // No f32 stays in range over 400 binades, and a double holds the exact result.
    return static_cast<float>(
        std::ldexp(double{value}, static_cast<int>(std::floor(std::clamp(power, -400.0F, 400.0F)))));
}

Vector<float> vscalefps(Vector<float> values, Vector<float> powers, Vector<float> kept, std::uint16_t mask,
                        std::uint32_t /*rounding*/) {
    for (std::size_t lane = 0; lane != values.size(); ++lane)
        if (mask >> lane & 1) kept[lane] = scaled(values[lane], powers[lane]);
    return kept;
}

} // namespace

std::vector<Model> x86_models() {
    return {
        Adapter<dot_pairs<from_bf16>>::model("llvm.x86.avx512bf16.dpbf16ps.512"),
        Adapter<vcvtneps2bf16>::model("llvm.x86.avx512bf16.cvtneps2bf16.512"),
        Adapter<dot_bytes<256>>::model("llvm.x86.avx512.vpdpbusd.256"),
        Adapter<dot_bytes<512>>::model("llvm.x86.avx512.vpdpbusd.512"),
        Adapter<dot_bytes<256, std::int8_t, std::int8_t>>::model("llvm.x86.avx2.vpdpbssd.256"),
        Adapter<dot_bytes<256, std::uint8_t, std::uint8_t>>::model("llvm.x86.avx2.vpdpbuud.256"),
        Adapter<dot_bytes<512, std::int8_t, std::int8_t>>::model("llvm.x86.avx10.vpdpbssd.512"),
        Adapter<dot_bytes<512, std::uint8_t, std::uint8_t>>::model("llvm.x86.avx10.vpdpbuud.512"),
        Adapter<dot_pairs<from_f16>>::model("llvm.x86.avx10.vdpphps.512"),
        Adapter<vcvthf82ph>::model("llvm.x86.avx10.mask.vcvthf82ph512"),
        Adapter<vpmaddwd>::model("llvm.x86.avx512.pmaddw.d.512"),
        Adapter<vpmaddubsw>::model("llvm.x86.avx512.pmaddubs.w.512"),
        Adapter<vpshufb>::model("llvm.x86.avx512.pshuf.b.512"),
        Adapter<vpermb>::model("llvm.x86.avx512.permvar.qi.512"),
        Adapter<vpermw>::model("llvm.x86.avx512.permvar.hi.512"),
        Adapter<vpermi2b>::model("llvm.x86.avx512.vpermi2var.qi.512"),
        Adapter<vscalefps>::model("llvm.x86.avx512.mask.scalef.ps.512"),
    };
}

} // namespace nkjit::simulated
