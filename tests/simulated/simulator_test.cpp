// The corners of each model, worked out from the manual, and that the other simulated tests get the simulated library.
#include "ir/spec/capability.hpp"
#include "tests/simulated/run_model.hpp"

#include <catch2/catch.hpp>
#include <numkong/numkong.h>

#include <bit>
#include <cmath>
#include <numeric>

using namespace nkjit;

namespace {

template <typename Result, typename... Operands>
Result run(std::string const &intrinsic, Operands const &...operands) {
    return simulated::run_model<Result>("llvm.x86." + intrinsic, operands...);
}

using Pair = std::array<float, 2>;
using Bytes = std::array<std::uint8_t, 64>;

float dot(float sum, Pair left, Pair right) {
    auto const narrow = [](Pair pair) {
        return std::bit_cast<std::uint32_t>(pair[0]) >> 16 | std::bit_cast<std::uint32_t>(pair[1]);
    };
    return run<float>("avx512bf16.dpbf16ps.512", sum, narrow(left), narrow(right));
}

float scale(float value, float power, std::uint16_t mask = 1) {
    return run<float>("avx512.mask.scalef.ps.512", value, power, 7.0F, mask, 4);
}

} // namespace

TEST_CASE("the library has every capability of x86") {
    nk_capability_t mask = 0;
    REQUIRE(nk_cpu_capabilities_enabled(&mask) == nk_success_k);
    for (spec::Capability const &capability : spec::capabilities)
        CHECK(((mask & capability.mask()) != 0) == (capability.architecture == spec::host_architecture));
}

TEST_CASE("the bf16 dot adds the odd product first, and flushes subnormals") {
    CHECK(dot(0x1p30F, {1, -0x1p30F}, {1, 1}) == 1);
    CHECK(dot(0x1p30F, {-0x1p30F, 1}, {1, 1}) == 0);
    CHECK(dot(0, {0x1p-127F, 0}, {0x1p100F, 0}) == 0);
    CHECK(dot(0, {0x1p-64F, 0}, {0x1p-63F, 0}) == 0);
    CHECK(dot(0x1p-127F, {0, 0x1p-63F}, {0, 0x1p-63F}) == 0x1p-126F);
}

TEST_CASE("the f16 dot and the conversion of e4m3 keep subnormal operands") {
    CHECK(run<std::uint32_t>("avx10.mask.vcvthf82ph512", 0x7E81, 0, 3) == 0x5F00'9800);
    CHECK(run<float>("avx10.vdpphps.512", 0.0F, 0x3C00'0001, 0x8002'4200) == 0x1p-24F);
}

TEST_CASE("integer dots take the signs that the manual gives, and wrap or saturate") {
    for (char const *const width : {"256", "512"})
        CHECK(run<std::int32_t>(std::string("avx512.vpdpbusd.") + width, INT32_MIN, 0xFFFF'FFFF, 0x8080'8080) ==
              INT32_MAX - 4 * 255 * 128 + 1);
    for (char const *const name : {"avx2.vpdpbssd.256", "avx10.vpdpbssd.512"})
        CHECK(run<std::int32_t>(name, 1, 0x80FF, 0x8003) == 128 * 128 - 2);
    for (char const *const name : {"avx2.vpdpbuud.256", "avx10.vpdpbuud.512"})
        CHECK(run<std::int32_t>(name, 1, 0xFF00'0000, 0xFF00'0000) == 255 * 255 + 1);
    CHECK(run<std::uint32_t>("avx512.pmaddw.d.512", 0x8000'8000, 0x8000'8000) == 0x8000'0000);
    CHECK(run<std::int32_t>("avx512.pmaddw.d.512", 0xFFFF'0002, 0x0003'0005) == 7);
    CHECK(run<std::uint32_t>("avx512.pmaddubs.w.512", 0xFFFF'FFFF, 0x8080'7F7F) == 0x8000'7FFF);
    CHECK(run<std::int16_t>("avx512.pmaddubs.w.512", 0x01FF, 0x02FF) == -253);
}

TEST_CASE("look-ups read the bits of an index that the manual gives") {
    Bytes low{}, high{}, indices{0x83, 0x75};
    std::iota(low.begin(), low.end(), 100);
    std::iota(high.begin(), high.end(), 164);
    indices[63] = 0x41;
    auto const ends = [](Bytes const &bytes) { return std::array<int, 3>{bytes[0], bytes[1], bytes[63]}; };
    CHECK(ends(run<Bytes>("avx512.pshuf.b.512", low, indices)) == std::array{0, 105, 149});
    CHECK(ends(run<Bytes>("avx512.permvar.qi.512", low, indices)) == std::array{103, 153, 101});
    CHECK(ends(run<Bytes>("avx512.vpermi2var.qi.512", low, indices, high)) == std::array{103, 217, 165});
    CHECK(ends(run<Bytes>("avx512.permvar.hi.512", low, indices)) == std::array{106, 107, 101});
}

TEST_CASE("scaling floors its power, rounds once and follows the table of special cases") {
    CHECK(scale(3, -0.5F) == 1.5F);
    CHECK(scale(3, -150) == 0x1p-148F);
    CHECK(scale(0x1p-149F, 276) == 0x1p127F);
    CHECK(scale(3, 1, /*mask=*/0) == 7);
    CHECK(scale(-3, INFINITY) == -INFINITY);
    CHECK(scale(NAN, INFINITY) == INFINITY);
    CHECK(scale(NAN, -INFINITY) == 0);
    for (Pair const pair : {Pair{0, INFINITY}, Pair{INFINITY, -INFINITY}, Pair{0, NAN}, Pair{NAN, 1}})
        CHECK(std::isnan(scale(pair[0], pair[1])));
}
