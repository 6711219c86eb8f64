#include "tensor/instruction_descriptor.hpp"

#include "machine/fault.hpp"

namespace ptx {
namespace {

/// By kind and code. One without a name is invalid.
constexpr std::array<std::array<Element, 8>, 5> factor_codes{{
    {elements::f16, elements::bf16},
    {Element{}, Element{}, elements::tf32},
    {elements::u8, elements::s8},
    {elements::e4m3, elements::e5m2, Element{}, elements::e2m3, elements::e3m2, elements::e2m1},
    {Element{}, elements::e2m1},
}};
constexpr std::array<Element, 4> sum_codes{elements::f16, elements::f32, elements::s32, Element{}};
constexpr std::array<int, 5> slot_bits_of_kind{16, 32, 8, 8, 4};

bool has_valid_types(Product const &product, MmaKind kind) {
    if (!product.a.bits || !product.b.bits || (product.slot_bits > 8 && product.a != product.b)) return false;
    if (product.e4m3_scales && product.scale_blocks != 4) return false;
    if (kind == MmaKind::i8) return product.d == elements::s32;
    if (product.d == elements::f16) return product.a == elements::f16 || kind == MmaKind::f8f6f4;
    return product.d == elements::f32;
}

} // namespace

InstructionDescriptor::InstructionDescriptor(int lane, u32 word, MmaKind kind, int scale_blocks) {
    u32 unread = word;
    auto const field = [&](int first, int bits) {
        unread &= ~(((1U << bits) - 1) << first);
        return word >> first & ((1U << bits) - 1);
    };
    auto const require = [&](bool holds, char const *otherwise) {
        if (!holds) throw Fault(FaultKind::illegal, lane, "the instruction descriptor " + hex(word) + " " + otherwise);
    };
    auto const &codes = factor_codes[static_cast<int>(kind)];
    product.a = codes[field(7, 3)];
    product.b = codes[field(10, 3)];
    product.slot_bits = slot_bits_of_kind[static_cast<int>(kind)];
    product.k = 256 / product.slot_bits;
    product.n = static_cast<int>(field(17, 6)) * 8;
    product.scale_blocks = scale_blocks;
    if (kind == MmaKind::i8)
        product.saturates = field(3, 1);
    else
        product.negated = field(13, 1) != field(14, 1);
    a_transposed = field(15, 1);
    b_transposed = field(16, 1);
    if (scale_blocks) {
        product.d = elements::f32;
        product.e4m3_scales = !field(23, 1);
        b_scale_byte = field(4, 2);
        a_scale_byte = field(29, 2);
        rows = field(27, 2) * 128;
    } else {
        product.d = sum_codes[field(4, 2)];
        rows = field(24, 5) * 16;
    }

    require(!unread, "sets bits that are reserved or not modelled");
    require(has_valid_types(product, kind), "has types that this kind lacks");
    bool const in_sixteens = (kind == MmaKind::i8 && product.n > 32) || (b_transposed && product.slot_bits == 8);
    require((rows == 64 || rows == 128) && product.n && product.n <= max_product_columns &&
                !(in_sixteens && product.n % 16),
            "has a shape that this kind lacks");
    auto const transposes = [](Element const &element) { return element.bits == 8 || element.bits == 16; };
    require((!a_transposed || transposes(product.a)) && (!b_transposed || transposes(product.b)),
            "transposes elements of neither 8 nor 16 bits, which is not modelled");
}

} // namespace ptx
