// A product that is checked once, and then run on any number of operands.
#pragma once

#include "numkong/cpp/products.hpp"

namespace ashvardanian::numkong {
namespace detail {

template <metric_t metric, typename Type>
struct binder;

/// What a handle knows of an operand.
struct matrix_layout_t {
    std::size_t rows = 0, columns = 0, stride = 0;

    template <typename View>
    static matrix_layout_t of(View const &view) noexcept {
        return {view.extent(0), view.extent(1), view.row_stride()};
    }

    template <typename View>
    status_t check(char const *name, View const &view) const noexcept {
        if (view.rank() != 2 || view.extent(0) != rows || view.extent(1) != columns)
            return check_shape(name, view.shape(), {rows, columns});
        if (rows < 2 || columns == 0 || view.row_stride() == stride) return status_t::success_k;
        return refuse_shape(name, " has a stride of ", view.row_stride(), " bytes, but was bound with ", stride);
    }
};

} // namespace detail

/// Owns an nk_jit_product_t, whose rules it follows. It is move-only, and does not keep its pack alive.
template <typename Type, typename Result>
class bound_product {
  public:
    bound_product() noexcept = default;
    bound_product(bound_product &&other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), a_(other.a_), c_(other.c_) {}
    bound_product &operator=(bound_product other) noexcept {
        std::swap(handle_, other.handle_);
        a_ = other.a_;
        c_ = other.c_;
        return *this;
    }
    ~bound_product() { nk_jit_product_free(handle_); }

    status_t run(pointer<Type const> a, pointer<Result> c, std::span<std::byte> workspace = {}) const noexcept {
        return detail::from_c(
            nk_jit_product_run(handle_, detail::c_operand(a).get(), c.elements, workspace.data(), workspace.size()));
    }

    /// Refuses other shapes and strides than those that were bound.
    status_t run(tensor_view<Type> const &a, tensor_span<Result> const &c,
                 std::span<std::byte> workspace = {}) const noexcept {
        if (!handle_) return detail::refuse_shape("the product was moved from, or never bound");
        NUMKONG_DETAIL_TRY(a_.check("a", a));
        NUMKONG_DETAIL_TRY(c_.check("c", c));
        return run(a.start(), c.start(), workspace);
    }

  private:
    template <detail::metric_t, typename>
    friend struct detail::binder;

    bound_product(tensor_view<Type> const &a, tensor_span<Result> const &c) noexcept
        : a_(detail::matrix_layout_t::of(a)), c_(detail::matrix_layout_t::of(c)) {}

    nk_jit_product_t *handle_ = nullptr;
    detail::matrix_layout_t a_, c_;
};

namespace detail {

template <metric_t metric, typename Type>
struct binder {
    using result_t = result_of<metric, Type>;
    using bound_t = bound_product<Type, result_t>;

    static expected<bound_t> packed(tensor_view<Type> const &a, packed_matrix<Type> const &b,
                                    tensor_span<result_t> const &c, context_t const &given) noexcept {
        expected<context_t> const context = product<metric, Type>::check_operands(a, b, c, given);
        NUMKONG_DETAIL_TRY(context.status);
        bound_t made(a, c);
        NUMKONG_DETAIL_TRY(from_c(nk_jit_product_bind_packed(
            c_metric<metric, Type>::packed_kind, Type::dtype, b.data(), a.extent(0), b.rows(), b.depth(),
            a.row_stride(), c.row_stride(), &made.handle_, context.value.capabilities(), context.value.stream())));
        return {std::move(made)};
    }

    static expected<bound_t> symmetric(tensor_view<Type> const &vectors, tensor_span<result_t> const &result,
                                       window_t window, context_t const &context) noexcept {
        NUMKONG_DETAIL_TRY((product<metric, Type>::check_operands(vectors, result)));
        bound_t made(vectors, result);
        NUMKONG_DETAIL_TRY(from_c(
            nk_jit_product_bind_symmetric(c_metric<metric, Type>::symmetric_kind, Type::dtype, vectors.extent(0),
                                          vectors.extent(1), vectors.row_stride(), result.row_stride(), window.begin,
                                          window.end, &made.handle_, context.capabilities(), context.stream())));
        return {std::move(made)};
    }
};

} // namespace detail

// These take the verb's operands, and keep the shapes and strides of all but the pack. They compute nothing.
#define NUMKONG_BINDERS(METRIC)                                                                                        \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    auto bind_##METRIC##_packed(detail::as_view<Type> const &a, packed_matrix<Type> const &b,                          \
                                tensor_span<detail::result_of<detail::metric_t::METRIC, Type>> const &c,               \
                                context_t const &context = {}) noexcept {                                              \
        return detail::binder<detail::metric_t::METRIC, Type>::packed(a, b, c, context);                               \
    }                                                                                                                  \
    template <typename Vectors, detail::has_metric<detail::metric_t::METRIC> Type = typename Vectors::value_type>      \
    auto bind_##METRIC##_symmetric(Vectors const &vectors,                                                             \
                                   tensor_span<detail::result_of<detail::metric_t::METRIC, Type>> const &result,       \
                                   window_t window = {}, context_t const &context = {}) noexcept {                     \
        return detail::binder<detail::metric_t::METRIC, Type>::symmetric(vectors, result, window, context);            \
    }

NUMKONG_BINDERS(dots)
NUMKONG_BINDERS(angulars)
NUMKONG_BINDERS(euclideans)
NUMKONG_BINDERS(hammings)
NUMKONG_BINDERS(jaccards)
#undef NUMKONG_BINDERS

} // namespace ashvardanian::numkong
