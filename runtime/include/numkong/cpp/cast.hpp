// Casts from pointers and between views. The form that allocates is beside the tensor, which is built on these.
#pragma once

#include "numkong/cpp/context.hpp"
#include "numkong/cpp/views.hpp"

namespace ashvardanian::numkong {

/// Which side of a cast, if any, has the first of two 4-bit codes in the low nibble, as PyTorch does.
enum class nibbles_t : nk_jit_cast_flags_t {
    high_first_k = 0,
    from_low_first_k = nk_jit_from_low_nibble_first_k,
    to_low_first_k = nk_jit_to_low_nibble_first_k,
};

/// nk_jit_cast, for a window of the rows. Both pointers are at row 0.
template <detail::has_dtype To, detail::has_dtype From>
status_t cast(pointer<From const> from, pointer<To> to, std::size_t rows, std::size_t depth, std::size_t from_stride,
              std::size_t to_stride, window_t window = {}, context_t const &context = {},
              nibbles_t nibbles = nibbles_t::high_first_k) noexcept {
    if constexpr (detail::has_tensor_scale<From> && detail::has_tensor_scale<To>)
        if (from.tensor_scale != to.tensor_scale)
            return detail::refuse_shape("to has a tensor scale of its own, but must share that of from, since a cast "
                                        "from nvfp4 to nvfp4 copies only codes and block scales");
    window = window.clamped(rows);
    return detail::from_c(
        nk_jit_cast(From::dtype, detail::c_operand(from.advanced(window.begin * from_stride)).get(), To::dtype,
                    detail::c_operand(to.advanced(window.begin * to_stride)).get(), window.size(), depth, from_stride,
                    to_stride, static_cast<nk_jit_cast_flags_t>(nibbles), context.capabilities(), context.stream()));
}

/// Uses the tensor scale that `to` has, so that threads can share out the rows. fit_tensor_scale() chooses one.
template <detail::has_dtype To, detail::has_dtype From>
status_t cast(tensor_view<From> const &from, tensor_span<To> const &to, context_t const &context = {},
              nibbles_t nibbles = nibbles_t::high_first_k) noexcept {
    shape_t const &shape = from.shape();
    NUMKONG_DETAIL_TRY(detail::row_stride("from", shape, detail::run_of<From>).status);
    NUMKONG_DETAIL_TRY(detail::check_shape("to", to.shape(), shape));
    NUMKONG_DETAIL_TRY(detail::row_stride("to", shape, detail::run_of<To>).status);
    return cast<To, From>(from.start(), to.start(), shape.row_count(), shape.row_size(), from.row_stride(),
                          to.row_stride(), {}, context, nibbles);
}

/// Sets the tensor scale of `to` so that `from`, of f32 or bf16, will fill its range.
template <detail::has_dtype From>
status_t fit_tensor_scale(tensor_view<From> const &from, tensor_span<nvfp4_t> const &to,
                          context_t const &context = {}) noexcept {
    shape_t const &shape = from.shape();
    NUMKONG_DETAIL_TRY(detail::row_stride("from", shape, detail::run_of<From>).status);
    return detail::from_c(nk_jit_tensor_scale(
        From::dtype, detail::c_operand(from.start()).get(), nk_nvfp4_k, detail::raw_address(to.start().tensor_scale),
        shape.row_count(), shape.row_size(), from.row_stride(), context.capabilities(), context.stream()));
}

namespace detail {

template <typename To, typename From>
status_t fit_and_cast(tensor_view<From> const &from, tensor_span<To> const &to, context_t const &context,
                      nibbles_t nibbles = nibbles_t::high_first_k) noexcept {
    pointer<From const> start = from.start();
    if constexpr (has_tensor_scale<To> && has_tensor_scale<From>) {
        // The codes are copied, so the tensor scale is too. On a GPU it may be out of reach, or not yet written.
        if (context.is_gpu())
            return fail(status_t::missing_kernel_k, "a GPU cannot copy the tensor scale of from into a new tensor; "
                                                    "cast nvfp4 to nvfp4 in place, or on the CPU");
        *to.start().tensor_scale = start.tensor_scale ? *start.tensor_scale : f32_t::one();
        start.tensor_scale = to.start().tensor_scale;
    } else if constexpr (has_tensor_scale<To>) {
        NUMKONG_DETAIL_TRY(fit_tensor_scale(from, to, context));
    }
    return cast<To, From>({start, from.shape(), from.row_stride()}, to, context, nibbles);
}

} // namespace detail
} // namespace ashvardanian::numkong
