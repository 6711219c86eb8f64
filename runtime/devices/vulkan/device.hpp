// A device in use: what its streams share.
#pragma once

#include "runtime/devices/vulkan/memory.hpp"
#include "runtime/devices/vulkan/pipelines.hpp"

namespace nkjit::vulkan {

struct DestroyDevice {
    void operator()(VkDevice device) const { vkDestroyDevice(device, nullptr); }
};

struct Device {
    Adapter const &adapter;
    std::unique_ptr<std::remove_pointer_t<VkDevice>, DestroyDevice> handle;
    Queue queue;
    Memory memory;
    Pipelines pipelines;

    /// Turns on what the adapter's description holds and no more, so that validation catches a kernel that oversteps.
    explicit Device(Adapter const &described);
};

} // namespace nkjit::vulkan
