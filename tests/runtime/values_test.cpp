// The edges of each dtype's range, and the caller's floating-point mode.
#include "tests/support/caller.hpp"
#include "tests/support/scenarios.hpp"

#include <catch2/catch.hpp>

#include <cmath>
#include <cstring>

#include <xmmintrin.h>

using namespace nkjit::test;

namespace {

/// Each row holds one code, which moves along a 32-bit word from row to row.
Operand every_code(Format const &format, std::size_t first_position) {
    std::size_t const count = std::size_t{1} << format.bits(), positions = 32 / format.bits();
    Operand codes{&format, std::max<std::size_t>(count, 64), format.depth(usual_depth)};
    for (std::size_t row = 0; row != codes.rows; ++row) {
        bool const may_flush = format.dtype == nk_bf16_k && (row & 0x7F80) == 0;
        codes.at(row, (row + first_position) % positions) = may_flush ? 0 : row % count;
    }
    return codes;
}

/// The product of a row of `first` bytes and a row of `second` bytes, for depths that an Operand would not fit.
double multiply_bytes(Format const &format, Caller const &caller, std::size_t depth, int first, int second) {
    Measure const &measure = format.measure(caller.metric);
    Buffer const rows(2, format.bytes(depth)), result(2, 2 * measure.result_bytes);
    std::memset(rows.row(0), first, format.bytes(depth));
    std::memset(rows.row(1), second, format.bytes(depth));
    succeed(measure.symmetric(rows.data(), 2, depth, rows.stride(), result.data(), result.stride(), 0, 1, nullptr, 0,
                              caller.mask));
    return Cells::read(measure, result, 2, 2).value(0, 1);
}

} // namespace

TEST_CASE("the caller's floating-point mode changes no result, and is left as it was", "[quick]") {
    constexpr unsigned standard = 0x1F80, control_bits = 0xFFC0;
    constexpr unsigned flush_subnormals = standard | 0x8040, round_up = standard | 0x4000,
                       round_to_zero = standard | 0x6000, trap_on_all = 0;

    for_each_product([&](Format const &format, Caller const &caller) {
        Operand a = Operand::random(format, 50, format.depth(usual_depth), Values::rounded, 6);
        std::fill_n(&a.at(2, 0), a.depth, 1); // Subnormal, in a float.
        std::fill_n(&a.at(3, 0), a.depth, 0); // Its distances divide by zero.
        if (format.is_float()) a.at(5, 0) = format.encode(INFINITY);

        // Trapping goes first, so that any compile happens under it too.
        std::vector<Cells> products, triangles;
        std::vector<std::vector<std::uint8_t>> packs;
        for (unsigned const mode : {trap_on_all, flush_subnormals, round_up, round_to_zero, standard}) {
            _mm_setcsr(mode);
            Pack const pack = caller.pack(a);
            products.push_back(caller.packed(a, pack));
            triangles.push_back(caller.symmetric(a));
            unsigned const mode_after = _mm_getcsr();
            _mm_setcsr(standard);

            CAPTURE(mode);
            packs.push_back(pack.buffer.bytes());
            REQUIRE((mode_after & control_bits) == mode);
            REQUIRE(difference(products.back(), products.front()) == "");
            REQUIRE(difference(triangles.back(), triangles.front()) == "");
            REQUIRE((packs.back() == packs.front()));
        }
    });
}

TEST_CASE("every product is right at the edges of its dtype", "[quick]") {
    for_each_product([](Format const &format, Caller const &caller) {
        for (Scenario const &scenario : edge_scenarios(format)) CHECK(judge_scenario(caller, scenario) == "");
    });
}

TEST_CASE("the reference notices one cell that is a little wrong", "[quick]") {
    for_each_product([](Format const &format, Caller const &caller) {
        Operand const a = some(format, 50);
        Cells cells = caller.packed(a, a);
        cells.bits[49] ^= cells.measure->has_float_results && caller.metric != Metric::dots ? 1024 : 1;
        CHECK_THAT(Reference(a, a, Values::exact).judge(cells), Catch::StartsWith("cell (0, 49)"));
    });
}

