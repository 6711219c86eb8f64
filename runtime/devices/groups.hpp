// Which kind of device a mask asks for, and what of it is there.
#pragma once

#include "runtime/devices/cpu.hpp"

namespace nkjit {

/// X(group), from the lowest bits to the highest. A group's bits start at the capability that bears its name.
#define NKJIT_GPU_GROUPS(X) X(cuda) X(rocm) X(metal) X(vulkan)

constexpr bool selects_cpu(nk_capability_t mask) { return mask <= nk_cap_cpus_k || mask == nk_cap_any_k; }

/// The capabilities of `mask` that can run kernels here: those of its group that the machine has.
inline nk_capability_t usable_capabilities(nk_capability_t mask) {
    return selects_cpu(mask) ? mask & cpu::enabled_capabilities() : 0;
}

/// Says why `mask` has no usable capability, and returns nk_missing_kernel_k.
nk_status_t refuse_mask(nk_capability_t mask) noexcept;

/// Says that the GPU group that `mask` selects has no device, and returns nk_missing_gpu_k.
nk_status_t refuse_gpu(nk_capability_t mask) noexcept;

} // namespace nkjit
