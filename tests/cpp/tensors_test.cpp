// Tensors, their views, their allocators, and casts between them.
#include "tests/cpp/operands.hpp"

#include <cstdlib>

namespace nkjit::test {
namespace {

using Floats = nk::tensor<nk::f32_t>;

static_assert(!std::is_copy_constructible_v<Floats> && std::is_nothrow_move_assignable_v<Floats>);
static_assert(!std::is_convertible_v<Floats const &, nk::tensor_span<nk::f32_t>>);
static_assert(!std::is_convertible_v<nk::matrix_view<nk::f32_t>, nk::tensor_span<nk::f32_t>>);
static_assert(!std::is_convertible_v<nk::matrix_view<nk::f16_t>, nk::tensor_view<nk::bf16_t>>);
static_assert(!std::is_convertible_v<nk::matrix_view<nk_u8_t>, nk::tensor_view<nk::e4m3_t>>);
static_assert(std::is_convertible_v<nk::matrix_span<float>, nk::matrix_view<nk::f32_t>>);
static_assert(!std::is_convertible_v<nk::matrix<nk::f32_t> const &, nk::matrix_span<nk::f32_t>>);
static_assert(!std::is_convertible_v<nk::vector<nk::f32_t> &, nk::matrix_view<nk::f32_t>>);
static_assert(nk::window_t{3, 2}.size() == 0 && nk::window_t{2, 5}.size() == 3);

TEST(cpu, a_matrix_and_its_parts_keep_their_rank) {
    auto owner = must(nk::matrix<nk::f32_t>::from({3, 2}, {1, 2, 3, 4, 5, 6}));
    nk::matrix_view<nk::f32_t> const whole = std::as_const(owner);
    nk::matrix_span<nk::f32_t> const writable = owner, tail = owner.rows(1, 3).span();
    nk::matrix_view<nk::f32_t> const same = writable.view();
    nk::vector_view<nk::f32_t> const last = std::as_const(owner).row(2);
    tail.row(1)[0] = -5;
    CHECK(whole(2, 0) == -5 && same(2, 0) == -5 && last[0] == -5 && last.size() == 2 && owner.is_contiguous());
    CHECK(whole.row(3).rank() == 0 && same_values(must(nk::cast<nk::bf16_t>(tail)), tail));
    CHECK(must(Floats::from({0, 3}, {})).shape() == nk::shape_t(0, 3));
}

TEST(cpu, a_tensor_has_its_shape_and_values) {
    auto cube = must(Floats::from({2, 2, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11.5}));
    CHECK(cube.rank() == 3 && cube.extent(2) == 3 && cube.extent(3) == 0 && cube.size() == 12 && !cube.empty());
    CHECK(cube.stride_bytes(0) == 24 && cube.stride_bytes(1) == 12 && cube.stride_bytes(2) == 4);
    CHECK(cube(1, 0, 2) == 8 && cube[11] == 11.5 && cube.data()[4] == 4 && std::as_const(cube)(0, 1, 1) == 4);
    cube.span().row(1).as_matrix_span()(1, 0) = -1;
    CHECK(cube[9] == -1 && cube.view().rows(1, 9)(0, 1, 0) == -1 && cube.view().row(1).row(1)[0] == -1);
    CHECK(cube.view().rows(2, 1).empty() && cube.view().row(2).rank() == 0 && cube.as_matrix_view().rank() == 0);

    CHECK(must(nk::matrix<nk::bf16_t>::full({2, 3}, 2.5))(1, 2) == 2.5);
    CHECK(must(nk::vector<nk::i8_t>::zeros(5))(4) == 0 && must(Floats::full({0, 3}, 1)).empty());

    CHECK(must(nk::vector<nk::u8_t>::from({7, 300}))[1] == 255);

    Floats const moved = std::move(cube);
    CHECK(moved[9] == -1 && cube.rank() == 0 && !cube.data()); // NOLINT(bugprone-use-after-move)
}

TEST(cpu, a_view_takes_padded_rows_of_the_c_types) {
    float const padded[] = {1, 2, 99, 3, 4};
    nk::matrix_view<nk::f32_t> const view(padded, 2, 2, 3 * sizeof(float));
    CHECK(view(1, 0) == 3 && view[3] == 4 && view.stride_bytes(0) == 12 && !view.is_contiguous());
    auto const copy = must(nk::matrix<nk::f32_t>::from(view));
    CHECK(same_values(copy, view) && copy.stride_bytes(0) == 8);
    REFUSED("source is null", Floats::from(nk::matrix_view<nk::f32_t>(nullptr, 2, 2)));
}

TEST(cpu, values_that_share_a_byte_are_indexed_one_by_one) {
    auto nibbles = must(nk::matrix<nk::i4x2_t>::from({2, 4}, {1, 2, 3, 4, -1, -2, -3, -99}));
    CHECK(nibbles.stride_bytes(0) == 2 && nibbles.data()[0].raw() == 0x12 && std::as_const(nibbles)(1, 3) == -8);
    nibbles(0, 1) = 7;
    nibbles(0, 0) = nibbles(1, 0);
    CHECK(nibbles.data()[0].raw() == 0xF7);

    auto bits = must(nk::vector<nk::u1x8_t>::full(16, nk::u1x8_t::one()));
    bits[9] = 0;
    CHECK(bits.data()[0].raw() == 0xFF && bits.data()[1].raw() == 0xBF);
}

TEST(cpu, shapes_that_cannot_be_held_are_refused) {
    std::size_t const huge = std::size_t{1} << 32;
    REFUSED("[4294967296, 4294967296], whose size overflows", Floats::zeros({huge, huge}));
    REFUSED("overflows", Floats::full({0, huge, huge}, 1));
    REFUSED("overflows", Floats::uninitialized({huge, huge / 8}));
    REFUSED("overflows", Floats::zeros(-1));
    REFUSED("must have an axis", Floats::zeros({}));
    REFUSED("[2, 3, 4], but must have rank 2", nk::matrix<nk::f32_t>::zeros({2, 3, 4}));
    REFUSED("multiple of 2,", nk::matrix<nk::i4x2_t>::zeros({2, 3}));
    REFUSED("multiple of 16,", nk::tensor<nk::nvfp4_t>::full({2, 24}, 1));
    REFUSED("there are 3 numbers, but the shape is [2, 2]", Floats::from({2, 2}, {1, 2, 3}));
    CHECK(must(Floats::full({nk::unbounded_k, 0}, 1)).empty());
}

TEST(cpu, an_allocator_gets_back_what_it_gave) {
    std::size_t held = 0;
    nk::allocator_t const limited(nk_allocator_t{[](nk_size_t bytes, void *handle, nk_stream_t) -> void * {
                                                     if (bytes > 100) return nullptr;
                                                     *static_cast<std::size_t *>(handle) += bytes;
                                                     return std::malloc(bytes);
                                                 },
                                                 [](void *memory, nk_size_t bytes, void *handle, nk_stream_t) {
                                                     *static_cast<std::size_t *>(handle) -= bytes;
                                                     std::free(memory);
                                                 },
                                                 &held});
    auto first = must(Floats::zeros(10, limited));
    CHECK(held == 40);
    first = must(Floats::zeros(3, limited));
    CHECK(held == 12);
    FAILS(bad_alloc_k, "refused 104 bytes", Floats::full(26, 1, limited));
    first = must(Floats::from({1, 2}, limited));
    CHECK(held == 8 && first[1] == 2);
    first = {};
    CHECK(held == 0);

    auto const [absent, status] = nk::allocator_t::unified(nk_cap_metal_k);
    FAILS(missing_gpu_k, "", status);
    FAILS(bad_alloc_k, "refused", Floats::zeros(1, absent));
}

TEST(cpu, a_block_scaled_tensor_holds_its_scales) {
    using Scaled = nk::tensor<nk::nvfp4_t>;
    auto const numbers = random_numbers({3, 2, 32}, 1, 1e6);
    auto const scaled = must(nk::cast<nk::nvfp4_t>(numbers.view()));
    auto const decoded = must(nk::cast<nk::f32_t>(scaled.view()));
    CHECK(scaled.stride_bytes(0) == 32 && scaled.stride_bytes(1) == 16 && *scaled.data().tensor_scale > 300);
    for (std::size_t index = 0; index != numbers.size(); ++index)
        CHECK(near(scaled[index], decoded[index], 0.25) && near(scaled[index], numbers[index], 2e5));

    CHECK(same_values(scaled, random_tensor<nk::nvfp4_t>(numbers.shape(), 1, 1e6)));
    CHECK(same_values(must(Scaled::from(scaled.view().rows(1, 3))), scaled.view().rows(1, 3)));
    CHECK(scaled.view().row(2)(1, 17) == scaled(2, 1, 17));
    CHECK(near(must(Scaled::full({2, 16}, 3))(1, 15), 3, 1e-6) && must(Scaled::full(16, 0))[3] == 0);
    CHECK(must(Scaled::zeros({2, 16}))(1, 3) == 0 && *must(Scaled::zeros({0, 16})).data().tensor_scale == 1);

    // Two windows, in the raw form and through views, make the whole.
    auto parts = must(Scaled::zeros(numbers.shape()));
    SUCCEEDS(nk::fit_tensor_scale(numbers.view(), parts));
    SUCCEEDS(nk::cast<nk::nvfp4_t, nk::f32_t>(numbers.data(), parts.data(), 3, 64, 256, 32, {1, 7}));
    CHECK(parts[5] == 0);
    SUCCEEDS(nk::cast(numbers.view().rows(0, 1), parts.span().rows(0, 1)));
    CHECK(same_values(parts, scaled));

    SUCCEEDS(nk::cast(parts.view(), parts.span(), {}, nk::nibbles_t::to_low_first_k));
    CHECK(parts[0] == scaled[1] && parts[191] == scaled[190]);
    CHECK(same_values(must(nk::cast<nk::nvfp4_t>(parts, {}, nk::nibbles_t::from_low_first_k)), scaled));
    REFUSED("must share that of from", nk::cast(scaled.view(), parts.span()));
    REFUSED("to has the shape [2, 2, 32], but must have [3, 2, 32]", nk::cast(numbers.view(), parts.span().rows(0, 2)));
    FAILS(missing_kernel_k, "one must be f32 or bf16", nk::cast<nk::i8_t>(scaled.view()));
}

TEST(cpu, a_view_takes_codes_and_scales_of_the_c_types) {
    nk_e2m1x2_t const codes[32] = {0x27};
    nk_ue8m0_t const scales[2] = {129, 127};
    nk::matrix_view<nk::mxfp4_t> const view({codes, scales}, 2, 32);
    CHECK(view(0, 0) == 4 && view(0, 1) == 24 && view(1, 0) == 0);
}

} // namespace
} // namespace nkjit::test
