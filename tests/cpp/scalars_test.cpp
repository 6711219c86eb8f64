// The scalar types beside nk_jit_cast, whose kernels share no code with them.
#include "tests/cpp/operands.hpp"

#include <cmath>

namespace nkjit::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity(),
                not_a_number = std::numeric_limits<float>::quiet_NaN();

static_assert(sizeof(nk::bf16_t) == 2 && sizeof(nk::e2m1x2_t) == 1 && std::is_trivially_copyable_v<nk::f64_t>);
static_assert(nk::bf16_t::one().raw() == 0x3F80 && nk::f16_t::one().raw() == 0x3C00 && nk::e4m3_t(448).raw() == 0x7E);
static_assert(nk::e2m1x2_t(1, -6).raw() == 0x2F && nk::i4x2_t(-8, 99).raw() == 0x87 && nk::u1x8_t::one().raw() == 0xFF);
static_assert(nk::u1x8_t(1, 0, 0, 0, 0, 0, -3, 0.5).raw() == 0x81 && nk::i4x2_t::from_raw(0xF7).get(0) == -1);
static_assert(nk::f32_t{1} + nk::bf16_t(2) == 3 && nk::e4m3_t(nk::f16_t(17)) == 16 && nk::mxfp4_t::one() == 1);
static_assert(nk::f32_t(1e300) == std::numeric_limits<float>::max() && nk::f32_t(0.1) == 0.1F);
// By way of an f32, this would round twice, and to 1.
static_assert(nk::bf16_t(1 + 0x1p-8 + 0x1p-40) == 1 + 0x1p-7);
static_assert(nk::i64_t(INT64_MAX - 1) == INT64_MAX - 1 && nk::i64_t(1e30) == INT64_MAX && nk::u64_t(-1) == 0);
static_assert(nk::u64_t(UINT64_MAX) == UINT64_MAX && nk::i32_t(UINT64_MAX) == INT32_MAX && nk::i16_t(-2.5) == -2);
static_assert(nk::u32_t(5e9F) == UINT32_MAX && nk::u16_t(65534.5) == 65534 && nk::i32_t(true) == 1);

static_assert(std::same_as<nk::f32_t::dot_result_t, nk::f64_t> && std::same_as<nk::nvfp4_t::dot_result_t, nk::f32_t>);
static_assert(std::same_as<nk::i4x2_t::dot_result_t, nk::i32_t> && std::same_as<nk::u8_t::dot_result_t, nk::u32_t>);
static_assert(std::same_as<nk::i8_t::angular_result_t, nk::f32_t> && nk::mxfp4_t::dtype == nk_mxfp4_k);
static_assert(nk::mxfp6e2m3_t::dtype == nk_mxfp6e2m3_k && nk::mxfp6e3m2_t::dtype == nk_mxfp6e3m2_k);
static_assert(nk::mxfp8e4m3_t::dtype == nk_mxfp8e4m3_k && nk::mxfp8e5m2_t::dtype == nk_mxfp8e5m2_k);

template <typename Type>
using Limits = std::numeric_limits<Type>;

template <typename Type, typename Ours = Limits<Type>, typename Theirs = Limits<typename Type::raw_t>>
constexpr bool has_built_in_limits =
    Ours::max() == Theirs::max() && Ours::min() == Theirs::min() && Ours::lowest() == Theirs::lowest() &&
    Ours::epsilon() == Theirs::epsilon() && Ours::denorm_min() == Theirs::denorm_min() &&
    Ours::digits == Theirs::digits && Ours::digits10 == Theirs::digits10 &&
    Ours::max_digits10 == Theirs::max_digits10 && Ours::min_exponent == Theirs::min_exponent &&
    Ours::max_exponent == Theirs::max_exponent && Ours::min_exponent10 == Theirs::min_exponent10 &&
    Ours::max_exponent10 == Theirs::max_exponent10;

static_assert(has_built_in_limits<nk::f64_t> && has_built_in_limits<nk::f32_t>);
static_assert(has_built_in_limits<nk::i8_t> && has_built_in_limits<nk::i64_t> && has_built_in_limits<nk::u64_t>);
static_assert(Limits<nk::f16_t>::max() == 65504 && Limits<nk::f16_t>::infinity().raw() == 0x7C00);
static_assert(Limits<nk::e4m3_t>::lowest() == -448 && Limits<nk::e4m3_t>::denorm_min().raw() == 1);
static_assert(!Limits<nk::e4m3_t>::has_infinity && !Limits<nk::e2m3_t>::has_quiet_NaN);
static_assert(Limits<nk::i4x2_t>::min().get(1) == -8 && Limits<nk::ue8m0_t>::min().raw() == 1);

/// A scalar type with the type taken out, so that the loops are compiled once.
struct Codec {
    nk_dtype_t dtype;
    std::size_t bytes, lanes;
    float (*get)(void const *scalars, std::size_t index);
    void (*set)(void *scalars, std::size_t index, float number);
};

