// Vulkan's functions, found at run time so that the library needs no loader until a Vulkan call is made.
#pragma once

#include "runtime/devices/gpu.hpp"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <utility>

namespace nkjit::vulkan {

// clang-format off
#define NKJIT_VULKAN_FUNCTIONS(X)                                                                                      \
    X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties) X(vkGetPhysicalDeviceProperties)             \
    X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties)           \
    X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkCreateDevice) X(vkDestroyDevice)                                   \
    X(vkGetDeviceQueue) X(vkQueueSubmit) X(vkCreateSemaphore) X(vkDestroySemaphore) X(vkWaitSemaphores)                \
    X(vkGetSemaphoreCounterValue)                                                                                      \
    X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory)          \
    X(vkBindBufferMemory) X(vkMapMemory) X(vkGetBufferDeviceAddress)                                                   \
    X(vkCreateShaderModule) X(vkDestroyShaderModule) X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout)              \
    X(vkCreatePipelineCache) X(vkDestroyPipelineCache) X(vkCreateComputePipelines) X(vkDestroyPipeline)                \
    X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkAllocateCommandBuffers) X(vkResetCommandBuffer)                 \
    X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdBindPipeline) X(vkCmdPushConstants) X(vkCmdDispatch)          \
    X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer)
// clang-format on

// NOLINTBEGIN(readability-identifier-naming): these keep Vulkan's names.
#define NKJIT_DECLARE(name) inline PFN_##name name = nullptr;
NKJIT_VULKAN_FUNCTIONS(NKJIT_DECLARE)
NKJIT_DECLARE(vkGetInstanceProcAddr)
#undef NKJIT_DECLARE
// NOLINTEND(readability-identifier-naming)

/// What we ask for. A device of 1.2 serves too, with extensions for what 1.3 took in.
inline constexpr std::uint32_t api_version = VK_API_VERSION_1_3;

/// Opens the loader, makes an instance that lasts for the process, and fills in the functions above. On failure it
/// returns null, and `error` says why.
VkInstance create_instance(std::string &error);

bool has_extension(VkPhysicalDevice device, std::string_view name);

/// Refuses with the status that suits `result`, unless that is a success. `action` completes "could not ...".
void check(VkResult result, char const *action);

/// The list that one of Vulkan's counting functions gives. `blank` is an element with its type filled in.
template <typename Element, typename Function, typename... Arguments>
std::vector<Element> list_of(Element const &blank, Function function, Arguments... arguments) {
    std::uint32_t count = 0;
    function(arguments..., &count, nullptr);
    std::vector<Element> elements(count, blank);
    if (count != 0) function(arguments..., &count, elements.data());
    elements.resize(std::min<std::size_t>(count, elements.size()));
    return elements;
}

/// An object of a device, which `destroy` ends.
template <typename Handle, auto &destroy>
class Owned {
  public:
    Owned() = default;
    Owned(VkDevice device, Handle handle) : device_(device), handle_(handle) {}
    Owned(Owned &&other) noexcept : device_(other.device_), handle_(std::exchange(other.handle_, {})) {}
    Owned &operator=(Owned &&other) noexcept {
        std::swap(device_, other.device_);
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Owned() {
        if (handle_) destroy(device_, handle_, nullptr);
    }

    template <typename Create, typename Info>
    Owned(VkDevice device, Create create, Info const &info, char const *action) : device_(device) {
        Handle made{};
        check(create(device, &info, nullptr, &made), action);
        handle_ = made;
    }

    Handle get() const { return handle_; }

  private:
    VkDevice device_{};
    Handle handle_{};
};

} // namespace nkjit::vulkan
