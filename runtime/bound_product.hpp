// A product that has passed its checks and found its kernel, and lacks only its memory.
#pragma once

#include "runtime/products.hpp"

namespace nkjit {

/// It never changes once it is bound, so threads may run it at once.
class BoundProduct {
  public:
    /// An empty `call` is one with nothing to compute.
    nk_status_t bind(Product const &product, std::optional<products::Call> const &call, nk_stream_t stream) noexcept;

    nk_status_t run(void const *a, void *c, Workspace workspace) const noexcept;

  private:
    std::optional<products::Call> call_;
    spec::Dtype const *dtype_ = nullptr;
    bool is_symmetric_ = false;
    Image const *kernel_ = nullptr; // Null on a GPU, whose device keeps the kernel under the call's key.
    nk_stream_t stream_ = nullptr;
};

} // namespace nkjit
