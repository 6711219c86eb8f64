#include "runtime/checks.hpp"

#include <cstddef>
#include <cstring>

namespace nkjit {

nk_status_t refuse_depth(spec::Dtype const &dtype, std::uint64_t depth) noexcept {
    if (depth > spec::max_depth)
        return fail(nk_unexpected_dimensions_k, "depth is ", depth, ", but may be at most ", spec::max_depth);
    return fail(nk_unexpected_dimensions_k, "depth is ", depth, ", but must be a multiple of the ",
                dtype.depth_multiple(), " elements in a ", dtype.block ? "block" : "byte", " of ", dtype.name);
}

nk_status_t check_scaled_matrix(Matrix matrix, spec::OperandWords &words) noexcept {
    spec::Dtype const &dtype = *matrix.dtype;
    if (matrix.columns == 0) return check_rows(matrix, words); // Not even the tensor scale reaches a result.
    NKJIT_TRY(check_not_null(matrix.name, matrix.data));

    // Every reference starts as this one does, and the others end before its last member.
    nk_nvfp4_cref_t reference{};
    std::memcpy(&reference, matrix.data, offsetof(nk_nvfp4_cref_t, tensor_scale));
    if (dtype.has_tensor_scale) std::memcpy(&reference, matrix.data, sizeof(reference));
    if (!reference.elements || !reference.scales)
        return fail(nk_unexpected_dimensions_k, matrix.name, reference.elements ? "->scales" : "->elements",
                    " is null, but the call needs the memory that it should point to");

    matrix.data = reference.elements;
    NKJIT_TRY(check_rows(matrix, words));
    if (std::uint64_t const block_bytes = dtype.bytes(dtype.block); words.stride & (block_bytes - 1))
        return fail(nk_unexpected_dimensions_k, matrix.stride_name, " is ", words.stride,
                    ", but must be a multiple of the ", block_bytes, " bytes in a block of ", dtype.name);
    words.scales = address_of(reference.scales);
    words.tensor_scale = address_of(reference.tensor_scale);
    return nk_success_k;
}

} // namespace nkjit
