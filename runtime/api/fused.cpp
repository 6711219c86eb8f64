// The entry points of numkong/jit.h that take a formula, and the merging of their results.
#include "runtime/fused/merge.hpp"
#include "runtime/fused/verbs.hpp"
#include "runtime/kinds.hpp"

using namespace nkjit;

namespace {

nk_status_t with_formula(nk_jit_formula_t const *formula, bool searches, auto const &use) noexcept {
    fused::Checked checked{};
    NKJIT_TRY(fused::check_formula(formula, searches, checked));
    return use(checked);
}

} // namespace

nk_status_t nk_jit_formula_result(nk_jit_formula_t const *formula, nk_dtype_t *result_dtype) {
    return with_formula(formula, /*searches=*/false, [&](fused::Checked const &checked) {
        NKJIT_TRY(check_not_null("result_dtype", result_dtype));
        *result_dtype = static_cast<nk_dtype_t>(checked.formula.result->code);
        return nk_success_k;
    });
}

nk_status_t nk_jit_fused_workspace_size(nk_jit_formula_t const *formula, nk_size_t rows, nk_size_t depth,
                                        nk_capability_t capabilities, nk_size_t *bytes) {
    return with_formula(formula, /*searches=*/false, [&](fused::Checked const &checked) {
        return fused::workspace_size(checked, rows, depth, bytes, capabilities);
    });
}

nk_status_t nk_jit_fused_packed(nk_jit_formula_t const *formula, void const *a, void const *b_packed, void *c,
                                nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end, void *workspace,
                                nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {
    // clang-format off
    fused::Operands const operands{a, b_packed, rows, columns, depth, a_stride, {columns_begin, columns_end},
                                   {workspace, workspace_bytes}, capabilities, stream};
    // clang-format on
    return with_formula(formula, /*searches=*/false,
                        [&](fused::Checked const &checked) { return fused::multiply(checked, operands, c, c_stride); });
}

nk_status_t nk_jit_top_k(nk_jit_formula_t const *formula, void const *a, void const *b_packed, nk_size_t rows,
                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t columns_begin,
                         nk_size_t columns_end, nk_u8_t const *allowed, nk_size_t k, nk_i64_t *indices, void *values,
                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {
    // clang-format off
    fused::Operands const operands{a, b_packed, rows, columns, depth, a_stride, {columns_begin, columns_end},
                                   {workspace, workspace_bytes}, capabilities, stream};
    // clang-format on
    return with_formula(formula, /*searches=*/true, [&](fused::Checked const &checked) {
        return fused::search(checked, operands, allowed, std::nullopt, {"k", k, indices, values});
    });
}

nk_status_t nk_jit_within(nk_jit_formula_t const *formula, void const *a, void const *b_packed, nk_size_t rows,
                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t columns_begin,
                          nk_size_t columns_end, nk_u8_t const *allowed, nk_f64_t threshold, nk_size_t capacity,
                          nk_i64_t *indices, void *values, nk_u64_t *counts, void *workspace, nk_size_t workspace_bytes,
                          nk_capability_t capabilities, nk_stream_t stream) {
    // clang-format off
    fused::Operands const operands{a, b_packed, rows, columns, depth, a_stride, {columns_begin, columns_end},
                                   {workspace, workspace_bytes}, capabilities, stream};
    // clang-format on
    return with_formula(formula, /*searches=*/true, [&](fused::Checked const &checked) {
        return fused::search(checked, operands, allowed, threshold, {"capacity", capacity, indices, values, counts});
    });
}

nk_status_t nk_jit_merge_top_k(nk_kernel_kind_t kind, nk_dtype_t value_dtype, nk_size_t rows, nk_size_t k,
                               nk_i64_t *indices, void *values, nk_i64_t const *other_indices, void const *other_values,
                               nk_i64_t offset) {
    spec::Metric metric{};
    NKJIT_TRY(find_metric(kind, spec::Form::packed, metric));
    return fused::merge(metric, value_dtype, rows, k, indices, values, other_indices, other_values, offset);
}

nk_status_t nk_jit_warm_up_fused(nk_jit_formula_t const *formula, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                 nk_capability_t capabilities, nk_stream_t stream) {
    return with_formula(formula, /*searches=*/false, [&](fused::Checked const &checked) {
        return fused::warm_up(checked, {rows, columns, depth}, stream, capabilities);
    });
}

nk_status_t nk_jit_warm_up_search(nk_jit_formula_t const *formula, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                  nk_capability_t capabilities, nk_stream_t stream) {
    return with_formula(formula, /*searches=*/true, [&](fused::Checked const &checked) {
        return fused::warm_up(checked, {rows, columns, depth}, stream, capabilities);
    });
}
