// The edges of each dtype's range.
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

#include <cmath>

using namespace nkjit::test;

namespace {

/// In the tiled, the one-row and the symmetric form. `a` has enough rows to share its kernels with other tests.
void check_against_itself(Gpu const &gpu, Operand const &a, Values values = Values::exact) {
    REQUIRE(gpu.judge_packed(a, a, values) == "");
    REQUIRE(gpu.judge_symmetric(a, values) == "");
    GpuPack const pack = gpu.pack(a);
    for (std::size_t row = 0; row != 6; ++row) {
        Operand const one = a.slice(row, row + 1);
        REQUIRE(Reference(one, a, values).judge(gpu.packed(one, pack)) == "");
    }
}

Operand rows_cycling_through(Format const &format, std::vector<double> const &levels) {
    std::vector<double> rows(50);
    for (std::size_t row = 0; row != rows.size(); ++row) rows[row] = levels[row % levels.size()];
    return Operand::constant_rows(format, rows, usual_depth);
}

} // namespace

TEST_CASE("sums that round stay within their bound", "[each]") {
    Gpu const gpu;
    for_each_served_format([&](Format const &format) {
        if (format.is_float())
            check_against_itself(gpu, Operand::random(format, 70, usual_depth, Values::rounded, 1), Values::rounded);
    });
}

TEST_CASE("the finite codes of narrow dtypes keep their values, subnormals included", "[each]") {
    Gpu const gpu;
    for_each_served_format([&](Format const &format) {
        if (format.bytes > 2) return;
        Operand codes{&format, 465, usual_depth}, identity{&format, usual_depth, usual_depth};
        for (std::size_t index = 0; index != codes.codes.size(); ++index) {
            std::uint32_t const code = index % (1U << (8 * format.bytes));
            bool const may_flush = format.dtype == nk_bf16_k && (code & 0x7F80) == 0;
            if (!may_flush && std::isfinite(format.decode(code))) codes.codes[index] = code;
        }
        for (std::size_t index = 0; index != usual_depth; ++index) identity.at(index, index) = format.encode(1);
        REQUIRE(gpu.judge_packed(codes, identity) == "");
        REQUIRE(gpu.judge_packed(identity, codes) == "");
    });
}

TEST_CASE("f32 is summed in f64, subnormals included", "[each]") {
    Gpu const gpu;
    Format const &f32 = format_of(nk_f32_k);
    if (device_serves(f32))
        check_against_itself(gpu, rows_cycling_through(f32, {0x1p127, -0x1p100, 1 + 0x1p-20, 0x1p-140, -0x3p-149}));
}

TEST_CASE("the extremes of integers are exact", "[each]") {
    Gpu const gpu;
    for_each_served_format([&](Format const &format) {
        if (!format.is_float()) check_against_itself(gpu, rows_cycling_through(format, {-128, 127, -1, 0, 1, -127}));
    });
}

TEST_CASE("integer sums wrap, and never saturate", "[full]") {
    Gpu const gpu;
    for (nk_dtype_t const dtype : {nk_i8_k, nk_u8_k})
        check_against_itself(gpu, Operand::constant_rows(format_of(dtype), {-128, 127, -1, 0, 1, -127}, 270'001));
}

TEST_CASE("an infinity or a NaN reaches its own row and column only", "[each]") {
    Gpu const gpu;
    for_each_served_format([&](Format const &format) {
        if (!format.is_float()) return;
        // The last element shares its piece with padding, and must not be multiplied by it.
        Operand a = some(format, 70);
        a.at(1, 0) = a.at(3, usual_depth - 1) = a.at(69, usual_depth - 1) = format.encode(INFINITY);
        a.at(20, 31) = format.encode(-INFINITY);
        a.at(4, 7) = a.at(64, 8) = format.encode(INFINITY) + 1; // A signalling NaN.
        check_against_itself(gpu, a);
    });
}
