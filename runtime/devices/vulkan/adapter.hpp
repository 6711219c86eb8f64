// A physical device: what it has, in the compiler's terms and in those that the runtime needs.
#pragma once

#include "runtime/devices/vulkan/api.hpp"

namespace nkjit::vulkan {

struct Adapter {
    VkPhysicalDevice handle;
    gpu::DeviceInfo info;
    VkPhysicalDeviceType type;
    bool has_version_1_3;
    std::uint32_t queue_family;
    std::uint32_t most_workgroups_x, most_workgroups_y;
    std::uint64_t most_allocation_bytes;
};

/// Empty if the device cannot run our kernels, and then `lack` says what it would need.
std::optional<Adapter> examine(VkInstance instance, VkPhysicalDevice handle, std::string &lack);

/// What both descriptions allow.
spec::GpuDevice intersect(spec::GpuDevice const &first, spec::GpuDevice const &second);

} // namespace nkjit::vulkan
