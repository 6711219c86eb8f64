// The dots entry points: the seven verbs, for each dtype of the table.
#include "runtime/dots.hpp"

using namespace nkjit;

namespace {
template <std::uint32_t dtype>
constexpr Plan const &plan = plans[plan_index(dtype)];
} // namespace

#define NKJIT_DEFINE_DOTS(OPERAND, RESULT)                                                                             \
    nk_status_t nk_dots_pack_size_##OPERAND##_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,   \
                                                   nk_size_t *bytes) {                                                 \
        return dots::pack_size(plan<nk_##OPERAND##_k>, columns, depth, bytes, capabilities);                           \
    }                                                                                                                  \
    nk_status_t nk_dots_pack_##OPERAND##_best(                                                                         \
        nk_##OPERAND##_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride, void *b_packed,             \
        nk_size_t columns_begin, nk_size_t columns_end, nk_capability_t capabilities, nk_stream_t stream) {            \
        return dots::pack(plan<nk_##OPERAND##_k>, b, columns, depth, b_stride, b_packed, columns_begin, columns_end,   \
                          stream, capabilities);                                                                       \
    }                                                                                                                  \
    nk_status_t nk_dots_packed_shape_##OPERAND##_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,      \
                                                      nk_capability_t capabilities, nk_stream_t stream) {              \
        return dots::packed_shape(plan<nk_##OPERAND##_k>, b_packed, columns, depth, stream, capabilities);             \
    }                                                                                                                  \
    nk_status_t nk_dots_packed_workspace_size_##OPERAND##_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,     \
                                                               nk_capability_t capabilities, nk_size_t *bytes) {       \
        return dots::packed_workspace_size(plan<nk_##OPERAND##_k>, rows, columns, depth, bytes, capabilities);         \
    }                                                                                                                  \
    nk_status_t nk_dots_packed_##OPERAND##_best(                                                                       \
        nk_##OPERAND##_t const *a, void const *b_packed, nk_##RESULT##_t *c, nk_size_t rows, nk_size_t columns,        \
        nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,           \
        nk_capability_t capabilities, nk_stream_t stream) {                                                            \
        return dots::packed(plan<nk_##OPERAND##_k>, a, b_packed, c, rows, columns, depth, a_stride, c_stride,          \
                            workspace, workspace_bytes, stream, capabilities);                                         \
    }                                                                                                                  \
    nk_status_t nk_dots_symmetric_workspace_size_##OPERAND##_best(nk_size_t vector_count, nk_size_t depth,             \
                                                                  nk_size_t rows_begin, nk_size_t rows_end,            \
                                                                  nk_capability_t capabilities, nk_size_t *bytes) {    \
        return dots::symmetric_workspace_size(plan<nk_##OPERAND##_k>, vector_count, depth, rows_begin, rows_end,       \
                                              bytes, capabilities);                                                    \
    }                                                                                                                  \
    nk_status_t nk_dots_symmetric_##OPERAND##_best(                                                                    \
        nk_##OPERAND##_t const *vectors, nk_size_t vector_count, nk_size_t depth, nk_size_t stride,                    \
        nk_##RESULT##_t *result, nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end, void *workspace,   \
        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {                                 \
        return dots::symmetric(plan<nk_##OPERAND##_k>, vectors, vector_count, depth, stride, result, result_stride,    \
                               rows_begin, rows_end, workspace, workspace_bytes, stream, capabilities);                \
    }

NKJIT_OPERAND_DTYPES(NKJIT_DEFINE_DOTS)

nk_status_t nk_jit_packed_columns(nk_kernel_kind_t kind, nk_dtype_t dtype, void const *a, void const *b_packed, void *c,
                                  nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                  nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end, void *workspace,
                                  nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream) {
    if (kind != nk_kernel_dots_packed_k)
        return fail(nk_missing_kernel_k, "kind is ", in_hex(static_cast<unsigned>(kind)),
                    ", but must be nk_kernel_dots_packed_k");
    std::size_t index = 0;
    NKJIT_TRY(find_plan(dtype, index));
    return dots::packed_columns(plans[index], a, b_packed, c, rows, columns, depth, a_stride, c_stride, columns_begin,
                                columns_end, workspace, workspace_bytes, stream, capabilities);
}
