// Getting a kernel ready on its device, and launching nothing. On a GPU, `stream` picks the device.
#pragma once

#include "ir/spec/key.hpp"
#include "runtime/report.hpp"

namespace nkjit {

/// The shape that a caller wants kernels for.
struct WarmShape {
    std::uint64_t rows = 0, columns = 0, depth = 0;

    /// Whether it asks for the kernels that between them serve every shape.
    bool is_every() const { return rows == 0 && columns == 0 && depth == 0; }
};

nk_status_t warm_up(spec::Key const &key, nk_stream_t stream) noexcept;

/// `key` is the one that a call of `shape` would make.
nk_status_t warm_up(spec::Key const &key, WarmShape shape, nk_stream_t stream) noexcept;

} // namespace nkjit
