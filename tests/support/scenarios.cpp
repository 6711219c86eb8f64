#include "tests/support/scenarios.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

namespace nkjit::test {
namespace {

constexpr std::size_t row_count = 50;

Operand random(Format const &format, Values values, unsigned seed) {
    return Operand::random(format, row_count, format.depth(usual_depth), values, seed);
}

Scenario against_itself(std::string name, Operand const &a, Values values = Values::rounded) {
    return {std::move(name), a, a, values};
}

void fill_codes(Operand &a, std::size_t row, std::uint64_t code) { std::fill_n(&a.at(row, 0), a.depth, code); }
void fill_scales(Operand &a, std::size_t row, std::uint8_t code) {
    std::fill_n(a.scales.begin() + row * a.format->blocks(a.depth), a.format->blocks(a.depth), code);
}

std::uint8_t largest_scale(Format const &format) { return format.dtype == nk_nvfp4_k ? 0x7E : 0xFE; }

Operand rows_cycling_through(Format const &format, std::vector<double> const &levels) {
    std::vector<double> rows(row_count);
    for (std::size_t row = 0; row != rows.size(); ++row) rows[row] = levels[row % levels.size()];
    return Operand::constant_rows(format, rows, format.depth(usual_depth));
}

/// Rows 1 and 2 are zero, 4 is 3 again, 5 is its opposite, and 6 and 7 have nothing in common.
Scenario special_rows(Format const &format) {
    Operand a = random(format, Values::rounded, 1);
    fill_codes(a, 1, 0);
    fill_codes(a, 2, 0);
    for (std::size_t index = 0; index != a.depth; ++index) {
        a.at(4, index) = a.at(3, index);
        a.at(5, index) = format.encode(-format.decode(a.at(3, index)));
        a.at(6 + index % 2, index) = 0;
    }
    for (std::size_t block = 0; block != format.blocks(a.depth); ++block)
        a.scale(4, block) = a.scale(5, block) = a.scale(3, block);
    return against_itself("zero, equal, opposite and orthogonal rows", a);
}

/// For dtypes whose largest square is a number of the result type.
Scenario extreme_codes(Format const &format) {
    std::vector<double> finite;
    for (std::uint64_t code = 0; code != 1U << format.bits(); ++code)
        if (std::isfinite(format.decode(code))) finite.push_back(format.decode(code));
    auto const [least, most] = std::ranges::minmax(finite);
    Operand a = rows_cycling_through(format, {least, most, -1, 0, 1, least + 1, 0});
    fill_codes(a, 6, 1); // The least above zero.
    return against_itself("the extreme codes", a);
}

/// The last element shares its instruction with padding, and must not be multiplied by it.
Scenario special_codes(Format const &format) {
    Operand a = random(format, Values::exact, 2);
    for (std::size_t const row : {3, 8}) fill_scales(a, row, 0); // Zero times a NaN or an infinity is NaN.
    if (format.element() == nk_e4m3_k) {
        a.at(1, 0) = a.at(3, a.depth - 1) = 0x7F;
        a.at(4, 7) = a.at(49, a.depth - 1) = 0xFF;
        return against_itself("NaN codes", a, Values::exact);
    }
    std::uint64_t const infinity = format.element() == nk_e5m2_k ? 0x7C : format.encode(INFINITY);
    a.at(1, 0) = a.at(3, a.depth - 1) = a.at(49, a.depth - 1) = infinity;
    a.at(5, 31) = infinity | std::uint64_t{1} << (format.bits() - 1);
    a.at(4, 7) = a.at(44, 8) = infinity + 1; // A signalling NaN.
    return against_itself("infinities and NaN", a, Values::exact);
}

Scenario ignored_bits(Format const &format) {
    Operand a = random(format, Values::exact, 3);
    std::mt19937 generator(4); // NOLINT(bugprone-random-generator-seed): a failure should repeat.
    if (format.dtype == nk_nvfp4_k)
        for (std::uint8_t &scale : a.scales) scale |= generator() & 0x80;
    else
        for (std::uint64_t &code : a.codes) code |= generator() & 0xC0;
    return against_itself("junk in the bits that are ignored", a, Values::exact);
}

Scenario special_scales(Format const &format) {
    Operand a = random(format, Values::exact, 5);
    std::size_t const last = format.blocks(a.depth) - 1;
    a.scale(1, 0) = a.scale(2, last) = a.scale(49, last) = largest_scale(format) + 1; // NaN.
    fill_codes(a, 2, 0);
    fill_scales(a, 3, 0);
    a.scale(4, 1) = 0;
    fill_codes(a, 5, 0);
    fill_scales(a, 5, largest_scale(format));
    for (std::size_t const row : {6, 7}) {
        std::fill_n(&a.at(row, format.block()), format.block(), 0);
        a.scale(row, 1) = largest_scale(format);
    }
    return against_itself("NaN and zero scales, and zero blocks under the largest", a, Values::exact);
}

/// Powers of two that cancel, though either alone would take a sum out of f32.
Scenario opposed_scales(Format const &format) {
    Operand a = random(format, Values::rounded, 6), b = random(format, Values::rounded, 7);
    constexpr std::array centres{254, 1, 227, 27, 130};
    auto const near = [](int centre, std::size_t row) {
        return std::clamp(centre + static_cast<int>(row % 9) - 4, 1, 254);
    };
    for (std::size_t row = 0; row != row_count; ++row)
        for (std::size_t block = 0; block != format.blocks(a.depth); ++block) {
            a.scale(row, block) = near(centres.at(block), row + block);
            b.scale(row, block) = near(254 - centres.at(block), row * 2);
        }
    return {"opposed block scales", a, b};
}

/// Each row has one scale throughout, so that a small one is not lost beside a large one. Three scenarios hold them all
/// for ue4m3, and six for ue8m0.
Scenario a_run_of_scales(Format const &format, std::size_t first) {
    Operand a = random(format, Values::exact, 8);
    for (std::size_t row = 0; row != row_count; ++row)
        fill_scales(a, row, std::min<std::size_t>(first + row, largest_scale(format)));
    Operand b = a;
    if (format.dtype != nk_nvfp4_k)
        for (std::uint8_t &scale : b.scales) scale = 254 - scale;
    return {"the scales from " + std::to_string(first), a, b};
}

Scenario tensor_scales(Format const &format, float of_a, float of_b) {
    Operand a = random(format, Values::rounded, 9), b = random(format, Values::rounded, 10);
    a.tensor_scale = of_a;
    b.tensor_scale = of_b;
    return {"tensor scales near 2^" + std::to_string(std::ilogb(of_a)) + " and 2^" + std::to_string(std::ilogb(of_b)),
            a, b};
}

/// The largest k for which 4^k times the row's squared norm is a number of the result type.
int headroom(Operand const &a, std::size_t row) {
    std::vector<double> const values = a.slice(row, row + 1).values();
    int const top = a.format->dtype == nk_f64_k ? 1023 : 127;
    return (top - std::ilogb(std::inner_product(values.begin(), values.end(), values.begin(), 0.0))) / 2;
}

/// By turns: so large that the sum of two overflows, small, with the least normal norm, and ordinary.
Scenario extreme_norms(Format const &format) {
    Operand a = random(format, Values::exact, 12);
    int const bottom = format.dtype == nk_f64_k ? -511 : -63;
    for (std::size_t row = 0; row != row_count; ++row) {
        if (row % 4 == 2) {
            fill_codes(a, row, 0);
            fill_scales(a, row, format.encode_scale(0));
            a.at(row, row % 3) = format.encode(row % 8 == 2 ? 1 : -1);
        }
        int const power = row % 4 == 0 ? headroom(a, row) : row % 4 == 3 ? 0 : bottom;
        for (std::size_t block = 0; block != format.blocks(a.depth); ++block) a.scale(row, block) += power;
        for (std::size_t index = 0; !format.block() && index != a.depth; ++index)
            a.at(row, index) = format.encode(std::ldexp(format.decode(a.at(row, index)), power));
    }
    return against_itself("norms at the ends of the result type", a);
}

void add_nvfp4_scenarios(Format const &format, std::vector<Scenario> &scenarios) {
    Operand a = random(format, Values::exact, 12); // It has no tensor scale.
    int room = headroom(a, 0);
    for (std::size_t row = 1; row != row_count; ++row) room = std::min(room, headroom(a, row));
    for (int const power : {room, -63}) {
        a.tensor_scale = std::ldexp(1.0F, power);
        scenarios.push_back(against_itself("norms under a tensor scale of 2^" + std::to_string(power), a));
    }
    for (auto const &[of_a, of_b] :
         {std::pair{0x1.8p127F, 0x1p-126F}, {0x1.4p-120F, -0x1p120F}, {0.0F, 3.0F}, {1.0F, NAN}})
        scenarios.push_back(tensor_scales(format, of_a, of_b));
}

} // namespace

Operand some(Format const &format, std::size_t rows, std::size_t size) {
    return Operand::random(format, rows, format.depth(size), Values::exact, rows * 1000 + size);
}

std::vector<Scenario> edge_scenarios(Format const &format) {
    std::vector<Scenario> scenarios{{"exact sums", some(format, row_count), some(format, 70), Values::exact},
                                    special_rows(format)};
    if (!format.is_any_of(nk_f64_k | nk_f32_k | nk_bf16_k)) scenarios.push_back(extreme_codes(format));
    if (format.is_float() && !format.is_any_of(nk_e2m1_k | nk_e2m3_k | nk_e3m2_k))
        scenarios.push_back(special_codes(format));
    if (format.is_any_of(nk_e2m3_k | nk_e3m2_k) || format.dtype == nk_nvfp4_k)
        scenarios.push_back(ignored_bits(format));
    if (format.is_any_of(nk_f64_k | nk_bf16_k) || format.dtype & nk_ue8m0_k) scenarios.push_back(extreme_norms(format));
    if (format.block()) scenarios.push_back(special_scales(format));
    for (std::size_t first = 0; format.block() && first <= largest_scale(format); first += row_count)
        scenarios.push_back(a_run_of_scales(format, first));
    if (format.dtype & nk_ue8m0_k) scenarios.push_back(opposed_scales(format));
    if (format.dtype == nk_nvfp4_k) add_nvfp4_scenarios(format, scenarios);
    if (format.dtype == nk_f64_k) scenarios.push_back(cancelling_sums(row_count, usual_depth));
    if (format.dtype == nk_f32_k)
        scenarios.push_back(against_itself(
            "sums that need f64",
            rows_cycling_through(format, {0x1p127, -0x1p100, 1 + 0x1p-20, 0x1p-140, -0x3p-149, 0}), Values::exact));
    return scenarios;
}

Scenario cancelling_sums(std::size_t rows, std::size_t depth) {
    Format const &f64 = format_of(nk_f64_k);
    Operand a{&f64, rows, depth}, b{&f64, rows, depth};
    std::mt19937_64 generator(13); // NOLINT(bugprone-random-generator-seed): a failure should repeat.
    auto const from_one_to_two = [&] { return 1 + std::ldexp(static_cast<double>(generator() >> 12), -52); };
    for (std::size_t row = 0; row != rows; ++row)
        for (std::size_t index = 0, half = depth / 2; index != half; ++index) {
            double const value = from_one_to_two();
            a.at(row, index) = a.at(row, half + index) = f64.encode(from_one_to_two());
            b.at(row, index) = f64.encode(value);
            b.at(row, half + index) = f64.encode(-value * (1 + 0x1p-31 * from_one_to_two()));
        }
    return {"cancelling sums", a, b, Values::cancelling};
}

std::optional<Scenario> deepest_sums(Format const &format, Metric metric) {
    if (format.is_any_of(nk_i8_k | nk_u8_k)) {
        // Dots pass 2^32, and distances stop at the depth whose norms still fit.
        std::size_t const depth = metric == Metric::dots ? 270'001 : format.dtype == nk_i8_k ? 131'071 : 66'051;
        return against_itself("the deepest integer sums",
                              Operand::constant_rows(format, {-128, 127, -1, 0, 1, -127}, depth));
    }
    if (!format.is_any_of(nk_e2m3_k | nk_e3m2_k)) return std::nullopt;
    // Counted in its least step, the first level's square passes 2^31 within the depth. Each sum is exact in f32.
    bool const is_e2m3 = format.element() == nk_e2m3_k;
    std::vector<double> const levels = is_e2m3 ? std::vector{4.0, -4.0, 1.0} : std::vector{28.0, -28.0, 4.0};
    return against_itself("sums past 2^31 steps", Operand::constant_rows(format, levels, is_e2m3 ? 2'100'000 : 22'016),
                          Values::exact);
}

} // namespace nkjit::test
