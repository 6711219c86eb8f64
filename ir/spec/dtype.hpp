// One record for each data type. Decoding, sizes and the choice of instruction all follow from these.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace nkjit::spec {

enum class Encoding : std::uint8_t {
    signed_integer,
    unsigned_integer,
    ieee_float,    // The top exponent holds the infinities and NaN.
    one_nan_float, // No infinity; the largest magnitude is NaN.
    finite_float,  // Every code is a number.
};

struct Dtype {
    std::string_view name;
    std::uint32_t code; // Its nk_dtype_t.
    unsigned bits;      // Storage for one element.
    Encoding encoding;
    unsigned exponent_bits = 0;
    unsigned mantissa_bits = 0;   // An integer has them only if it leaves some of its storage clear.
    Dtype const *sum = nullptr;   // What its dot products are summed in and returned as.
    Dtype const *scale = nullptr; // Block-scaled types: each run of `block` elements shares one of these.
    unsigned block = 0;
    bool has_tensor_scale = false; // One more factor, an f32, for a whole matrix.

    constexpr bool operator==(Dtype const &other) const { return code == other.code; }
    constexpr bool is_float() const { return exponent_bits != 0; }
    constexpr bool is_signed_integer() const { return encoding == Encoding::signed_integer; }
    constexpr int exponent_bias() const { return (1 << (exponent_bits - 1)) - 1; }
    constexpr std::uint64_t bytes(std::uint64_t elements = 1) const { return (elements * bits + 7) / 8; }

    /// Kernels load such codes a 32-bit word at a time, and take the word apart in its own lane.
    constexpr bool is_narrow() const { return bits < 8 || (bits == 8 && is_float()); }
    /// With no wider type to sum in, a sum carries its own rounding error beside it.
    constexpr bool is_compensated() const { return is_float() && sum && sum->bits == bits; }
    /// A depth must not split a byte or a block.
    constexpr unsigned depth_multiple() const { return block ? block : (bits < 8 ? 8 / bits : 1); }
    /// The bits of a code that matter: the low ones of its storage.
    constexpr unsigned code_bits() const {
        if (is_float()) return 1 + exponent_bits + mantissa_bits;
        return mantissa_bits ? mantissa_bits : bits;
    }

    /// An integer or a finite float is a whole number once it is multiplied by 2 to this power.
    constexpr unsigned whole_shift() const { return is_float() ? exponent_bias() - 1 + mantissa_bits : 0; }
    constexpr bool is_whole() const { return !is_float() || encoding == Encoding::finite_float; }
    /// That whole number for a code, and the least and the most of them. For types of up to 32 bits.
    constexpr std::int64_t whole_of(std::int64_t stored) const {
        std::int64_t const sign = std::int64_t{1} << (code_bits() - 1);
        if (!is_float()) return is_signed_integer() ? (stored ^ sign) - sign : stored;
        std::int64_t const leading_one = std::int64_t{1} << mantissa_bits;
        std::int64_t const exponent = stored % sign / leading_one, mantissa = stored % leading_one;
        std::int64_t const magnitude = exponent ? (leading_one + mantissa) << (exponent - 1) : mantissa;
        return stored & sign ? -magnitude : magnitude;
    }
    constexpr std::int64_t most_whole() const {
        return whole_of((std::int64_t{1} << (code_bits() - (encoding == Encoding::unsigned_integer ? 0 : 1))) - 1);
    }
    constexpr std::int64_t least_whole() const {
        return encoding == Encoding::unsigned_integer ? 0 : -most_whole() - (is_float() ? 0 : 1);
    }

    /// Whether every value of `narrow` is exactly a value of this type, block scales aside.
    constexpr bool holds(Dtype const &narrow) const {
        if (is_float() != narrow.is_float()) return false;
        if (is_float()) return exponent_bits >= narrow.exponent_bits && mantissa_bits >= narrow.mantissa_bits;
        return encoding == narrow.encoding ? bits >= narrow.bits : is_signed_integer() && bits > narrow.bits;
    }
};

constexpr Dtype block_scaled(std::string_view name, Dtype element, Dtype const &scale, unsigned block,
                             bool has_tensor_scale = false) {
    element.name = name;
    element.code |= scale.code;
    element.scale = &scale;
    element.block = block;
    element.has_tensor_scale = has_tensor_scale;
    return element;
}

