// Searches and epilogues on guarded memory, and what their calls refuse.
#include "tests/support/allocations.hpp"
#include "tests/support/formulas.hpp"
#include "tests/support/scenarios.hpp"

#include <catch2/catch.hpp>

using namespace nkjit::test;

namespace {

void check_search(Format const &format, Caller const &caller) {
    Operand const b = Operand::random(format, 203, format.depth(45), Values::rounded, 1), a = b.slice(0, 19);
    REQUIRE(judge_search(a, b, caller, {}, 10) == "");
    REQUIRE(judge_search(a, b, caller.bare(), {59, 201}, 150) == "");
}

} // namespace

TEST_CASE("a search gives the best cells of the product", "[quick]") { for_some_products(0, check_search); }

TEST_CASE("every search agrees with its product at the edges of its dtype", "[full]") {
    for_each_product([](Format const &format, Caller const &caller) {
        check_search(format, caller);
        for (Scenario const &scenario : edge_scenarios(format)) {
            CAPTURE(scenario.name);
            REQUIRE(judge_search(scenario.a, scenario.b, caller, {}, 5) == "");
        }
        REQUIRE(judge_epilogue(format, caller) == "");
    });
}

TEST_CASE("a tall and deep search gives the same with no workspace") {
    Format const &format = format_of(nk_i8_k);
    Operand const a = Operand::random(format, 401, 5003, Values::rounded, 1), b = a.slice(0, 270);
    for (Caller const &caller : {Caller{}, Caller{}.bare()}) REQUIRE(judge_search(a, b, caller, {1, 269}, 7) == "");
}

TEST_CASE("an epilogue reads no further than its vectors") {
    for (nk_capability_t const mask : machine_capabilities())
        for (nk_dtype_t const dtype : {nk_f32_k, nk_i8_k, nk_nvfp4_k}) {
            Caller const caller{.mask = mask, .metric = dtype == nk_nvfp4_k ? Metric::angulars : Metric::dots};
            INFO(label(format_of(dtype), mask));
            REQUIRE(judge_epilogue(format_of(dtype), caller) == "");
            REQUIRE(judge_epilogue(format_of(dtype), caller.bare()) == "");
        }
}

TEST_CASE("a search allocates nothing when warm, and writes nothing when refused") {
    Operand const b = Operand::random(format_of(nk_i8_k), 5, 8, Values::exact, 1);
    Pack const pack = Caller{}.pack(b);
    Placed const a(b);
    Buffer const indices(1, 5 * sizeof(nk_i64_t)), values(1, 5 * sizeof(nk_i32_t));
    nk_jit_formula_t const usual{nk_kernel_dots_packed_k, nk_i8_k, {}, {}, {}, nullptr, nullptr};
    auto const search = [&](nk_jit_formula_t const *formula, nk_size_t columns = 5, nk_size_t k = 1) {
        return nk_jit_top_k(formula, a.data(), pack.buffer.data(), 5, columns, 8, a.stride(), 0, columns, nullptr, k,
                            reinterpret_cast<nk_i64_t *>(indices.data()), values.data(), nullptr, 0, nk_cap_any_k,
                            nullptr);
    };
    auto const refused = [&](nk_status_t status, nk_status_t wanted, char const *words) {
        CHECK(status == wanted);
        CHECK_THAT(nk_jit_last_error(), Catch::Contains(words));
        CHECK((indices.is_blank() && values.is_blank()));
    };
    auto const with = [&](auto field, auto value) {
        nk_jit_formula_t formula = usual;
        formula.*field = value;
        return search(&formula);
    };
    refused(search(nullptr), nk_unexpected_dimensions_k, "formula");
    refused(search(&usual, 6), nk_unexpected_dimensions_k, "columns");
    refused(search(&usual, 5, nk_size_t{1} << 31), nk_unexpected_dimensions_k, "k is");
    refused(with(&nk_jit_formula_t::kind, nk_kernel_dots_symmetric_k), nk_missing_kernel_k, "kind");
    refused(with(&nk_jit_formula_t::dtype, nk_u8_k), nk_pack_mismatch_k, "u8");
    refused(with(&nk_jit_formula_t::a_dtype, nk_f16_k), nk_missing_kernel_k, "a_dtype is f16");
    refused(with(&nk_jit_formula_t::sum_dtype, nk_f32_k), nk_missing_kernel_k, "sum_dtype is f32");
    refused(with(&nk_jit_formula_t::result_dtype, nk_bf16_k), nk_missing_kernel_k, "in a search");

    succeed(search(&usual));
    std::size_t const before = allocation_count();
    nk_status_t const status = search(&usual);
    CHECK(allocation_count() == before);
    CHECK(status == nk_success_k);
}
