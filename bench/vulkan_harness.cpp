#include "bench/vulkan_harness.hpp"

#include <algorithm>
#include <stdexcept>

namespace nkjit::bench {
namespace {

void check(VkResult result) {
    if (result != VK_SUCCESS)
        throw std::runtime_error("a Vulkan call for the plain shader failed with VkResult " + std::to_string(result));
}

template <typename Item, typename Parent, typename Result>
std::vector<Item> list(Result (*query)(Parent, std::uint32_t *, Item *), Parent parent) {
    std::uint32_t count = 0;
    query(parent, &count, nullptr);
    std::vector<Item> items(count);
    query(parent, &count, items.data());
    return items;
}

std::uint32_t size_of(auto const &items) { return static_cast<std::uint32_t>(items.size()); }

/// The device's own memory if the host can map it.
std::uint32_t choose_memory(VkPhysicalDevice physical, std::uint32_t allowed) {
    constexpr VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);
    for (VkMemoryPropertyFlags const wanted : {mapped | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, mapped})
        for (std::uint32_t type = 0; type != memory.memoryTypeCount; ++type)
            if ((allowed >> type & 1) && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    throw std::runtime_error("the device has no memory that the host can map");
}

} // namespace

template <typename Info, typename Handle>
Handle VulkanHarness::make(VkResult (*create)(VkDevice, Info const *, VkAllocationCallbacks const *, Handle *),
                           void (*destroy)(VkDevice, Handle, VkAllocationCallbacks const *), Info const &info) {
    Handle handle{};
    check(create(device_, &info, nullptr, &handle));
    owner_.objects.emplace_back(handle, [device = device_, destroy](Handle made) { destroy(device, made, nullptr); });
    return handle;
}

VulkanHarness::VulkanHarness(VulkanJob job) : job_(std::move(job)) {
    choose_device();
    open_device();
    make_pipeline(bind_buffers());
}

void VulkanHarness::choose_device() {
    VkApplicationInfo const application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo const info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance{};
    check(vkCreateInstance(&info, nullptr, &instance));
    owner_.objects.emplace_back(instance, [](VkInstance made) { vkDestroyInstance(made, nullptr); });

    for (VkPhysicalDevice physical : list(vkEnumeratePhysicalDevices, instance)) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(physical, &properties);
        if (job_.device_name != properties.deviceName) continue;
        VkPhysicalDeviceLimits const &limits = properties.limits;
        if (std::ranges::max(job_.buffer_bytes) > limits.maxStorageBufferRange ||
            job_.workgroups[0] > limits.maxComputeWorkGroupCount[0] ||
            job_.workgroups[1] > limits.maxComputeWorkGroupCount[1])
            throw std::runtime_error("the plain shader needs a larger buffer or grid than the device allows");
        physical_ = physical;
        return;
    }
    throw std::runtime_error("the plain shader cannot find the device " + job_.device_name);
}

void VulkanHarness::open_device() {
    auto const families = list(vkGetPhysicalDeviceQueueFamilyProperties, physical_);
    std::uint32_t family = 0;
    while (!(families.at(family).queueFlags & VK_QUEUE_COMPUTE_BIT)) ++family;

    float const priority = 1;
    VkDeviceQueueCreateInfo const queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    VkPhysicalDeviceFeatures present;
    vkGetPhysicalDeviceFeatures(physical_, &present);
    VkPhysicalDeviceFeatures const features{.shaderFloat64 = present.shaderFloat64};
    VkDeviceCreateInfo const info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .pEnabledFeatures = &features};
    check(vkCreateDevice(physical_, &info, nullptr, &device_));
    owner_.objects.emplace_back(device_, [](VkDevice made) { vkDestroyDevice(made, nullptr); });
    vkGetDeviceQueue(device_, family, 0, &queue_);

    VkCommandPool pool = make(vkCreateCommandPool, vkDestroyCommandPool,
                              {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                               .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                               .queueFamilyIndex = family});
    VkCommandBufferAllocateInfo const commands{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device_, &commands, &commands_));
}

VkBuffer VulkanHarness::make_buffer(std::uint64_t bytes) {
    VkBuffer buffer = make(
        vkCreateBuffer, vkDestroyBuffer,
        {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer, &needs);
    VkDeviceMemory memory = make(vkAllocateMemory, vkFreeMemory,
                                 {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .allocationSize = needs.size,
                                  .memoryTypeIndex = choose_memory(physical_, needs.memoryTypeBits)});
    check(vkBindBufferMemory(device_, buffer, memory, 0));
    void *address = nullptr;
    check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, &address));
    mapped_.emplace_back(static_cast<std::byte *>(address), bytes);
    return buffer;
}

VkDescriptorSetLayout VulkanHarness::bind_buffers() {
    constexpr VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    std::vector<VkDescriptorBufferInfo> buffers;
    for (std::uint64_t const bytes : job_.buffer_bytes) {
        bindings.push_back({size_of(bindings), storage, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
        buffers.push_back({make_buffer(bytes), 0, VK_WHOLE_SIZE});
    }
    VkDescriptorSetLayout set_layout = make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                                            {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             .bindingCount = size_of(bindings),
                                             .pBindings = bindings.data()});
    VkDescriptorPoolSize const size{storage, size_of(buffers)};
    VkDescriptorPool pool = make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                                 {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                  .maxSets = 1,
                                  .poolSizeCount = 1,
                                  .pPoolSizes = &size});
    VkDescriptorSetAllocateInfo const set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                          .descriptorPool = pool,
                                          .descriptorSetCount = 1,
                                          .pSetLayouts = &set_layout};
    check(vkAllocateDescriptorSets(device_, &set, &set_));
    VkWriteDescriptorSet const write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set_,
                                     .descriptorCount = size_of(buffers),
                                     .descriptorType = storage,
                                     .pBufferInfo = buffers.data()};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
    return set_layout;
}

void VulkanHarness::make_pipeline(VkDescriptorSetLayout set_layout) {
    VkPushConstantRange const constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * size_of(job_.constants)};
    layout_ = make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                    .setLayoutCount = 1,
                    .pSetLayouts = &set_layout,
                    .pushConstantRangeCount = 1,
                    .pPushConstantRanges = &constants});
    VkShaderModule shader = make(vkCreateShaderModule, vkDestroyShaderModule,
                                 {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                  .codeSize = job_.module.size_bytes(),
                                  .pCode = job_.module.data()});
    VkComputePipelineCreateInfo const info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = shader,
                                                     .pName = "main"},
                                           .layout = layout_};
    check(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_));
    owner_.objects.emplace_back(pipeline_,
                                [device = device_](VkPipeline made) { vkDestroyPipeline(device, made, nullptr); });
}

void VulkanHarness::run(std::uint64_t repeats) const {
    VkCommandBufferBeginInfo const begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &begin));
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
    vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0, nullptr);
    std::vector<std::uint32_t> const words(job_.constants.begin(), job_.constants.end());
    vkCmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * size_of(words), words.data());

    VkMemoryBarrier const written{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    for (std::uint64_t index = 0; index != repeats; ++index) {
        vkCmdDispatch(commands_, job_.workgroups[0], job_.workgroups[1], 1);
        vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                             VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &written, 0,
                             nullptr, 0, nullptr);
    }
    check(vkEndCommandBuffer(commands_));
    VkSubmitInfo const submit{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands_};
    check(vkQueueSubmit(queue_, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue_));
}

} // namespace nkjit::bench
