// Joins the results of two searches, in the host's memory.
#pragma once

#include "runtime/checks.hpp"

namespace nkjit::fused {

/// The parameters are those of nk_jit_merge_top_k().
nk_status_t merge(spec::Metric metric, nk_dtype_t value_dtype, std::uint64_t rows, std::uint64_t k, nk_i64_t *indices,
                  void *values, nk_i64_t const *other_indices, void const *other_values, nk_i64_t offset) noexcept;

} // namespace nkjit::fused
