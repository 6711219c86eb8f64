// The edges of each dtype's range, and the caller's floating-point mode.
#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

#include <cmath>

#include <xmmintrin.h>

using namespace nkjit::test;

namespace {

void check_against_itself(Operand const &a, nk_capability_t mask) {
    Reference const reference(a, a, Values::exact);
    REQUIRE(reference.judge(Caller{mask}.packed(a, a)) == "");
    REQUIRE(reference.judge_triangle(Caller{mask}.symmetric(a)) == "");
}

/// Each row holds one code, at an even or an odd position by turns.
Operand every_code(Format const &format, std::size_t first_position) {
    Operand codes{&format, std::size_t{1} << (8 * format.bytes), 2};
    for (std::uint32_t code = 0; code != codes.rows; ++code) {
        bool const may_flush = format.dtype == nk_bf16_k && (code & 0x7F80) == 0;
        codes.at(code, (code + first_position) % 2) = may_flush ? 0 : code;
    }
    return codes;
}

} // namespace

TEST_CASE("every code times one is its own value") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        if (format.bytes > 2) return;
        Operand const ones = Operand::constant_rows(format, {1}, 2);
        for (std::size_t const position : {0, 1}) {
            Operand const codes = every_code(format, position);
            REQUIRE(Reference(codes, ones, Values::exact).judge(Caller{mask}.packed(codes, ones)) == "");
            REQUIRE(Reference(ones, codes, Values::exact).judge(Caller{mask}.packed(ones, codes)) == "");
        }
    });
}

TEST_CASE("integer sums wrap, and never saturate") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        // 255 x 255 passes 2^32 within this depth, and -128 x -128 does too.
        if (!format.is_float())
            check_against_itself(Operand::constant_rows(format, {-128, 127, -1, 0, 1, -127}, 270'001), mask);
    });
}

TEST_CASE("an infinity or a NaN reaches its own row and column only") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        if (!format.is_float()) return;
        // The depth is odd, so the last infinity shares an instruction with padding, and must not be multiplied by it.
        Operand a = Operand::random(format, 70, 33, Values::exact, 5);
        a.at(1, 0) = a.at(8, 32) = a.at(69, 32) = format.encode(INFINITY);
        a.at(20, 31) = format.encode(-INFINITY);
        a.at(64, 7) = format.encode(INFINITY) + 1; // A signalling NaN.
        check_against_itself(a, mask);
    });
}

TEST_CASE("f32 is summed in f64, subnormals included") {
    Format const &f32 = format_of(nk_f32_k);
    for (nk_capability_t const mask : machine_capabilities()) {
        INFO(label(f32, mask));
        check_against_itself(Operand::constant_rows(f32, {0x1p127, -0x1p100, 1 + 0x1p-23, 0x1p-140, 0}, 9), mask);
    }
}

TEST_CASE("the caller's floating-point mode changes no result, and is left as it was") {
    constexpr unsigned standard = 0x1F80, control_bits = 0xFFC0;
    constexpr unsigned flush_subnormals = standard | 0x8040, round_up = standard | 0x4000,
                       round_to_zero = standard | 0x6000, trap_on_all = 0;

    for_each_kernel_family([&](Format const &format, nk_capability_t mask) {
        if (!format.is_float()) return;
        Operand a = Operand::random(format, 9, 33, Values::rounded, 6);
        std::fill_n(&a.at(2, 0), a.depth, 3); // Subnormal.
        a.at(5, 0) = format.encode(INFINITY);

        // Trapping goes first, so that the compiles happen under it too.
        std::vector<Cells> products, triangles;
        std::vector<std::vector<std::uint8_t>> packs;
        for (unsigned const mode : {trap_on_all, flush_subnormals, round_up, round_to_zero, standard}) {
            _mm_setcsr(mode);
            Pack const pack = Caller{mask}.pack(a);
            products.push_back(Caller{mask}.packed(a, pack));
            triangles.push_back(Caller{mask}.symmetric(a));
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
