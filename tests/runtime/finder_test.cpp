// The finders, and the choice of capability that they reveal.
#include "ir/spec/ranking.hpp"
#include "ir/spec/selection.hpp"
#include "tests/support/caller.hpp"
#include "tests/support/scenarios.hpp"

#include <catch2/catch.hpp>

using namespace nkjit;
using namespace nkjit::test;

namespace {

using Finder = decltype(&nk_dots_find_kernel);
constexpr std::array<Finder, 4> family_finders{nk_dots_find_kernel, nk_spatials_find_kernel, nk_sets_find_kernel,
                                               nk_attention_find_kernel};

/// Through its family's finder, which alone must know it, and through the finder of all.
template <typename Punned>
Punned find(nk_kernel_kind_t kind, Metric metric, Format const &format, nk_capability_t mask) {
    nk_kernel_punned_t kernel = nullptr, forwarded = nullptr;
    nk_capability_t capability = 0;
    Finder const own = family_finders[metric == Metric::dots ? 0 : format.dtype == nk_u1_k ? 2 : 1];
    for (Finder const other : family_finders)
        if (other != own) REQUIRE(other(kind, format.dtype, mask, &kernel, &capability) == nk_missing_kernel_k);
    succeed(nk_find_kernel_punned(kind, format.dtype, mask, &forwarded, &capability));
    succeed(own(kind, format.dtype, mask, &kernel, &capability));
    REQUIRE((kernel == forwarded));
    REQUIRE(capability == mask);
    return reinterpret_cast<Punned>(kernel);
}

#define NKJIT_FIND_PACK(verb) find<nk_dots_##verb##_punned_t>(nk_kernel_dots_##verb##_k, Metric::dots, format, mask)
#define NKJIT_FIND(verb) find<nk_dots_##verb##_punned_t>(measure.verb##_kind, measure.metric, format, mask)

nk_capability_t pick(nk_dtype_t dtype, nk_capability_t mask) {
    nk_kernel_punned_t kernel = nullptr;
    nk_capability_t capability = 0;
    nk_dots_find_kernel(nk_kernel_dots_packed_k, dtype, mask, &kernel, &capability);
    return capability;
}

} // namespace

TEST_CASE("found functions do what the named ones do", "[quick]") {
    for_each_product([](Format const &format, Caller const &caller) {
        Measure const &measure = format.measure(caller.metric);
        nk_capability_t const mask = caller.mask;
        Operand const a = some(format, 50);
        std::size_t const count = a.rows, depth = a.depth, deep = 1024;
        Placed const source(a);
        Buffer const c(count, count * measure.result_bytes), result(count, count * measure.result_bytes);

        nk_size_t bytes = 0, named_bytes = 0, columns = 0, stored_depth = 0;
        succeed(NKJIT_FIND_PACK(pack_size)(count, depth, &bytes));
        Buffer const pack(1, bytes);
        succeed(NKJIT_FIND_PACK(pack)(source.data(), count, depth, source.stride(), pack.data(), 0, count, nullptr));
        REQUIRE((pack.bytes() == Caller{mask}.pack(a).buffer.bytes()));
        succeed(NKJIT_FIND_PACK(packed_shape)(pack.data(), &columns, &stored_depth, nullptr));
        REQUIRE(std::array{columns, stored_depth} == std::array{count, depth});

        Reference const reference(a, a, Values::exact);
        succeed(NKJIT_FIND(packed)(source.data(), pack.data(), c.data(), count, count, depth, source.stride(),
                                   c.stride(), nullptr, 0, nullptr));
        REQUIRE(reference.judge(Cells::read(measure, c, count, count)) == "");
        succeed(NKJIT_FIND(symmetric)(source.data(), count, depth, source.stride(), result.data(), result.stride(), 3,
                                      30, nullptr, 0, nullptr));
        REQUIRE(reference.judge_triangle(Cells::read(measure, result, count, count), {3, 30}) == "");

        succeed(NKJIT_FIND(packed_workspace_size)(900, 1, deep, &bytes));
        succeed(measure.packed_workspace_size(900, 1, deep, mask, &named_bytes));
        REQUIRE(bytes == named_bytes);
        succeed(NKJIT_FIND(symmetric_workspace_size)(900, deep, 1, 800, &bytes));
        succeed(measure.symmetric_workspace_size(900, deep, 1, 800, mask, &named_bytes));
        REQUIRE(bytes == named_bytes);
    });
}