// clang-format off
inline constexpr Dtype i64  {"i64",   1U << 5,  64, Encoding::signed_integer};
inline constexpr Dtype u64  {"u64",   1U << 9,  64, Encoding::unsigned_integer};
inline constexpr Dtype i32  {"i32",   1U << 4,  32, Encoding::signed_integer};
inline constexpr Dtype u32  {"u32",   1U << 8,  32, Encoding::unsigned_integer};
inline constexpr Dtype i16  {"i16",   1U << 3,  16, Encoding::signed_integer};
inline constexpr Dtype u16  {"u16",   1U << 7,  16, Encoding::unsigned_integer};
inline constexpr Dtype i8   {"i8",    1U << 2,  8,  Encoding::signed_integer,   0,  0,  &i32};
inline constexpr Dtype u8   {"u8",    1U << 6,  8,  Encoding::unsigned_integer, 0,  0,  &u32};
inline constexpr Dtype i4   {"i4",    1U << 16, 4,  Encoding::signed_integer,   0,  0,  &i32};
inline constexpr Dtype u4   {"u4",    1U << 17, 4,  Encoding::unsigned_integer, 0,  0,  &u32};
inline constexpr Dtype u1   {"u1",    1U << 1,  1,  Encoding::unsigned_integer, 0,  0,  &u32};
inline constexpr Dtype f64  {"f64",   1U << 10, 64, Encoding::ieee_float,       11, 52, &f64};
inline constexpr Dtype f32  {"f32",   1U << 11, 32, Encoding::ieee_float,       8,  23, &f64};
inline constexpr Dtype f16  {"f16",   1U << 12, 16, Encoding::ieee_float,       5,  10, &f32};
inline constexpr Dtype bf16 {"bf16",  1U << 13, 16, Encoding::ieee_float,       8,  7,  &f32};
inline constexpr Dtype e4m3 {"e4m3",  1U << 14, 8,  Encoding::one_nan_float,    4,  3,  &f32};
inline constexpr Dtype e5m2 {"e5m2",  1U << 15, 8,  Encoding::ieee_float,       5,  2,  &f32};
inline constexpr Dtype e2m3 {"e2m3",  1U << 18, 8,  Encoding::finite_float,     2,  3,  &f32};
inline constexpr Dtype e3m2 {"e3m2",  1U << 19, 8,  Encoding::finite_float,     3,  2,  &f32};
inline constexpr Dtype e2m1 {"e2m1",  1U << 24, 4,  Encoding::finite_float,     2,  1,  &f32};
inline constexpr Dtype ue8m0{"ue8m0", 1U << 25, 8,  Encoding::one_nan_float,    8,  0};
inline constexpr Dtype ue4m3{"ue4m3", 1U << 26, 8,  Encoding::one_nan_float,    4,  3};

/// Only an operand of an instruction: a byte whose top bit must be clear.
inline constexpr Dtype u7   {"u7",    1U << 31, 8,  Encoding::unsigned_integer, 0,  7};

inline constexpr Dtype nvfp4     = block_scaled("nvfp4",     e2m1, ue4m3, 16, /*has_tensor_scale=*/true);
inline constexpr Dtype mxfp4     = block_scaled("mxfp4",     e2m1, ue8m0, 32);
inline constexpr Dtype mxfp6e2m3 = block_scaled("mxfp6e2m3", e2m3, ue8m0, 32);
inline constexpr Dtype mxfp6e3m2 = block_scaled("mxfp6e3m2", e3m2, ue8m0, 32);
inline constexpr Dtype mxfp8e4m3 = block_scaled("mxfp8e4m3", e4m3, ue8m0, 32);
inline constexpr Dtype mxfp8e5m2 = block_scaled("mxfp8e5m2", e5m2, ue8m0, 32);

inline constexpr std::array dtypes{
    &bf16, &f16, &f32, &f64, &i8, &u8, &i16, &u16, &i32, &u32, &i64, &u64, &i4, &u4, &u1, &e4m3, &e5m2, &e2m3, &e3m2,
    &e2m1, &ue8m0, &ue4m3, &nvfp4, &mxfp4, &mxfp6e2m3, &mxfp6e3m2, &mxfp8e4m3, &mxfp8e5m2};
// clang-format on

/// The dtypes that have kernels, as X(name, operand, dot, distance). The last three are C types without their `nk_` and
/// `_t`: what an operand points to, and a cell of each kind of result. Entry points, listings and tests expand these.
// clang-format off
#define NKJIT_NUMERIC_DTYPES(X)                                                                                        \
    X(bf16, bf16, f32, f32) X(f16, f16, f32, f32) X(f32, f32, f64, f64) X(f64, f64, f64, f64)                          \
    X(i8, i8, i32, f32) X(u8, u8, u32, f32) X(i4, i4x2, i32, f32) X(u4, u4x2, u32, f32)                                \
    X(e4m3, e4m3, f32, f32) X(e5m2, e5m2, f32, f32) X(e2m3, e2m3, f32, f32) X(e3m2, e3m2, f32, f32)                    \
    X(e2m1, e2m1x2, f32, f32) X(nvfp4, nvfp4_cref, f32, f32) X(mxfp4, mxfp4_cref, f32, f32)                            \
    X(mxfp6e2m3, mxfp6e2m3_cref, f32, f32) X(mxfp6e3m2, mxfp6e3m2_cref, f32, f32)                                      \
    X(mxfp8e4m3, mxfp8e4m3_cref, f32, f32) X(mxfp8e5m2, mxfp8e5m2_cref, f32, f32)
#define NKJIT_KERNEL_DTYPES(X) NKJIT_NUMERIC_DTYPES(X) X(u1, u1x8, u32, f32)
// clang-format on

#define NKJIT_RECORD(name, operand, dot, distance) &(name),
inline constexpr std::array kernel_dtypes{NKJIT_KERNEL_DTYPES(NKJIT_RECORD)};
#undef NKJIT_RECORD

constexpr Dtype const *dtype_with_code(std::uint32_t code) {
    for (Dtype const *dtype : dtypes)
        if (dtype->code == code) return dtype;
    return nullptr;
}

constexpr Dtype const *dtype_named(std::string_view name) {
    for (Dtype const *dtype : dtypes)
        if (dtype->name == name) return dtype;
    return nullptr;
}

/// Whether precise rows meet narrower codes. Those are then decoded with their block scales, and summed in f32.
constexpr bool is_mixed(Dtype const &a, Dtype const &b) {
    return (a == bf16 || a == f32) && b.bits < a.bits && b != u1;
}

constexpr bool has_kernels(Dtype const &dtype) {
    for (Dtype const *operand : kernel_dtypes)
        if (*operand == dtype) return true;
    return false;
}

} // namespace nkjit::spec
