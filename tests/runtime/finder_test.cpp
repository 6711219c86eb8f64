// The finders, and the choice of capability that they reveal.
#include "ir/spec/selection.hpp"
#include "tests/support/caller.hpp"

#include <catch2/catch.hpp>

using namespace nkjit;
using namespace nkjit::test;

namespace {

template <typename Punned>
Punned find(nk_kernel_kind_t kind, Format const &format, nk_capability_t mask) {
    nk_kernel_punned_t kernel = nullptr, forwarded = nullptr;
    nk_capability_t capability = 0;
    succeed(nk_find_kernel_punned(kind, format.dtype, mask, &forwarded, &capability));
    succeed(nk_dots_find_kernel(kind, format.dtype, mask, &kernel, &capability));
    REQUIRE((kernel == forwarded));
    REQUIRE(capability == mask);
    return reinterpret_cast<Punned>(kernel);
}

#define NKJIT_FIND(verb) find<nk_dots_##verb##_punned_t>(nk_kernel_dots_##verb##_k, format, mask)

nk_capability_t pick(nk_dtype_t dtype, nk_capability_t mask) {
    nk_kernel_punned_t kernel = nullptr;
    nk_capability_t capability = 0;
    nk_dots_find_kernel(nk_kernel_dots_packed_k, dtype, mask, &kernel, &capability);
    return capability;
}

} // namespace

TEST_CASE("found functions do what the named ones do") {
    for_each_kernel_family([](Format const &format, nk_capability_t mask) {
        std::size_t const count = 40, depth = 21;
        Operand const a = Operand::random(format, count, depth, Values::exact, 13);
        Buffer const source = a.place(), c(count, count * format.result_bytes),
                     result(count, count * format.result_bytes);

        nk_size_t bytes = 0, named_bytes = 0, columns = 0, stored_depth = 0;
        succeed(NKJIT_FIND(pack_size)(count, depth, &bytes));
        Buffer const pack(1, bytes);
        succeed(NKJIT_FIND(pack)(source.data(), count, depth, source.stride(), pack.data(), 0, count, nullptr));
        REQUIRE((pack.bytes() == Caller{mask}.pack(a).buffer.bytes()));
        succeed(NKJIT_FIND(packed_shape)(pack.data(), &columns, &stored_depth, nullptr));
        REQUIRE(std::array{columns, stored_depth} == std::array{count, depth});

        Reference const reference(a, a, Values::exact);
        succeed(NKJIT_FIND(packed)(source.data(), pack.data(), c.data(), count, count, depth, source.stride(),
                                   c.stride(), nullptr, 0, nullptr));
        REQUIRE(reference.judge(Cells::read(format, c, count, count)) == "");
        succeed(NKJIT_FIND(symmetric)(source.data(), count, depth, source.stride(), result.data(), result.stride(), 3,
                                      30, nullptr, 0, nullptr));
        REQUIRE(reference.judge_triangle(Cells::read(format, result, count, count), {3, 30}) == "");

        succeed(NKJIT_FIND(packed_workspace_size)(900, 1, 900, &bytes));
        succeed(format.packed_workspace_size(900, 1, 900, mask, &named_bytes));
        REQUIRE(bytes == named_bytes);
        succeed(NKJIT_FIND(symmetric_workspace_size)(900, 900, 1, 800, &bytes));
        succeed(format.symmetric_workspace_size(900, 900, 1, 800, mask, &named_bytes));
        REQUIRE(bytes == named_bytes);
    });
}

TEST_CASE("the pick is the first of the ranking that the mask and the machine share", "[sample]") {
    std::vector<nk_capability_t> const each = machine_capabilities();
    for (spec::Dtype const *dtype : spec::operand_dtypes)
        for (unsigned subset = 1; subset != 1U << each.size(); ++subset) {
            nk_capability_t mask = nk_cap_neon_k; // Ignored, since the machine lacks it.
            for (std::size_t index = 0; index != each.size(); ++index) mask |= subset >> index & 1 ? each[index] : 0;
            spec::Ranking const ranking = spec::rank_capabilities(*dtype);
            auto const *const first =
                *std::ranges::find_if(ranking, [&](auto const *ranked) { return ranked->mask() & mask; });
            REQUIRE(pick(static_cast<nk_dtype_t>(dtype->code), mask) == first->mask());
        }
}

TEST_CASE("each dtype gets the capability with its best instruction") {
    if (!pick(nk_bf16_k, nk_cap_genoa_k)) {
        WARN("this machine lacks genoa");
        return;
    }
    CHECK(pick(nk_bf16_k, nk_cap_any_k) == nk_cap_genoa_k);
    CHECK(pick(nk_i8_k, nk_cap_any_k) == nk_cap_icelake_k);
    CHECK(pick(nk_f32_k, nk_cap_any_k) == nk_cap_skylake_k);
}

TEST_CASE("a finder that has nothing clears its outputs") {
    auto const [kind, dtype, mask] = GENERATE(table<nk_kernel_kind_t, nk_dtype_t, nk_capability_t>({
        {nk_kernel_unknown_k, nk_bf16_k, nk_cap_any_k},
        {nk_kernel_attention_rope_k, nk_bf16_k, nk_cap_any_k},
        {static_cast<nk_kernel_kind_t>(-1), nk_bf16_k, nk_cap_any_k},
        {nk_kernel_dots_packed_k, nk_u64_k, nk_cap_any_k},
        {nk_kernel_dots_packed_k, static_cast<nk_dtype_t>(-1), nk_cap_any_k},
        {nk_kernel_dots_packed_k, nk_bf16_k, 0},
        {nk_kernel_dots_packed_k, nk_bf16_k, nk_cap_cuda_k | nk_cap_serial_k},
    }));
    nk_kernel_punned_t kernel = [] {};
    nk_capability_t capability = 1;
    CHECK(nk_dots_find_kernel(kind, dtype, mask, &kernel, &capability) == nk_missing_kernel_k);
    CHECK(!kernel);
    CHECK(capability == 0);
    CHECK(nk_dots_find_kernel(kind, dtype, mask, nullptr, &capability) == nk_unexpected_dimensions_k);
    CHECK(nk_dots_find_kernel(kind, dtype, mask, &kernel, nullptr) == nk_unexpected_dimensions_k);
}
