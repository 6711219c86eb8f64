// Packed products beyond like by like: mixed operands, a choice of sum and result, and an epilogue.
#pragma once

#include "numkong/cpp/jit.hpp"
#include "numkong/cpp/packed_matrix.hpp"

namespace ashvardanian::numkong {

using detail::metric_t;

struct named_vector_t {
    char const *name;
    tensor_view<f32_t> numbers;
};

/// Owns an nk_jit_epilogue_t. It is move-only, and refers to its vectors, which each call reads anew.
class epilogue_t {
  public:
    epilogue_t() noexcept = default;
    epilogue_t(epilogue_t &&other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), vectors_(other.vectors_) {}
    epilogue_t &operator=(epilogue_t other) noexcept {
        std::swap(handle_, other.handle_);
        vectors_ = other.vectors_;
        return *this;
    }
    ~epilogue_t() { nk_jit_epilogue_free(handle_); }

    /// As in `make("relu(x + bias)", {{"bias", bias}})`. `columns` have a number for each column of the pack, and
    /// `rows` for each row of A.
    static expected<epilogue_t> make(char const *expression, std::initializer_list<named_vector_t> columns = {},
                                     std::initializer_list<named_vector_t> rows = {}) noexcept {
        if (columns.size() + rows.size() > most_vectors)
            return detail::refuse_shape("an epilogue has at most ", most_vectors, " vectors");
        epilogue_t made;
        vectors_t &vectors = made.vectors_;
        char const *names[most_vectors] = {};
        for (auto const &side : {columns, rows})
            for (named_vector_t const &each : side) {
                NUMKONG_DETAIL_TRY(detail::check_rank("an epilogue's vector", each.numbers.shape(), 1));
                names[vectors.count] = each.name;
                vectors.starts[vectors.count] = detail::raw_address(each.numbers.data());
                vectors.lengths[vectors.count++] = each.numbers.size();
            }
        vectors.of_columns = columns.size();
        NUMKONG_DETAIL_TRY(
            detail::from_c(nk_jit_epilogue_create(expression, names, columns.size(), rows.size(), &made.handle_)));
        return {std::move(made)};
    }

    /// Enters it in the formula of a product of that shape.
    status_t attach(nk_jit_formula_t &formula, std::size_t rows, std::size_t columns) const noexcept {
        for (std::size_t index = 0; index != vectors_.count; ++index)
            if (bool const is_of_columns = index < vectors_.of_columns;
                vectors_.lengths[index] != (is_of_columns ? columns : rows))
                return detail::refuse_shape("vector ", index, " of the epilogue has ", vectors_.lengths[index],
                                            " numbers, but there are ", is_of_columns ? columns : rows,
                                            is_of_columns ? " columns" : " rows");
        return attach(formula);
    }

    status_t attach(nk_jit_formula_t &formula) const noexcept {
        if (!handle_) return detail::refuse_shape("the epilogue was moved from, or never made");
        formula.epilogue = handle_;
        formula.vectors = vectors_.starts;
        return status_t::success_k;
    }

  private:
    static constexpr std::size_t most_vectors = 16;

    struct vectors_t {
        nk_f32_t const *starts[most_vectors];
        std::size_t lengths[most_vectors];
        std::size_t count, of_columns;
    };

