// The verbs of packs and products, each once for all dtypes and metrics. After the plan or the product come the
// parameters of numkong/dots.h, and then the mask.
#pragma once

#include "runtime/stored_pack.hpp"
#include "runtime/warm_up.hpp"

namespace nkjit::products {

inline std::uint64_t workspace_for(spec::Capability const &capability, spec::Dtype const &dtype, std::uint64_t rows,
                                   std::uint64_t depth) {
    return capability.is_gpu() ? 0 : spec::workspace_bytes(dtype, rows, depth);
}

nk_status_t pack_size(Plan const &plan, nk_size_t columns, nk_size_t depth, nk_size_t *bytes,
                      nk_capability_t capabilities) noexcept;

nk_status_t pack(Plan const &plan, void const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end, nk_stream_t stream,
                 nk_capability_t capabilities) noexcept;

nk_status_t packed_shape(Plan const &plan, void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                         nk_stream_t stream, nk_capability_t capabilities) noexcept;

nk_status_t packed_workspace_size(Plan const &plan, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                  nk_size_t *bytes, nk_capability_t capabilities) noexcept;

/// `c` points at the window's first column.
nk_status_t packed_columns(Product const &product, void const *a, void const *b_packed, void *c, nk_size_t rows,
                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                           nk_size_t columns_begin, nk_size_t columns_end, void *workspace, nk_size_t workspace_bytes,
                           nk_stream_t stream, nk_capability_t capabilities) noexcept;

inline nk_status_t packed(Product const &product, void const *a, void const *b_packed, void *c, nk_size_t rows,
                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride, void *workspace,
                          nk_size_t workspace_bytes, nk_stream_t stream, nk_capability_t capabilities) noexcept {
    return packed_columns(product, a, b_packed, c, rows, columns, depth, a_stride, c_stride, 0, columns, workspace,
                          workspace_bytes, stream, capabilities);
}

nk_status_t symmetric_workspace_size(Plan const &plan, nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                     nk_size_t rows_end, nk_size_t *bytes, nk_capability_t capabilities) noexcept;

nk_status_t symmetric(Product const &product, void const *vectors, nk_size_t vector_count, nk_size_t depth,
                      nk_size_t stride, void *result, nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                      void *workspace, nk_size_t workspace_bytes, nk_stream_t stream,
                      nk_capability_t capabilities) noexcept;

/// A product that has passed every check but those of its workspace and of the pointers to A and C, which it lacks.
struct Call {
    spec::Key key;
    spec::ProductArguments arguments;
    std::uint64_t workspace_bytes; // As reported for its shape.
};

// These leave `call` empty if there is nothing to compute.
nk_status_t plan_packed(Product const &product, void const *b_packed, nk_size_t rows, nk_size_t columns,
                        nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride, nk_capability_t capabilities,
                        std::optional<Call> &call) noexcept;
nk_status_t plan_symmetric(Product const &product, nk_size_t vector_count, nk_size_t depth, nk_size_t stride,
                           nk_size_t result_stride, Window rows, nk_capability_t capabilities,
                           std::optional<Call> &call) noexcept;

/// For the verbs of formulas: the checks of a packed product's mask and depth, and then those of its pack.
nk_status_t check_call(Product const &product, std::uint64_t depth, nk_capability_t capabilities,
                       Choice const *&choice) noexcept;
nk_status_t open_operand(Product const &product, void const *b_packed, std::uint64_t columns, std::uint64_t depth,
                         nk_capability_t capabilities, StoredPack &pack, spec::OperandWords &words) noexcept;

/// `verb` is packing, or either form of `product`.
nk_status_t warm_up(Product const &product, spec::Verb verb, WarmShape shape, nk_stream_t stream,
                    nk_capability_t capabilities) noexcept;

} // namespace nkjit::products
