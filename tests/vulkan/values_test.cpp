// The edges of each dtype's range.
#include "tests/vulkan/gpu.hpp"

#include <catch2/catch.hpp>

#include <cmath>

using namespace nkjit::test;

namespace {

void check_edges(Format const &format, Gpu const &gpu) {
    for (Scenario const &scenario : edge_scenarios(format)) CHECK(judge_scenario(gpu, scenario) == "");
}

/// Subnormals included. The rows are an odd number of codes apart, so each code comes at many positions.
void check_finite_codes(Format const &format, Gpu const &gpu) {
    if (format.bits() > 16 || gpu.metric() != Metric::dots) return;
    std::size_t const depth = format.depth(usual_depth), count = std::size_t{1} << format.bits();
    Operand codes{&format, std::max<std::size_t>(count / usual_depth + 1, 50), depth}, identity{&format, depth, depth};
    for (std::size_t row = 0; row != codes.rows; ++row)
        for (std::size_t index = 0; index != depth; ++index) {
            std::uint64_t const code = (row * usual_depth + index) % count;
            bool const may_flush = format.dtype == nk_bf16_k && (code & 0x7F80) == 0;
            if (!may_flush && std::isfinite(format.decode(code))) codes.at(row, index) = code;
        }
    for (std::size_t index = 0; index != depth; ++index) identity.at(index, index) = format.encode(1);
    CHECK(gpu.judge_packed(codes, identity) == "");
    CHECK(gpu.judge_packed(identity, codes) == "");
}

} // namespace

TEST_CASE("products are right at the edges of their dtypes", "[each]") {
    for_some_served_products(check_edges);
    for_some_served_products(check_finite_codes);
}

TEST_CASE("every product is right at the edges of its dtype", "[every]") {
    for_each_served_product(check_edges);
    for_each_served_product(check_finite_codes);
}

TEST_CASE("integer dots wrap, and nothing else does", "[every]") {
    for_each_served_product([](Format const &format, Gpu const &gpu) {
        if (format.is_float() && gpu.metric() != Metric::dots) return;
        if (auto const scenario = deepest_sums(format, gpu.metric())) CHECK(judge_scenario(gpu, *scenario) == "");
    });
}

TEST_CASE("f64 stays compensated from span to span", "[once]") {
    CHECK(judge_scenario(Gpu(), cancelling_sums(2, 300'001)) == "");
}
