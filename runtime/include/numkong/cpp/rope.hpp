// Rotary position embedding of a tensor of the shape [tokens, heads, depth].
#pragma once

#include "numkong/cpp/entry_points.hpp"
#include "numkong/cpp/tensor.hpp"

namespace ashvardanian::numkong {

/// Turns a window of the rows. Every pointer is at row 0.
template <detail::has_rope Type>
status_t attention_rope(pointer<Type const> x, pointer<f32_t const> cos, pointer<f32_t const> sin, pointer<Type> y,
                        std::size_t rows, std::size_t head_count, std::size_t depth, std::size_t x_stride,
                        std::size_t y_stride, window_t window = {}, context_t const &context = {}) noexcept {
    window = window.clamped(rows);
    auto const first_row = [&](auto start, std::size_t stride) {
        return detail::raw_address(start.advanced(window.begin * stride).elements);
    };
    std::size_t const angle_stride = depth / 2 * sizeof(f32_t);
    return detail::from_c(detail::c_rope<Type>::run(
        first_row(x, x_stride), first_row(cos, angle_stride), first_row(sin, angle_stride), first_row(y, y_stride),
        window.size(), head_count, depth, x_stride, y_stride, context.capabilities(), context.stream()));
}

/// `cos` and `sin` have the shape [tokens, depth / 2] and no padding. `y` may be `x`.
template <detail::has_rope Type>
status_t attention_rope(detail::as_view<Type> const &x, tensor_view<f32_t> const &cos, tensor_view<f32_t> const &sin,
                        tensor_span<Type> const &y, context_t const &context = {}) noexcept {
    NUMKONG_DETAIL_TRY(detail::check_rank("x", x.shape(), 3));
    shape_t const angles(x.extent(0), x.extent(2) / 2);
    NUMKONG_DETAIL_TRY(detail::check_dense("cos", cos, angles));
    NUMKONG_DETAIL_TRY(detail::check_dense("sin", sin, angles));
    NUMKONG_DETAIL_TRY(detail::check_shape("y", y.shape(), x.shape()));
    return attention_rope<Type>(x.start(), cos.start(), sin.start(), y.start(), x.extent(0), x.extent(1), x.extent(2),
                                x.row_stride(), y.row_stride(), {}, context);
}

template <detail::has_rope Type>
expected<tensor<Type>> attention_rope(tensor_view<Type> const &x, tensor_view<f32_t> const &cos,
                                      tensor_view<f32_t> const &sin, context_t const &context = {}) noexcept {
    NUMKONG_DETAIL_TRY(detail::check_rank("x", x.shape(), 3));
    return detail::into_new<tensor<Type>>(x.shape(), context, detail::writes_t::all, [&](tensor_span<Type> const &y) {
        return attention_rope(x, cos, sin, y, context);
    });
}

} // namespace ashvardanian::numkong
