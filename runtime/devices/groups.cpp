#include "runtime/devices/groups.hpp"

#include "runtime/devices/cuda/driver.hpp"
#include "runtime/devices/hip/driver.hpp"
#include "runtime/devices/metal/driver.hpp"
#include "runtime/devices/vulkan/driver.hpp"
#include "runtime/os/features.hpp"

namespace nkjit {
namespace {

/// From the lowest bits to the highest. A group's bits start at the capability that bears its name.
constexpr std::array gpu_groups{
    GpuGroup{"cuda", nk_cap_cuda_k, reaches_gpus ? cuda::driver : nullptr},
    GpuGroup{"rocm", nk_cap_rocm_k, reaches_gpus ? hip::driver : nullptr},
    GpuGroup{"metal", nk_cap_metal_k, reaches_gpus ? metal::driver : nullptr},
    GpuGroup{"vulkan", nk_cap_vulkan_k, reaches_gpus ? vulkan::driver : nullptr},
};

} // namespace

GpuGroup const &gpu_group_of(nk_capability_t mask) noexcept {
    GpuGroup const *found = &gpu_groups.front();
    for (GpuGroup const &group : gpu_groups)
        if (mask >= group.lowest_bit) found = &group;
    return *found;
}

nk_capability_t gpu_capabilities_in(nk_capability_t mask) noexcept {
    nk_capability_t found = 0;
    for (spec::Capability const &capability : spec::gpu_capabilities)
        if (&gpu_group_of(capability.mask()) == &gpu_group_of(mask)) found |= capability.mask() & mask;
    return found;
}

nk_status_t refuse_mask(nk_capability_t mask) noexcept {
    if (selects_cpu(mask) && cpu::detected_capabilities() == 0)
        return fail(nk_missing_kernel_k, "this processor is ", os::processor_name().data(),
                    ", an architecture for which there are no kernels, not even those of `serial`");
    if (selects_cpu(mask)) {
        // Only a mask that names tiles may ask for the permission to use them.
        bool const has_tiles = (mask & cpu::tile_capabilities) != 0;
        nk_capability_t const usable = has_tiles ? cpu::enabled_capabilities() : cpu::detected_capabilities();
        return fail(nk_missing_kernel_k, "capabilities is ", describe_mask(mask),
                    ", but must hold one that this machine has: ", describe_mask(usable));
    }
    return fail(nk_missing_kernel_k, "capabilities is ", describe_mask(mask), ", whose highest bit selects ",
                gpu_group_of(mask).name, ", but this build has no kernels for it");
}

} // namespace nkjit