template <typename Type>
constexpr Codec codec{Type::dtype, sizeof(Type), Type::lanes,
                      [](void const *scalars, std::size_t index) {
                          return static_cast<float>(
                              static_cast<Type const *>(scalars)[index / Type::lanes].get(index % Type::lanes));
                      },
                      [](void *scalars, std::size_t index, float number) {
                          static_cast<Type *>(scalars)[index / Type::lanes].set(index % Type::lanes, number);
                      }};

void library_cast(nk_dtype_t from_dtype, void const *from, nk_dtype_t to_dtype, void *to, std::size_t count) {
    CHECK(nk_jit_cast(from_dtype, from, to_dtype, to, 1, count, 0, 0, 0, nk_cap_any_k, nullptr) == nk_success_k);
}

void check_every_code(Codec const &type) {
    mention(nk_dtype_name(type.dtype));
    std::size_t const patterns = std::size_t{1} << (8 * type.bytes), count = patterns * type.lanes;
    auto const codes = must(nk::buffer_t::make(patterns * type.bytes));
    for (std::size_t code = 0; code != patterns; ++code)
        std::memcpy(codes.data() + code * type.bytes, &code, type.bytes);

    auto decoded = must(nk::vector<float>::zeros(count));
    float const *const values = decoded.data();
    library_cast(type.dtype, codes.data(), nk_f32_k, decoded.data(), count);
    for (std::size_t index = 0; index != count; ++index) {
        float const value = type.get(codes.data(), index);
        CHECK(std::isnan(value) ? std::isnan(values[index])
                                : value == values[index] && std::signbit(value) == std::signbit(values[index]));
    }

    // Each value, the tie between it and the next code's, and the numbers on either side of that tie.
    float const specials[] = {infinity, -infinity, not_a_number, -not_a_number, 3.4e38F, -3.4e38F, 1e-45F, -1e-45F,
                              -0.5F,    255.5F,    -128.5F,      464,           61440,   65520,    7,      -0.0F};
    std::size_t const probe_count = 4 * count + std::size(specials);
    auto storage = must(nk::vector<float>::zeros(probe_count));
    float *const probes = storage.data();
    std::memcpy(probes + 4 * count, specials, sizeof specials);
    for (std::size_t index = 0; index != count; ++index) {
        float const tie = values[index] / 2 + values[(index + type.lanes) % count] / 2;
        float const around[] = {values[index], tie, std::nextafter(tie, infinity), std::nextafter(tie, -infinity)};
        std::memcpy(probes + 4 * index, around, sizeof around);
    }

    std::size_t const bytes = probe_count / type.lanes * type.bytes;
    auto ours = must(nk::vector<std::byte>::zeros(bytes)), theirs = must(nk::vector<std::byte>::zeros(bytes));
    void *const encoded = ours.data();
    for (std::size_t index = 0; index != probe_count; ++index) type.set(encoded, index, probes[index]);
    library_cast(nk_f32_k, probes, type.dtype, theirs.data(), probe_count);
    CHECK(std::memcmp(encoded, theirs.data(), bytes) == 0);
}

TEST(kernels, every_code_and_tie_is_as_the_library_casts_it) {
    for (Codec const &type : {codec<nk::bf16_t>, codec<nk::f16_t>, codec<nk::e5m2_t>, codec<nk::e4m3_t>,
                              codec<nk::e3m2_t>, codec<nk::e2m3_t>, codec<nk::e2m1x2_t>, codec<nk::i8_t>,
                              codec<nk::u8_t>, codec<nk::i4x2_t>, codec<nk::u4x2_t>, codec<nk::u1x8_t>})
        check_every_code(type);
}

TEST(cpu, every_scale_has_its_value) {
    for (int code = 0; code != 256; ++code) {
        auto const byte = static_cast<unsigned char>(code);
        float const power = nk::ue8m0_t::from_raw(byte), magnitude = nk::ue4m3_t::from_raw(byte);
        CHECK(code == 255 ? std::isnan(power) : power == (code == 0 ? 0 : std::ldexp(1.0F, code - 127)));
        CHECK(nk::ue8m0_t(power).raw() == code && nk::ue8m0_t(power * -1.99).raw() == code);
        CHECK(code % 128 == 127 ? std::isnan(magnitude) : magnitude == std::abs(nk::e4m3_t::from_raw(byte).get(0)));
        CHECK(nk::ue4m3_t(-magnitude).raw() == code % 128);
    }
    CHECK(nk::ue8m0_t(1e-300).raw() == 1 && nk::ue8m0_t(1e300).raw() == 254);
}

TEST(cpu, doubles_round_to_f32_as_the_processor_rounds_them) {
    for (std::size_t index = 0; index != 2770; ++index) {
        double const number = std::ldexp(noise(index) + noise(~index) * 0x1p-25, static_cast<int>(index % 277) - 150);
        CHECK(nk::f32_t(number) == static_cast<float>(number) && nk::f64_t(number) == number);
    }
}

} // namespace
} // namespace nkjit::test
