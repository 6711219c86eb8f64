// Packing the right-hand matrix of a product, B.
#pragma once

#include "numkong/cpp/entry_points.hpp"
#include "numkong/cpp/tensor.hpp"

namespace ashvardanian::numkong {

template <detail::has_products Type>
expected<std::size_t> dots_pack_size(std::size_t rows, std::size_t depth, context_t const &context = {}) noexcept {
    return detail::ask_count(detail::c_pack<Type>::size, rows, depth, context.capabilities());
}

/// Packs a window of B's rows.
template <detail::has_products Type>
status_t dots_pack(pointer<Type const> b, std::size_t rows, std::size_t depth, std::size_t b_stride, void *packed,
                   window_t window = {}, context_t const &context = {}) noexcept {
    return detail::from_c(detail::c_pack<Type>::pack(detail::c_operand(b).get(), rows, depth, b_stride, packed,
                                                     window.begin, window.end, context.capabilities(),
                                                     context.stream()));
}

template <detail::has_products Type>
status_t dots_pack(tensor_view<Type> const &b, std::span<std::byte> packed, context_t const &context = {}) noexcept {
    NUMKONG_DETAIL_TRY(detail::check_rank("b", b.shape(), 2));
    NUMKONG_DETAIL_TRY(detail::check_pack_fits(packed, dots_pack_size<Type>(b.extent(0), b.extent(1), context)));
    return dots_pack<Type>(b.start(), b.extent(0), b.extent(1), b.row_stride(), packed.data(), {}, context);
}

/// A move-only pack, which serves every metric of its dtype and does not refer to B.
template <detail::has_products Type>
class packed_matrix {
  public:
    static expected<packed_matrix> make(tensor_view<Type> const &b, context_t const &context = {},
                                        std::optional<allocator_t> const &allocator = {}) noexcept {
        NUMKONG_DETAIL_TRY(detail::check_rank("b", b.shape(), 2));
        auto memory = detail::allocate(dots_pack_size<Type>(b.extent(0), b.extent(1), context), context, allocator);
        NUMKONG_DETAIL_TRY(memory.status);
        NUMKONG_DETAIL_TRY(dots_pack(b, memory.value.span(), context));

        packed_matrix made;
        made.buffer_ = std::move(memory.value);
        made.rows_ = b.extent(0);
        made.depth_ = b.extent(1);
        made.home_ = detail::home_in(context);
        return {std::move(made)};
    }

    /// B's rows, which are a product's columns.
    std::size_t rows() const noexcept { return data() ? rows_ : 0; }
    std::size_t depth() const noexcept { return data() ? depth_ : 0; }
    std::byte const *data() const noexcept { return buffer_.data(); }
    std::size_t size_bytes() const noexcept { return buffer_.size(); }
    /// Where it was made, and where verbs on it run unless they are told otherwise.
    context_t const &home() const noexcept { return home_; }

  private:
    buffer_t buffer_;
    std::size_t rows_ = 0, depth_ = 0;
    context_t home_;
};

namespace detail {

/// What every packed product asks of A. Gives the context to run in.
template <typename Type>
expected<context_t> check_rows(shape_t const &a, packed_matrix<Type> const &b, context_t const &given) noexcept {
    expected<context_t> const context = context_for(b.data(), b.home(), given);
    NUMKONG_DETAIL_TRY(context.status);
    NUMKONG_DETAIL_TRY(check_rank("a", a, 2));
    if (a.extent(1) == b.depth()) return context;
    return refuse_shape("a has the shape ", a, ", but the pack has the depth ", b.depth());
}

} // namespace detail
} // namespace ashvardanian::numkong
