#include "tests/support/format.hpp"

#include "ir/spec/dtype.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace nkjit::test {
namespace {

/// Turns a void pointer into whichever pointer an entry point asks for.
template <typename Void>
struct Untyped {
    Void *pointer;

    template <typename Element>
    operator Element *() const {
        return static_cast<Element *>(pointer);
    }
};

template <typename Argument>
auto untyped(Argument argument) {
    if constexpr (std::is_pointer_v<Argument>)
        return Untyped<std::remove_pointer_t<Argument>>{argument};
    else
        return argument;
}

/// `entry`, taking void pointers and no stream.
template <auto entry>
constexpr auto on_cpu = [](auto... arguments) { return entry(untyped(arguments)..., nullptr); };

double decode_f16(std::uint32_t code) {
    int const exponent = static_cast<int>(code >> 10 & 31), fraction = static_cast<int>(code & 1023);
    double const magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                             : exponent == 0 ? std::ldexp(fraction, -24)
                                             : std::ldexp(1024 + fraction, exponent - 25);
    return code & 0x8000 ? -magnitude : magnitude;
}

std::uint32_t encode_f16(std::uint32_t f32_bits) {
    std::uint32_t const sign = f32_bits >> 16 & 0x8000;
    int const exponent = static_cast<int>(f32_bits >> 23 & 255) - 127 + 15;
    if (exponent <= 0) return sign;
    return sign | (exponent >= 31 ? 0x7C00 : exponent << 10 | (f32_bits >> 13 & 1023));
}

} // namespace

double Format::decode(std::uint32_t code) const {
    switch (dtype) {
    case nk_bf16_k: return std::bit_cast<float>(code << 16);
    case nk_f16_k: return decode_f16(code);
    case nk_f32_k: return std::bit_cast<float>(code);
    case nk_i8_k: return code < 128 ? code : code - 256.0;
    case nk_u8_k: return code;
    default: throw std::logic_error("the tests cannot decode " + name);
    }
}

std::uint32_t Format::encode(double value) const {
    if (!is_float()) return static_cast<std::uint8_t>(static_cast<int>(value));
    auto const bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    return dtype == nk_f16_k ? encode_f16(bits) : dtype == nk_bf16_k ? bits >> 16 : bits;
}

std::vector<Format> const &formats() {
#define NKJIT_FORMAT(T, R)                                                                                             \
    Format{#T,                                                                                                         \
           nk_##T##_k,                                                                                                 \
           sizeof(nk_##T##_t),                                                                                         \
           sizeof(nk_##R##_t),                                                                                         \
           nk_dots_pack_size_##T##_best,                                                                               \
           on_cpu<nk_dots_pack_##T##_best>,                                                                            \
           nk_dots_packed_shape_##T##_best,                                                                            \
           nk_dots_packed_workspace_size_##T##_best,                                                                   \
           on_cpu<nk_dots_packed_##T##_best>,                                                                          \
           nk_dots_symmetric_workspace_size_##T##_best,                                                                \
           on_cpu<nk_dots_symmetric_##T##_best>},
    static std::vector<Format> const all{NKJIT_OPERAND_DTYPES(NKJIT_FORMAT)};
#undef NKJIT_FORMAT
    return all;
}

Format const &format_of(nk_dtype_t dtype) { return *std::ranges::find(formats(), dtype, &Format::dtype); }

std::vector<nk_capability_t> machine_capabilities() {
    nk_capability_t enabled = 0;
    nk_cpu_capabilities_enabled(&enabled);
    std::vector<nk_capability_t> each;
    for (; enabled; enabled &= enabled - 1) each.push_back(nk_capability_t{1} << std::countr_zero(enabled));
    return each;
}

std::string capability_name(nk_capability_t mask) {
    if (mask == nk_cap_any_k) return "any";
    std::array<char, 512> text{};
    nk_capabilities_name(mask, text.data(), text.size());
    return text.data();
}

} // namespace nkjit::test
