// Which kind of device a mask asks for, and what of it is there.
#pragma once

#include "runtime/devices/cpu.hpp"

namespace nkjit {

namespace gpu {
class Driver;
} // namespace gpu

/// Where it does not, no driver's code is linked, nor anything that throws on a driver's behalf.
inline constexpr bool reaches_gpus = spec::host_architecture != spec::Architecture::wasm32;

struct GpuGroup {
    char const *name;
    nk_capability_t lowest_bit;
    gpu::Driver &(*driver)(); // Call it through gpu::with_driver().
};

/// The group of a mask that does not select the CPU.
GpuGroup const &gpu_group_of(nk_capability_t mask) noexcept;

/// The capabilities of that group that `mask` holds and that have kernels.
nk_capability_t gpu_capabilities_in(nk_capability_t mask) noexcept;

constexpr bool selects_cpu(nk_capability_t mask) { return mask <= nk_cap_cpus_k || mask == nk_cap_any_k; }

/// The capabilities of `mask` that can run kernels on this CPU: none, if it selects a GPU.
inline nk_capability_t usable_capabilities(nk_capability_t mask) {
    if (!selects_cpu(mask)) return 0;
    return mask & (mask & cpu::tile_capabilities ? cpu::enabled_capabilities() : cpu::detected_capabilities());
}

/// Says why `mask` has no usable capability, and returns nk_missing_kernel_k.
nk_status_t refuse_mask(nk_capability_t mask) noexcept;

} // namespace nkjit