TEST_CASE("every code times one is its own value", "[quick]") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        if (format.bits() > 16) return;
        Operand const ones = Operand::constant_rows(format, std::vector<double>(format.bits() == 16 ? 1 : 48, 1),
                                                    format.depth(usual_depth));
        for (std::size_t position = 0; position != 32 / format.bits(); ++position) {
            Operand const codes = every_code(format, position);
            REQUIRE(Reference(codes, ones, Values::exact).judge(Caller{mask}.packed(codes, ones)) == "");
            REQUIRE(Reference(ones, codes, Values::exact).judge(Caller{mask}.packed(ones, codes)) == "");
        }
    });
}

TEST_CASE("equal rows are exactly 0 apart", "[quick]") {
    for_each_product([](Format const &format, Caller const &caller) {
        if (caller.metric == Metric::dots || caller.metric == Metric::angulars) return;
        Operand const b = Operand::random(format, 70, format.depth(usual_depth), Values::rounded, 14);
        Pack const pack = caller.pack(b);
        Cells const cells = caller.packed(b, pack);
        for (std::size_t row = 0; row != b.rows; ++row) {
            CAPTURE(row);
            REQUIRE(cells.value(row, row) == 0);
            REQUIRE(caller.packed(b.slice(row, row + 1), pack).value(0, row) == 0);
        }
    });
}

TEST_CASE("equal rows are exactly 0 apart at a depth of many chunks") {
    for_some_products(0, [](Format const &format, Caller caller) {
        if (!format.is_float()) return;
        caller.metric = Metric::euclideans;
        Operand const b = Operand::random(format, 9, format.depth(20'001), Values::rounded, 16);
        Cells const cells = caller.packed(b, b);
        for (std::size_t row = 0; row != b.rows; ++row) REQUIRE(cells.value(row, row) == 0);
    });
}

TEST_CASE("f64 stays compensated from chunk to chunk") {
    Scenario const scenario = cancelling_sums(9, 40'001);
    for (nk_capability_t const mask : machine_capabilities()) {
        INFO(capability_name(mask));
        CHECK(judge_scenario(Caller{mask}, scenario) == "");
        CHECK(judge_scenario(Caller{mask}.bare(), scenario) == "");
    }
}

TEST_CASE("integer dots wrap, and the deepest integer distances are right") {
    for_each_product([](Format const &format, Caller const &caller) {
        if (auto const scenario = format.is_float() ? std::nullopt : deepest_sums(format, caller.metric))
            CHECK(judge_scenario(caller, *scenario) == "");
    });
}

TEST_CASE("floats that are summed as whole numbers never wrap", "[full]") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        if (auto const scenario = format.is_float() ? deepest_sums(format, Metric::dots) : std::nullopt)
            CHECK(judge_scenario(Caller{mask}, *scenario) == "");
        // 6 x 6 is 144 quarters. Summing so many in f32 loses much, but wrapping would lose the sign.
        if (format.dtype == nk_e2m1_k)
            CHECK(multiply_bytes(format, Caller{mask}, 15'000'000, 0x77, 0x77) == Approx(36 * 15e6).epsilon(0.25));
    });
}

TEST_CASE("the deepest distances of nibbles are right", "[full]") {
    for (nk_capability_t const mask : machine_capabilities()) {
        INFO(capability_name(mask));
        Caller const euclideans{.mask = mask, .metric = Metric::euclideans},
            angulars{.mask = mask, .metric = Metric::angulars};
        Format const &i4 = format_of(nk_i4_k), &u4 = format_of(nk_u4_k);
        CHECK(multiply_bytes(i4, euclideans, 33'554'430, 0x88, 0x77) ==
              Approx(15 * std::sqrt(33'554'430)).epsilon(1e-6));
        CHECK(multiply_bytes(i4, angulars, 33'554'430, 0x88, 0x77) == Approx(2).epsilon(1e-6));
        CHECK(multiply_bytes(u4, euclideans, 19'088'742, 0xFF, 0xFE) ==
              Approx(std::sqrt(19'088'742 / 2)).epsilon(1e-6));
    }
}
