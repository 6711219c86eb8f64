// The entry points of numkong/dots.h, spatials.h and sets.h, for each dtype of the table.
#include "runtime/products.hpp"

#include "runtime/kinds.hpp"

using namespace nkjit;

namespace {
template <std::uint32_t dtype>
constexpr Plan const &plan = plans[plan_index(dtype)];

template <spec::Metric metric, std::uint32_t dtype>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes the substituted enumerator for a cast.
constexpr Product const &product = all_products[product_index(metric, dtype)];
} // namespace

#define NKJIT_DEFINE_PACK(DTYPE, OPERAND)                                                                              \
    nk_status_t nk_dots_pack_size_##DTYPE##_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,     \
                                                 nk_size_t *bytes) {                                                   \
        return products::pack_size(plan<nk_##DTYPE##_k>, columns, depth, bytes, capabilities);                         \
    }                                                                                                                  \
    nk_status_t nk_dots_pack_##DTYPE##_best(nk_##OPERAND##_t const *b, nk_size_t columns, nk_size_t depth,             \
                                            nk_size_t b_stride, void *b_packed, nk_size_t columns_begin,               \
                                            nk_size_t columns_end, nk_capability_t capabilities, nk_stream_t stream) { \
        return products::pack(plan<nk_##DTYPE##_k>, b, columns, depth, b_stride, b_packed, columns_begin, columns_end, \
                              stream, capabilities);                                                                   \
    }                                                                                                                  \
    nk_status_t nk_dots_packed_shape_##DTYPE##_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,        \
                                                    nk_capability_t capabilities, nk_stream_t stream) {                \
        return products::packed_shape(plan<nk_##DTYPE##_k>, b_packed, columns, depth, stream, capabilities);           \
    }

#define NKJIT_DEFINE_METRIC(METRIC, DTYPE, OPERAND, RESULT)                                                            \
    static_assert(spec::result_dtype(spec::Metric::METRIC, spec::DTYPE) == spec::RESULT);                              \
    nk_status_t nk_##METRIC##_packed_workspace_size_##DTYPE##_best(nk_size_t rows, nk_size_t columns, nk_size_t depth, \
                                                                   nk_capability_t capabilities, nk_size_t *bytes) {   \
        return products::packed_workspace_size(plan<nk_##DTYPE##_k>, rows, columns, depth, bytes, capabilities);       \
    }                                                                                                                  \
    nk_status_t nk_##METRIC##_packed_##DTYPE##_best(                                                                   \
        nk_##OPERAND##_t const *a, void const *b_packed, nk_##RESULT##_t *c, nk_size_t rows, nk_size_t columns,        \
        nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,           \
        nk_capability_t capabilities, nk_stream_t stream) {                                                            \
        return products::packed(product<spec::Metric::METRIC, nk_##DTYPE##_k>, a, b_packed, c, rows, columns, depth,   \
                                a_stride, c_stride, workspace, workspace_bytes, stream, capabilities);                 \
    }                                                                                                                  \
    nk_status_t nk_##METRIC##_symmetric_workspace_size_##DTYPE##_best(                                                 \
        nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin, nk_size_t rows_end,                             \
        nk_capability_t capabilities, nk_size_t *bytes) {                                                              \
        return products::symmetric_workspace_size(plan<nk_##DTYPE##_k>, vector_count, depth, rows_begin, rows_end,     \
                                                  bytes, capabilities);                                                \
    }                                                                                                                  \
    nk_status_t nk_##METRIC##_symmetric_##DTYPE##_best(                                                                \
        nk_##OPERAND##_t const *vectors, nk_size_t vector_count, nk_size_t depth, nk_size_t stride,                    \
        nk_##RESULT##_t *result, nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end, void *workspace,   \
        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {                                 \
        return products::symmetric(product<spec::Metric::METRIC, nk_##DTYPE##_k>, vectors, vector_count, depth,        \
                                   stride, result, result_stride, rows_begin, rows_end, workspace, workspace_bytes,    \
                                   stream, capabilities);                                                              \
    }

#define NKJIT_DEFINE_DOTS(DTYPE, OPERAND, DOT, DISTANCE)                                                               \
    NKJIT_DEFINE_PACK(DTYPE, OPERAND)                                                                                  \
    NKJIT_DEFINE_METRIC(dots, DTYPE, OPERAND, DOT)

#define NKJIT_DEFINE_SPATIALS(DTYPE, OPERAND, DOT, DISTANCE)                                                           \
    NKJIT_DEFINE_METRIC(angulars, DTYPE, OPERAND, DISTANCE)                                                            \
    NKJIT_DEFINE_METRIC(euclideans, DTYPE, OPERAND, DISTANCE)

NKJIT_KERNEL_DTYPES(NKJIT_DEFINE_DOTS)
NKJIT_NUMERIC_DTYPES(NKJIT_DEFINE_SPATIALS)
NKJIT_DEFINE_METRIC(hammings, u1, u1x8, u32)
NKJIT_DEFINE_METRIC(jaccards, u1, u1x8, f32)

nk_status_t nk_jit_packed_columns(nk_kernel_kind_t kind, nk_dtype_t dtype, void const *a, void const *b_packed, void *c,
                                  nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                  nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end, void *workspace,
                                  nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {
    Product const *found = nullptr;
    NKJIT_TRY(find_product(kind, spec::Form::packed, dtype, found));
    return products::packed_columns(*found, a, b_packed, c, rows, columns, depth, a_stride, c_stride, columns_begin,
                                    columns_end, workspace, workspace_bytes, stream, capabilities);
}
