// The entry points of a product's handle in numkong/jit.h.
#include "runtime/bound_product.hpp"

#include "runtime/kinds.hpp"

#include <new>

using namespace nkjit;

struct nk_jit_product_t : BoundProduct {};

namespace {

using MaybeCall = std::optional<products::Call>;

/// Hands the caller a handle for the call that `check(Product const &, MaybeCall &)` describes, if that succeeds.
template <typename Check>
nk_status_t make_handle(nk_kernel_kind_t kind, spec::Form form, nk_dtype_t dtype, nk_jit_product_t **handle,
                        nk_stream_t stream, Check const &check) noexcept {
    NKJIT_TRY(check_not_null("product", static_cast<void const *>(handle)));
    *handle = nullptr;
    Product const *product = nullptr;
    NKJIT_TRY(find_product(kind, form, dtype, product));
    MaybeCall call;
    NKJIT_TRY(check(*product, call));
    nk_jit_product_t bound;
    NKJIT_TRY(bound.bind(*product, call, stream));
    *handle = new (std::nothrow) nk_jit_product_t(bound);
    return *handle ? nk_success_k : fail(nk_bad_alloc_k, "the system refused the memory for a product's handle");
}

} // namespace

nk_status_t nk_jit_product_bind_packed(nk_kernel_kind_t kind, nk_dtype_t dtype, void const *b_packed, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       nk_jit_product_t **product, nk_capability_t capabilities, nk_stream_t stream) {
    return make_handle(kind, spec::Form::packed, dtype, product, stream, [&](Product const &found, MaybeCall &call) {
        return products::plan_packed(found, b_packed, rows, columns, depth, a_stride, c_stride, capabilities, call);
    });
}

nk_status_t nk_jit_product_bind_symmetric(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_size_t vector_count,
                                          nk_size_t depth, nk_size_t stride, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, nk_jit_product_t **product,
                                          nk_capability_t capabilities, nk_stream_t stream) {
    return make_handle(kind, spec::Form::symmetric, dtype, product, stream, [&](Product const &found, MaybeCall &call) {
        return products::plan_symmetric(found, vector_count, depth, stride, result_stride, {rows_begin, rows_end},
                                        capabilities, call);
    });
}

nk_status_t nk_jit_product_run(nk_jit_product_t const *product, void const *a, void *c, void *workspace,
                               nk_size_t workspace_bytes) {
    NKJIT_TRY(check_not_null("product", product));
    return product->run(a, c, {workspace, workspace_bytes});
}

nk_status_t nk_jit_product_free(nk_jit_product_t *product) {
    delete product;
    return nk_success_k;
}