    nk_jit_epilogue_t *handle_ = nullptr;
    vectors_t vectors_{};
};

/// What the types of the operands and of the result leave open.
struct formula_t {
    metric_t metric = metric_t::dots;
    bool sums_in_f32 = false; ///< For f32 by f32, in place of f64.
    epilogue_t const *epilogue = nullptr;
};

namespace detail {

/// An owner, a span or a view.
template <typename Operand>
concept has_view = requires(Operand const &operand) { take_view(operand.view()); };

constexpr nk_kernel_kind_t kind_of(metric_t metric) noexcept {
    constexpr nk_kernel_kind_t kinds[] = {nk_kernel_dots_packed_k, nk_kernel_angulars_packed_k,
                                          nk_kernel_euclideans_packed_k, nk_kernel_hammings_packed_k,
                                          nk_kernel_jaccards_packed_k};
    return kinds[static_cast<std::size_t>(metric)];
}

/// But for its epilogue.
template <typename Result, typename Rows, typename Type>
constexpr nk_jit_formula_t c_formula(formula_t const &formula) noexcept {
    nk_dtype_t const sum = formula.sums_in_f32 ? nk_f32_k : nk_dtype_t{};
    return {kind_of(formula.metric), Type::dtype, Rows::dtype, sum, Result::dtype, nullptr, nullptr};
}

struct fused_call_t {
    nk_jit_formula_t formula;
    context_t context;
};

template <typename Result, typename Rows, typename Type>
expected<fused_call_t> check_fused(tensor_view<Rows> const &a, packed_matrix<Type> const &b, formula_t const &formula,
                                   context_t const &given) noexcept {
    expected<context_t> const context = check_rows(a.shape(), b, given);
    NUMKONG_DETAIL_TRY(context.status);
    fused_call_t call{c_formula<Result, Rows, Type>(formula), context.value};
    if (formula.epilogue) NUMKONG_DETAIL_TRY(formula.epilogue->attach(call.formula, a.extent(0), b.rows()));
    return {call};
}

template <typename Result, typename Rows, typename Type>
status_t warm_up_with(decltype(&nk_jit_warm_up_fused) warm, formula_t const &formula, call_shape_t const &shape,
                      context_t const &context) noexcept {
    nk_jit_formula_t made = c_formula<Result, Rows, Type>(formula);
    if (formula.epilogue) NUMKONG_DETAIL_TRY(formula.epilogue->attach(made));
    return from_c(warm(&made, shape.rows, shape.columns, shape.depth, context.capabilities(), context.stream()));
}

} // namespace detail

/// `a` has the pack's type, or is of bf16 or f32 against narrower numbers. `c` is an owner or a span.
template <detail::has_view Rows, detail::has_products Type, typename Cells>
    requires detail::has_view<std::remove_cvref_t<Cells>>
status_t fused_packed(Rows const &a, packed_matrix<Type> const &b, Cells &&c, formula_t const &formula = {},
                      context_t const &given = {}) noexcept {
    using result_t = std::remove_cvref_t<Cells>::value_type;
    tensor_view<typename Rows::value_type> const rows = a;
    tensor_span<result_t> const cells = c;
    auto const [call, status] = detail::check_fused<result_t>(rows, b, formula, given);
    NUMKONG_DETAIL_TRY(status);
    NUMKONG_DETAIL_TRY(detail::check_shape("c", cells.shape(), {rows.extent(0), b.rows()}));
    context_t const &context = call.context;
    return detail::from_c(nk_jit_fused_packed(
        &call.formula, detail::c_operand(rows.start()).get(), b.data(), cells.start().elements, rows.extent(0),
        b.rows(), b.depth(), rows.row_stride(), cells.row_stride(), 0, b.rows(), context.workspace().data(),
        context.workspace().size(), context.capabilities(), context.stream()));
}

template <detail::has_dtype Result = f32_t, detail::has_view Rows, detail::has_products Type>
expected<matrix<Result>> fused_packed(Rows const &a, packed_matrix<Type> const &b, formula_t const &formula = {},
                                      context_t const &given = {}) noexcept {
    expected<context_t> const context = detail::check_rows(a.shape(), b, given);
    NUMKONG_DETAIL_TRY(context.status);
    return detail::into_new<matrix<Result>>(
        {a.extent(0), b.rows()}, context.value, detail::writes_t::all,
        [&](tensor_span<Result> const &c) { return fused_packed(a, b, c, formula, given); });
}

/// For a product or a search.
template <detail::has_dtype Rows, detail::has_products Type>
expected<std::size_t> fused_workspace_size(std::size_t rows, std::size_t depth, formula_t const &formula = {},
                                           context_t const &context = {}) noexcept {
    nk_jit_formula_t const made = detail::c_formula<f32_t, Rows, Type>(formula);
    return detail::ask_count(nk_jit_fused_workspace_size, &made, rows, depth, context.capabilities());
}

template <detail::has_dtype Rows, detail::has_products Type, detail::has_dtype Result = f32_t>
status_t warm_up_fused(formula_t const &formula = {}, call_shape_t const &shape = {},
                       context_t const &context = {}) noexcept {
    return detail::warm_up_with<Result, Rows, Type>(nk_jit_warm_up_fused, formula, shape, context);
}

} // namespace ashvardanian::numkong
