// The verbs that take an nk_jit_formula_t. Each checks all of its arguments and finds its kernel before it writes.
#pragma once

#include "runtime/fused/call.hpp"
#include "runtime/products.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the C interface names it.
struct nk_jit_epilogue_t : nkjit::fused::Epilogue {};

namespace nkjit::fused {

/// A caller's formula that has passed its checks, but for its vectors.
struct Checked {
    Product const *product;
    spec::Formula formula;
    nk_jit_formula_t const *given;
};

nk_status_t check_formula(nk_jit_formula_t const *given, bool searches, Checked &checked) noexcept;

/// What all three calls take.
struct Operands {
    void const *a, *b_packed;
    std::uint64_t rows, columns, depth, a_stride;
    Window window;
    Workspace workspace;
    nk_capability_t capabilities;
    nk_stream_t stream;
};

/// Where a search puts its results. Only one with a threshold has `counts`.
struct Places {
    char const *count_name;
    std::uint64_t count;
    nk_i64_t *indices;
    void *values;
    nk_u64_t *counts = nullptr;
};

nk_status_t workspace_size(Checked const &checked, std::uint64_t rows, std::uint64_t depth, nk_size_t *bytes,
                           nk_capability_t capabilities) noexcept;

nk_status_t multiply(Checked const &checked, Operands operands, void *c, std::uint64_t c_stride) noexcept;

nk_status_t search(Checked const &checked, Operands operands, nk_u8_t const *allowed, std::optional<double> threshold,
                   Places const &places) noexcept;

nk_status_t warm_up(Checked const &checked, WarmShape shape, nk_stream_t stream, nk_capability_t capabilities) noexcept;

} // namespace nkjit::fused
