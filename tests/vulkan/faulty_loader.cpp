// Stands in for the Vulkan loader, and passes calls on to it but for the fault that NKJIT_TEST_FAULT names just then.
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstdlib>
#include <string_view>

#include <dlfcn.h>

namespace {

constexpr std::uint32_t small_grid = 2;

bool is_fault(std::string_view name) {
    char const *const fault = std::getenv("NKJIT_TEST_FAULT");
    return fault && fault == name;
}

/// The function that each of those below replaces.
template <auto replacement>
PFN_vkVoidFunction original = nullptr;

template <auto replacement, typename... Arguments>
auto pass_on(Arguments... arguments) {
    return reinterpret_cast<decltype(replacement)>(original<replacement>)(arguments...);
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    pass_on<get_properties>(device, properties);
    if (is_fault("version_1_2")) properties->apiVersion = VK_API_VERSION_1_2;
    if (is_fault("small_grids"))
        for (std::uint32_t &count : properties->limits.maxComputeWorkGroupCount) count = small_grid;
}

void get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
    pass_on<get_features>(device, features);
    if (is_fault("no_int64")) features->features.shaderInt64 = VK_FALSE;
}

void dispatch(VkCommandBuffer commands, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    if (is_fault("small_grids") && (x > small_grid || y > small_grid)) std::abort();
    pass_on<dispatch>(commands, x, y, z);
}

VkResult allocate(VkDevice device, VkMemoryAllocateInfo const *info, VkAllocationCallbacks const *callbacks,
                  VkDeviceMemory *memory) {
    return is_fault("no_memory") ? VK_ERROR_OUT_OF_DEVICE_MEMORY : pass_on<allocate>(device, info, callbacks, memory);
}

VkResult create_pipelines(VkDevice device, VkPipelineCache cache, std::uint32_t count,
                          VkComputePipelineCreateInfo const *infos, VkAllocationCallbacks const *callbacks,
                          VkPipeline *pipelines) {
    if (is_fault("no_pipelines")) return VK_ERROR_UNKNOWN;
    return pass_on<create_pipelines>(device, cache, count, infos, callbacks, pipelines);
}

VkResult submit(VkQueue queue, std::uint32_t count, VkSubmitInfo const *infos, VkFence fence) {
    return is_fault("lost") ? VK_ERROR_DEVICE_LOST : pass_on<submit>(queue, count, infos, fence);
}

template <auto replacement>
PFN_vkVoidFunction replace(PFN_vkVoidFunction function) {
    original<replacement> = function;
    return reinterpret_cast<PFN_vkVoidFunction>(replacement);
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance,
                                                                                   char const *text) {
    static auto const find =
        reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(dlopen(NKJIT_REAL_LOADER, RTLD_NOW), __func__));
    PFN_vkVoidFunction const function = find(instance, text);
    std::string_view const name = text;
    if (name == "vkGetPhysicalDeviceProperties") return replace<get_properties>(function);
    if (name == "vkGetPhysicalDeviceFeatures2") return replace<get_features>(function);
    if (name == "vkCmdDispatch") return replace<dispatch>(function);
    if (name == "vkAllocateMemory") return replace<allocate>(function);
    if (name == "vkCreateComputePipelines") return replace<create_pipelines>(function);
    if (name == "vkQueueSubmit") return replace<submit>(function);
    return function;
}
