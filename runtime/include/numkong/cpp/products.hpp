// Dots and distances, packed and symmetric. Each form is written once, and the end of the file names it for each
// metric.
#pragma once

#include "numkong/cpp/packed_matrix.hpp"

namespace ashvardanian::numkong {
namespace detail {

template <metric_t metric, typename Type>
struct product {
    using c_verbs = c_metric<metric, Type>;
    using result_t = result_of<metric, Type>;

    static status_t packed(pointer<Type const> a, void const *b_packed, pointer<result_t> c, std::size_t rows,
                           std::size_t columns, std::size_t depth, std::size_t a_stride, std::size_t c_stride,
                           window_t window, context_t const &context) noexcept {
        c_operand operand(a);
        std::span<std::byte> const workspace = context.workspace();
        if (window.begin == 0 && window.end >= columns) // Spares small products a search for the verb.
            return from_c(c_verbs::packed(operand.get(), b_packed, raw_address(c.elements), rows, columns, depth,
                                          a_stride, c_stride, workspace.data(), workspace.size(),
                                          context.capabilities(), context.stream()));
        return from_c(nk_jit_packed_columns(c_verbs::packed_kind, Type::dtype, operand.get(), b_packed, c.elements,
                                            rows, columns, depth, a_stride, c_stride, window.begin, window.end,
                                            workspace.data(), workspace.size(), context.capabilities(),
                                            context.stream()));
    }

    static expected<context_t> check_operands(tensor_view<Type> const &a, packed_matrix<Type> const &b,
                                              tensor_span<result_t> const &c, context_t const &given) noexcept {
        expected<context_t> const context = check_rows(a.shape(), b, given);
        NUMKONG_DETAIL_TRY(context.status);
        NUMKONG_DETAIL_TRY(check_shape("c", c.shape(), {a.extent(0), b.rows()}));
        return context;
    }

    static status_t check_operands(tensor_view<Type> const &vectors, tensor_span<result_t> const &result) noexcept {
        NUMKONG_DETAIL_TRY(check_rank("vectors", vectors.shape(), 2));
        return check_shape("result", result.shape(), {vectors.extent(0), vectors.extent(0)});
    }

    static status_t packed(tensor_view<Type> const &a, packed_matrix<Type> const &b, tensor_span<result_t> const &c,
                           context_t const &given) noexcept {
        expected<context_t> const context = check_operands(a, b, c, given);
        NUMKONG_DETAIL_TRY(context.status);
        return packed(a.start(), b.data(), c.start(), a.extent(0), b.rows(), b.depth(), a.row_stride(), c.row_stride(),
                      {}, context.value);
    }

    static expected<matrix<result_t>> packed(tensor_view<Type> const &a, packed_matrix<Type> const &b,
                                             context_t const &given) noexcept {
        expected<context_t> const context = check_rows(a.shape(), b, given);
        NUMKONG_DETAIL_TRY(context.status);
        return into_new<matrix<result_t>>({a.extent(0), b.rows()}, context.value, writes_t::all,
                                          [&](tensor_span<result_t> const &c) { return packed(a, b, c, given); });
    }

    static status_t symmetric(pointer<Type const> vectors, std::size_t count, std::size_t depth, std::size_t stride,
                              pointer<result_t> result, std::size_t result_stride, window_t window,
                              context_t const &context) noexcept {
        return from_c(c_verbs::symmetric(c_operand(vectors).get(), count, depth, stride, raw_address(result.elements),
                                         result_stride, window.begin, window.end, context.workspace().data(),
                                         context.workspace().size(), context.capabilities(), context.stream()));
    }

    static status_t symmetric(tensor_view<Type> const &vectors, tensor_span<result_t> const &result,
                              context_t const &context) noexcept {
        NUMKONG_DETAIL_TRY(check_operands(vectors, result));
        return symmetric(vectors.start(), vectors.extent(0), vectors.extent(1), vectors.row_stride(), result.start(),
                         result.row_stride(), {}, context);
    }

