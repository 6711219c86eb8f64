#include "tests/support/operand.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

namespace nkjit::test {
namespace {

std::uint64_t rounded_code(Format const &format, std::uint64_t bits) {
    if (format.bits() > 8)
        return format.encode(
            std::ldexp(static_cast<double>(static_cast<std::int64_t>(bits)), static_cast<int>(bits % 8) - 67));
    std::uint64_t const code = bits % (format.is_any_of(nk_e2m3_k | nk_e3m2_k) ? 64 : 1U << format.bits());
    return std::isfinite(format.decode(code)) ? code : 0;
}

Buffer holding(void const *data, std::size_t bytes, Placement placement) {
    Buffer buffer(1, bytes, placement);
    std::copy_n(static_cast<std::uint8_t const *>(data), bytes, buffer.data());
    buffer.make_read_only();
    return buffer;
}

Placement in_bytes(Placement placement, Format const &format) {
    if (format.block()) placement.padding *= format.bytes(format.block());
    return placement;
}

} // namespace

Operand Operand::random(Format const &format, std::size_t rows, std::size_t depth, Values values, unsigned seed) {
    Operand operand{&format, rows, depth};
    std::mt19937_64 generator(seed);
    bool const is_exact = values == Values::exact;

    // Whole numbers this small keep their sums exact in f32 to a depth of 2^20, scales included.
    std::array<std::uint64_t, 9> small{};
    for (std::size_t index = 0; index != small.size(); ++index)
        small[index] = format.encode(static_cast<double>(index) - 4);
    bool const takes_small = is_exact && format.is_float();
    for (std::uint64_t &code : operand.codes)
        code = takes_small ? small[generator() % small.size()] : rounded_code(format, generator());

    for (std::uint8_t &scale : operand.scales)
        scale = is_exact ? format.encode_scale(static_cast<int>(generator() % 2))
                         : format.encode_scale(0) - 8 + generator() % 17;
    if (format.dtype == nk_nvfp4_k && seed % 3 != 0)
        operand.tensor_scale = std::ldexp(is_exact ? 1.0F : 1.37F, seed % 3 == 1 ? -2 : 3);
    return operand;
}

Operand Operand::constant_rows(Format const &format, std::vector<double> const &levels, std::size_t depth) {
    Operand operand{&format, levels.size(), depth};
    for (std::size_t row = 0; row != levels.size(); ++row)
        std::fill_n(operand.codes.begin() + row * depth, depth, format.encode(levels[row]));
    return operand;
}

Operand Operand::slice(std::size_t begin, std::size_t end) const {
    std::size_t const blocks = format->blocks(depth);
    return {format,
            end - begin,
            depth,
            {codes.begin() + begin * depth, codes.begin() + end * depth},
            {scales.begin() + begin * blocks, scales.begin() + end * blocks},
            tensor_scale};
}

std::vector<double> Operand::values() const {
    std::vector<double> decoded(codes.size());
    std::ranges::transform(codes, decoded.begin(), [&](std::uint64_t code) { return format->decode(code); });
    std::size_t const block = format->block();
    for (std::size_t index = 0; index != scales.size(); ++index) {
        double const factor = format->decode_scale(scales[index]) * tensor_scale.value_or(1);
        for (std::size_t within = 0; within != block; ++within) decoded[index * block + within] *= factor;
    }
    return decoded;
}

Buffer Operand::place(Placement placement) const {
    std::size_t const bits = format->bits();
    Buffer buffer(rows, format->bytes(depth), placement);
    for (std::size_t row = 0; row != rows; ++row)
        for (std::size_t index = 0; index != depth; ++index) {
            std::uint8_t *const byte = buffer.row(row) + index * bits / 8;
            if (bits >= 8)
                std::memcpy(byte, &codes[row * depth + index], bits / 8);
            else
                *byte = *byte << bits | at(row, index); // So the first element ends at the top.
        }
    buffer.make_read_only();
    return buffer;
}

Buffer Operand::place_scales(Placement placement) const {
    std::size_t const blocks = format->blocks(depth);
    Buffer buffer(blocks ? rows : 0, blocks, placement);
    for (std::size_t row = 0; blocks && row != rows; ++row) std::memcpy(buffer.row(row), &scales[row * blocks], blocks);
    buffer.make_read_only();
    return buffer;
}

Placed::Placed(Operand const &operand, Placement placement)
    : codes(operand.place(in_bytes(placement, *operand.format))), scales(operand.place_scales(placement)),
      tensor_scale(operand.tensor_scale ? holding(&*operand.tensor_scale, sizeof(float), placement) : Buffer(0, 0)) {
    if (!operand.format->block()) return;
    std::array<void const *, 3> const members{codes.data(), scales.data(),
                                              operand.tensor_scale ? tensor_scale.data() : nullptr};
    reference_ = holding(static_cast<void const *>(members.data()),
                         operand.format->dtype == nk_nvfp4_k ? sizeof(nk_nvfp4_cref_t) : sizeof(nk_mxfp4_cref_t), {});
}

} // namespace nkjit::test
