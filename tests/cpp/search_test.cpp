// Formulas and searches beside plain loops.
#include "numkong/numkong.hpp"
#include "tests/cpp/operands.hpp"

namespace nkjit::test {
namespace {

template <typename Rows, typename Columns>
double plain_dot(Rows const &a, std::size_t row, Columns const &b, std::size_t column) {
    double sum = 0;
    for (std::size_t step = 0; step != a.extent(1); ++step) sum += double{a(row, step)} * double{b(column, step)};
    return sum;
}

TEST(kernels, wide_rows_meet_a_narrow_pack_and_an_epilogue) {
    auto const a = random_tensor<nk::bf16_t>({3, 32}, 1);
    auto const b = random_tensor<nk::mxfp4_t>({5, 32}, 2);
    auto const packed = must(nk::packed_matrix<nk::mxfp4_t>::make(b));
    auto const bias = random_numbers(5, 3), gain = random_numbers(3, 4);
    auto epilogue = must(nk::epilogue_t::make("x * gain + bias", {{"bias", bias}}, {{"gain", gain}}));
    SUCCEEDS(nk::warm_up_fused<nk::bf16_t, nk::mxfp4_t, nk::f16_t>({.epilogue = &epilogue}, {3, 5, 32}));
    auto const c = must(nk::fused_packed<nk::f16_t>(a, packed, {.epilogue = &epilogue}));
    for (std::size_t row = 0; row != 3; ++row)
        for (std::size_t column = 0; column != 5; ++column)
            CHECK(near(c(row, column), plain_dot(a, row, b, column) * gain[row] + bias[column], 4e-3));

    REFUSED("has 3 numbers, but there are 2 rows", nk::fused_packed(a.rows(0, 2), packed, {.epilogue = &epilogue}));
    REFUSED("no vector is named 'y'", nk::epilogue_t::make("x + y"));
    FAILS(missing_kernel_k, "result_dtype is i32", nk::fused_packed<nk::i32_t>(a, packed));
    nk::formula_t const dangling{.epilogue = &epilogue};
    auto const moved = std::move(epilogue);
    REFUSED("moved from", nk::fused_packed(a, packed, dangling));
}

TEST(kernels, f32_is_summed_in_f32_on_request) {
    auto const a = must(nk::matrix<nk::f32_t>::from({1, 3}, {0x1p24, 1, 1}));
    auto const packed = must(nk::packed_matrix<nk::f32_t>::make(must(nk::matrix<nk::f32_t>::full({1, 3}, 1))));
    CHECK(must(nk::fused_packed(a, packed))(0, 0) == 0x1p24 + 2);
    auto c = must(nk::matrix<nk::f32_t>::zeros({1, 1}));
    SUCCEEDS(nk::fused_packed(a, packed, c, {.sums_in_f32 = true}));
    CHECK(near(c(0, 0), 0x1p24, 2));
    SUCCEEDS(nk::fused_workspace_size<nk::f32_t, nk::f32_t>(1, 3, {.sums_in_f32 = true}));
}

void check_searches(nk::context_t const &context) {
    auto const memory = must(nk::allocator_t::unified(context));
    auto const a = must(nk::matrix<nk::i8_t>::from({2, 1}, {1, -1}, memory));
    auto const b = must(nk::matrix<nk::i8_t>::from({5, 1}, {3, 9, -4, 9, 5}, memory));
    auto const packed = must(nk::packed_matrix<nk::i8_t>::make(b, context));
    auto const search = [&](nk::scope_t const &scope) {
        auto found = must(nk::top_k<nk::i32_t>(a, packed, 3, {}, scope));
        SUCCEEDS(context.synchronize());
        return found;
    };
    auto const has = [](auto const &found, std::initializer_list<nk::i64_t> indices) {
        return same_values(found.indices(), must(nk::matrix<nk::i64_t>::from({2, 3}, indices)));
    };
    auto const whole = search({});
    CHECK(has(whole, {1, 3, 4, 2, 0, 4}) && whole.values()(0, 2) == 5 && whole.values()(1, 0) == 4);

    auto left = search({.columns = {0, 2}});
    CHECK(has(left, {1, 0, -1, 0, 1, -1}));
    SUCCEEDS(left.merge(search({.columns = {2}}), nk::metric_t::dots));
    CHECK(same_values(left.indices(), whole.indices()) && same_values(left.values(), whole.values()));

    auto gathered = must(nk::neighbors<nk::i32_t>::make(2, 3));
    auto const few = search({.columns = {0, 2}});
    SUCCEEDS(gathered.merge(few, nk::metric_t::dots));
    CHECK(same_values(gathered.indices(), few.indices()) && same_values(gathered.values(), few.values()));

    auto const bits = must(nk::vector<nk::u8_t>::from({0b1001'1000}, memory));
    auto const some = search({.allowed = {nk::detail::raw_address(bits.data()), 1}, .threshold = -3});
    CHECK(has(some, {3, 4, 0, 0, -1, -1}) && some.counts()[0] == 3U && some.counts()[1] == 1U);

    REFUSED("the places have 2 rows", left.search(a.rows(0, 1), packed));
    REFUSED("must have [2, 3]", left.merge(must(nk::neighbors<nk::i32_t>::make(2, 4)), nk::metric_t::dots));
}

TEST(cpu, a_search_keeps_the_best_of_its_scope) { check_searches({}); }

TEST(gpu, a_search_runs_where_its_pack_is) { check_searches(gpus.mask); }

TEST(kernels, bf16_queries_attend_to_narrow_keys) {
    auto const keys = must(nk::tensor<nk::e4m3_t>::from({2, 1, 1}, {1, 0}));
    nk_u32_t const offsets[] = {0, 2};
    auto const packed = must(nk::packed_attention<nk::e4m3_t>::make(keys, keys, nk::vector_view<nk_u32_t>(offsets, 2)));
    auto const queries = must(nk::tensor<nk::bf16_t>::from({2, 1, 1}, {0, 1000}));
    auto const output = must(nk::attention_packed<nk::e4m3_t, nk::bf16_t>(queries, packed, 0.001F));
    CHECK(near(output[0], 0.5, 4e-3) && near(output[1], 0.7311, 4e-3));
}

} // namespace
} // namespace nkjit::test
