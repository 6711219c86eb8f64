// The CPU's kernels, by key.
#pragma once

#include "runtime/devices/cpu.hpp"
#include "runtime/kernel_table.hpp"

namespace nkjit {

/// The kernel for `key`, or its generic form if a bundle has only that, or once `spec::max_specialisations` other
/// shapes have kernels of their own. A hit takes no lock and allocates nothing. The kernel stays valid until the
/// process ends.
nk_status_t find_or_compile(KeyWords const &key, Image const *&kernel) noexcept;

/// Inline, so that the fields are joined in registers. A word that is read just after it was stored piecemeal has to
/// wait for the stores to reach the cache.
inline nk_status_t find_or_compile(spec::Key const &key, Image const *&kernel) noexcept {
    return find_or_compile(std::bit_cast<KeyWords>(key), kernel);
}

/// Finds or compiles the kernel for `key`. If it `takes_over`, it is one of any depth, and from now on serves those of
/// its shapes that have no kernel.
nk_status_t prepare_on_cpu(spec::Key const &key, bool takes_over) noexcept;

[[gnu::always_inline]] inline nk_status_t run_on_cpu(spec::Key const &key, void const *arguments,
                                                     Workspace workspace = {}) {
    Image const *kernel = nullptr;
    NKJIT_TRY(find_or_compile(key, kernel));
    cpu::run(*kernel, arguments, workspace);
    return nk_success_k;
}

} // namespace nkjit
