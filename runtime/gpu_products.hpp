// The GPU's end of packs and products. The arguments have passed the checks that every device makes, and still hold the
// caller's pointers.
#pragma once

#include "runtime/checks.hpp"
#include "runtime/fused/call.hpp"

namespace nkjit::gpu_products {

/// Packs the arguments' columns, if there are any. The window that starts at column 0 writes the header.
nk_status_t pack(spec::Key const &key, spec::PackArguments arguments, spec::PackHeader const &header,
                 nk_stream_t stream) noexcept;

/// A packed or a symmetric product.
nk_status_t multiply(spec::Key const &key, spec::ProductArguments arguments, nk_stream_t stream) noexcept;

nk_status_t run_fused(fused::Call call, nk_stream_t stream) noexcept;

/// Waits for the stream, since its work may be writing the header.
nk_status_t read_header(void const *b_packed, nk_capability_t capability, nk_stream_t stream,
                        spec::PackHeader &header) noexcept;

} // namespace nkjit::gpu_products