    static expected<matrix<result_t>> symmetric(tensor_view<Type> const &vectors, context_t const &context) noexcept {
        NUMKONG_DETAIL_TRY(check_rank("vectors", vectors.shape(), 2));
        return into_new<matrix<result_t>>(
            {vectors.extent(0), vectors.extent(0)}, context, writes_t::part,
            [&](tensor_span<result_t> const &result) { return symmetric(vectors, result, context); });
    }
};

} // namespace detail

// A packed verb's window is of columns, and `c` points at the first of them, as in nk_jit_packed_columns.
// A symmetric verb's window is of rows. It writes the upper triangle, and the rest of a result that it allocates is 0.
#define NUMKONG_VERBS(METRIC)                                                                                          \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    status_t METRIC##_packed(pointer<Type const> a, void const *b_packed,                                              \
                             pointer<detail::result_of<detail::metric_t::METRIC, Type>> c, std::size_t rows,           \
                             std::size_t columns, std::size_t depth, std::size_t a_stride, std::size_t c_stride,       \
                             window_t window = {}, context_t const &context = {}) noexcept {                           \
        return detail::product<detail::metric_t::METRIC, Type>::packed(a, b_packed, c, rows, columns, depth, a_stride, \
                                                                       c_stride, window, context);                     \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    status_t METRIC##_packed(detail::as_view<Type> const &a, packed_matrix<Type> const &b,                             \
                             tensor_span<detail::result_of<detail::metric_t::METRIC, Type>> const &c,                  \
                             context_t const &context = {}) noexcept {                                                 \
        return detail::product<detail::metric_t::METRIC, Type>::packed(a, b, c, context);                              \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    auto METRIC##_packed(detail::as_view<Type> const &a, packed_matrix<Type> const &b,                                 \
                         context_t const &context = {}) noexcept {                                                     \
        return detail::product<detail::metric_t::METRIC, Type>::packed(a, b, context);                                 \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    expected<std::size_t> METRIC##_packed_workspace_size(std::size_t rows, std::size_t columns, std::size_t depth,     \
                                                         context_t const &context = {}) noexcept {                     \
        return detail::ask_count(detail::c_metric<detail::metric_t::METRIC, Type>::packed_workspace_size, rows,        \
                                 columns, depth, context.capabilities());                                              \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    status_t METRIC##_symmetric(pointer<Type const> vectors, std::size_t count, std::size_t depth, std::size_t stride, \
                                pointer<detail::result_of<detail::metric_t::METRIC, Type>> result,                     \
                                std::size_t result_stride, window_t window = {},                                       \
                                context_t const &context = {}) noexcept {                                              \
        return detail::product<detail::metric_t::METRIC, Type>::symmetric(vectors, count, depth, stride, result,       \
                                                                          result_stride, window, context);             \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    status_t METRIC##_symmetric(tensor_view<Type> const &vectors,                                                      \
                                tensor_span<detail::result_of<detail::metric_t::METRIC, Type>> const &result,          \
                                context_t const &context = {}) noexcept {                                              \
        return detail::product<detail::metric_t::METRIC, Type>::symmetric(vectors, result, context);                   \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    auto METRIC##_symmetric(tensor_view<Type> const &vectors, context_t const &context = {}) noexcept {                \
        return detail::product<detail::metric_t::METRIC, Type>::symmetric(vectors, context);                           \
    }                                                                                                                  \
    template <detail::viewable Vectors,                                                                                \
              detail::has_metric<detail::metric_t::METRIC> Type = typename Vectors::value_type>                        \
    status_t METRIC##_symmetric(Vectors const &vectors,                                                                \
                                tensor_span<detail::result_of<detail::metric_t::METRIC, Type>> const &result,          \
                                context_t const &context = {}) noexcept {                                              \
        return METRIC##_symmetric(vectors.view(), result, context);                                                    \
    }                                                                                                                  \
    template <detail::viewable Vectors, detail::has_metric<detail::metric_t::METRIC> = typename Vectors::value_type>   \
    auto METRIC##_symmetric(Vectors const &vectors, context_t const &context = {}) noexcept {                          \
        return METRIC##_symmetric(vectors.view(), context);                                                            \
    }                                                                                                                  \
    template <detail::has_metric<detail::metric_t::METRIC> Type>                                                       \
    expected<std::size_t> METRIC##_symmetric_workspace_size(                                                           \
        std::size_t count, std::size_t depth, window_t window = {}, context_t const &context = {}) noexcept {          \
        return detail::ask_count(detail::c_metric<detail::metric_t::METRIC, Type>::symmetric_workspace_size, count,    \
                                 depth, window.begin, window.end, context.capabilities());                             \
    }

NUMKONG_VERBS(dots)
NUMKONG_VERBS(angulars)
NUMKONG_VERBS(euclideans)
NUMKONG_VERBS(hammings)
NUMKONG_VERBS(jaccards)
#undef NUMKONG_VERBS

} // namespace ashvardanian::numkong
