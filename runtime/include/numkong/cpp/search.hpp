// The best columns of a pack for each row, with no matrix of all of them. numkong/jit.h has the rules.
#pragma once

#include "numkong/cpp/formula.hpp"

namespace ashvardanian::numkong {

/// The columns that a search may choose.
struct scope_t {
    window_t columns{};
    std::span<std::uint8_t const> allowed{}; ///< Empty, or a bit for each column of the pack, from the top of byte 0.
    std::optional<double> threshold{};       ///< The least dot, or the greatest distance.
};

/// The move-only results of a search: `k` places for each row, best first. One that is left over has the index -1.
template <detail::has_dtype Result = f32_t>
class neighbors {
  public:
    static expected<neighbors> make(std::size_t rows, std::size_t k, context_t const &context = {}) noexcept {
        // These are vectors because a GPU's allocator would pad the rows of a matrix.
        if (k != 0 && rows > unbounded_k / k) return detail::refuse_shape(rows, " rows of ", k, " places overflow");
        neighbors made;
        auto const allocate = [&]<typename Vector>(Vector &part, std::size_t count) {
            expected<Vector> cells = detail::allocate_result<Vector>(count, context, detail::writes_t::part);
            part = std::move(cells.value);
            return cells.status;
        };
        NUMKONG_DETAIL_TRY(allocate(made.indices_, rows * k));
        NUMKONG_DETAIL_TRY(allocate(made.values_, rows * k));
        NUMKONG_DETAIL_TRY(allocate(made.counts_, rows));
        for (std::size_t place = 0; place != rows * k; ++place) made.indices_[place] = -1;
        made.k_ = k;
        return {std::move(made)};
    }

    std::size_t rows() const noexcept { return counts_.size(); }
    std::size_t k() const noexcept { return k_; }
    matrix_view<i64_t> indices() const noexcept { return {indices_.data(), rows(), k_}; }
    matrix_view<Result> values() const noexcept { return {values_.data(), rows(), k_}; }
    /// After a search with a threshold, each row's matches, which may be more than `k`.
    vector_view<u64_t> counts() const noexcept { return counts_.view(); }

    /// Searches into these places. `a` is as for fused_packed().
    template <detail::has_view Rows, detail::has_products Type>
    status_t search(Rows const &a, packed_matrix<Type> const &b, formula_t const &formula = {},
                    scope_t const &scope = {}, context_t const &given = {}) noexcept {
        tensor_view<typename Rows::value_type> const view = a;
        expected<detail::fused_call_t> const call = detail::check_fused<Result>(view, b, formula, given);
        NUMKONG_DETAIL_TRY(call.status);
        if (view.extent(0) != rows())
            return detail::refuse_shape("a has the shape ", view.shape(), ", but the places have ", rows(), " rows");
        if (!scope.allowed.empty() && scope.allowed.size() < (b.rows() + 7) / 8)
            return detail::refuse_shape("allowed has ", scope.allowed.size(), " bytes, too few for ", b.rows(),
                                        " columns");
        auto const run = [&](auto function, auto... results) {
            context_t const &context = call.value.context;
            return detail::from_c(function(&call.value.formula, detail::c_operand(view.start()).get(), b.data(), rows(),
                                           b.rows(), b.depth(), view.row_stride(), scope.columns.begin,
                                           scope.columns.end, scope.allowed.empty() ? nullptr : scope.allowed.data(),
                                           results..., context.workspace().data(), context.workspace().size(),
                                           context.capabilities(), context.stream()));
        };
        nk_i64_t *const found = detail::raw_address(indices_.data());
        if (!scope.threshold) return run(nk_jit_top_k, k_, found, values_.data());
        return run(nk_jit_within, *scope.threshold, k_, found, values_.data(), detail::raw_address(counts_.data()));
    }

    /// Takes in what another window or shard gave, on the host. `offset` is the number of a shard's first column.
    status_t merge(neighbors const &other, metric_t metric, std::int64_t offset = 0) noexcept {
        NUMKONG_DETAIL_TRY(detail::check_shape("other", other.indices().shape(), {rows(), k_}));
        NUMKONG_DETAIL_TRY(detail::from_c(nk_jit_merge_top_k(
            detail::kind_of(metric), Result::dtype, rows(), k_, detail::raw_address(indices_.data()), values_.data(),
            detail::raw_address(other.indices_.data()), other.values_.data(), offset)));
        for (std::size_t row = 0; row != rows(); ++row) counts_[row] = counts_[row] + other.counts_[row];
        return status_t::success_k;
    }

  private:
    vector<i64_t> indices_;
    vector<Result> values_;
    vector<u64_t> counts_;
    std::size_t k_ = 0;
};

/// `Result` is f32, or the metric's usual one.
template <detail::has_dtype Result = f32_t, detail::has_view Rows, detail::has_products Type>
expected<neighbors<Result>> top_k(Rows const &a, packed_matrix<Type> const &b, std::size_t k,
                                  formula_t const &formula = {}, scope_t const &scope = {},
                                  context_t const &given = {}) noexcept {
    expected<context_t> const context = detail::check_rows(a.shape(), b, given);
    NUMKONG_DETAIL_TRY(context.status);
    expected<neighbors<Result>> made = neighbors<Result>::make(a.extent(0), k, context.value);
    NUMKONG_DETAIL_TRY(made.status);
    NUMKONG_DETAIL_TRY(made.value.search(a, b, formula, scope, given));
    return made;
}

template <detail::has_dtype Rows, detail::has_products Type, detail::has_dtype Result = f32_t>
status_t warm_up_search(formula_t const &formula = {}, call_shape_t const &shape = {},
                        context_t const &context = {}) noexcept {
    return detail::warm_up_with<Result, Rows, Type>(nk_jit_warm_up_search, formula, shape, context);
}

} // namespace ashvardanian::numkong
