#include "runtime/devices/cpu.hpp"

#include "runtime/os/features.hpp"
#include "runtime/os/float_mode.hpp"

#include <atomic>

namespace nkjit::cpu {
namespace {

/// A frame of its own, so that calls with a workspace need little stack. Kernels write scratch before they read it,
/// and clearing it would cost more than a small product, so a hardened build is told not to.
[[gnu::noinline]] void run_on_stack(Image const &kernel, void const *arguments) {
    alignas(spec::scratch_alignment) std::byte scratch[spec::least_scratch_bytes] __attribute__((uninitialized));
    kernel.run(arguments, scratch, sizeof(scratch));
}

} // namespace

nk_capability_t enabled_capabilities() noexcept {
    // Threads that race store the same answer, so this needs none of the lock that guards an initialised static.
    static constinit std::atomic<nk_capability_t> known{0};
    nk_capability_t mask = known.load(std::memory_order_relaxed);
    if (mask == 0) [[unlikely]] {
        mask = capabilities_within(os::detect_features());
        known.store(mask, std::memory_order_relaxed);
    }
    return mask;
}

void run(Image const &kernel, void const *arguments, Workspace workspace) noexcept {
    os::DefaultFloatMode const mode;
    if (workspace.data && workspace.bytes > spec::least_scratch_bytes)
        kernel.run(arguments, workspace.data, workspace.bytes);
    else
        run_on_stack(kernel, arguments);
}

} // namespace nkjit::cpu