TEST_CASE("the pick is the first of the ranking that the mask and the machine share", "[sample]") {
    std::vector<nk_capability_t> const each = machine_capabilities();
    for (spec::Dtype const *dtype : spec::kernel_dtypes) {
        spec::Ranking const ranking = spec::rank_capabilities(*dtype);
        for (unsigned subset = 1; subset != 1U << each.size(); ++subset) {
            nk_capability_t mask = nk_cap_neon_k; // Ignored, since the machine lacks it.
            for (std::size_t index = 0; index != each.size(); ++index) mask |= subset >> index & 1 ? each[index] : 0;
            auto const *const first =
                *std::ranges::find_if(ranking, [&](auto const *ranked) { return ranked->mask() & mask; });
            REQUIRE(pick(static_cast<nk_dtype_t>(dtype->code), mask) == first->mask());
        }
    }
}

TEST_CASE("each dtype gets the capability with its best instruction") {
    if (!pick(nk_bf16_k, nk_cap_genoa_k)) {
        WARN("this machine lacks genoa");
        return;
    }
    constexpr nk_capability_t without_tiles = nk_cap_sapphireamx_k - 1;
    CHECK(pick(nk_bf16_k, without_tiles) == nk_cap_genoa_k);
    CHECK(pick(nk_i8_k, without_tiles) == nk_cap_genoa_k);
    CHECK(pick(nk_u1_k, nk_cap_any_k) == nk_cap_icelake_k);
    CHECK(pick(nk_f32_k, nk_cap_any_k) == nk_cap_skylake_k);
}

TEST_CASE("of those with one instruction for a narrow dtype, the fastest with bf16 rows leads") {
    auto const leads = [](spec::Dtype const &dtype, std::string_view first, std::string_view second) {
        spec::Ranking const ranking = spec::rank_capabilities(dtype, /*stretch=*/2);
        auto const place = [&](std::string_view name) {
            return std::ranges::find(ranking, name, &spec::Capability::name);
        };
        return place(first) < place(second);
    };
    for (spec::Dtype const *dtype : {&spec::i8, &spec::u4, &spec::mxfp4, &spec::nvfp4, &spec::mxfp6e2m3}) {
        CHECK(leads(*dtype, "genoa", "icelake"));
        CHECK(leads(*dtype, "genoa", "turin"));
        CHECK(leads(*dtype, "svebfdot", "sve"));
        CHECK(leads(*dtype, "svebfdot", "svehalf"));
    }
    CHECK(leads(spec::u1, "icelake", "genoa"));
    CHECK(leads(spec::f16, "skylake", "genoa"));
}

TEST_CASE("a finder that has nothing clears its outputs") {
    auto const [kind, dtype, mask] = GENERATE(table<nk_kernel_kind_t, nk_dtype_t, nk_capability_t>({
        {nk_kernel_unknown_k, nk_bf16_k, nk_cap_any_k},
        {nk_kernel_attention_rope_k, nk_f16_k, nk_cap_any_k},
        {nk_kernel_attention_pack_k, nk_f32_k, nk_cap_any_k},
        {nk_kernel_attention_packed_gradients_k, nk_i8_k, nk_cap_any_k},
        {nk_kernel_attention_packed_gradients_workspace_size_k, nk_f16_k, nk_cap_any_k},
        {nk_kernel_attention_packed_k, nk_bf16_k, 0},
        {static_cast<nk_kernel_kind_t>(-1), nk_bf16_k, nk_cap_any_k},
        {nk_kernel_dots_packed_k, nk_u64_k, nk_cap_any_k},
        {nk_kernel_dots_packed_k, static_cast<nk_dtype_t>(-1), nk_cap_any_k},
        {nk_kernel_dots_pack_k, nk_ue8m0_k, nk_cap_any_k},
        {nk_kernel_angulars_packed_k, nk_u1_k, nk_cap_any_k},
        {nk_kernel_euclideans_symmetric_workspace_size_k, nk_u1_k, nk_cap_any_k},
        {nk_kernel_hammings_packed_k, nk_u8_k, nk_cap_any_k},
        {nk_kernel_jaccards_symmetric_k, nk_u1_k, 0},
        {nk_kernel_dots_packed_k, nk_bf16_k, 0},
        {nk_kernel_dots_packed_k, nk_bf16_k, nk_cap_rvv_k},
    }));
    Finder const finder = GENERATE(as<Finder>{}, nk_find_kernel_punned, nk_dots_find_kernel, nk_spatials_find_kernel,
                                   nk_sets_find_kernel, nk_attention_find_kernel);
    nk_kernel_punned_t kernel = [] {};
    nk_capability_t capability = 1;
    CHECK(finder(kind, dtype, mask, &kernel, &capability) == nk_missing_kernel_k);
    CHECK(!kernel);
    CHECK(capability == 0);
    CHECK(finder(kind, dtype, mask, nullptr, &capability) == nk_unexpected_dimensions_k);
    CHECK(finder(kind, dtype, mask, &kernel, nullptr) == nk_unexpected_dimensions_k);
}
