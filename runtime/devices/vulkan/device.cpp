#include "runtime/devices/vulkan/device.hpp"

#include "runtime/devices/vulkan/features.hpp"

namespace nkjit::vulkan {
namespace {

bool multiplies(spec::GpuDevice const &device, spec::Dtype const &dtype) {
    auto const units = std::span(device.matrices).first(device.matrix_count);
    return std::ranges::count(units, dtype.code, &spec::MatrixUnit::operand) != 0;
}

void turn_on(Features &features, spec::GpuDevice const &device) {
    features.head.features.shaderInt64 = VK_TRUE;
    features.head.features.shaderFloat64 = device.has(spec::gpu_feature::f64);
    features.core.bufferDeviceAddress = VK_TRUE;
    features.core.storageBuffer8BitAccess = VK_TRUE;
    features.core.timelineSemaphore = VK_TRUE;
    features.core.shaderFloat16 = device.has(spec::gpu_feature::f16) || multiplies(device, spec::f16);
    features.core.shaderInt8 = multiplies(device, spec::i8) || multiplies(device, spec::u8);
    features.core.vulkanMemoryModel = device.matrix_count != 0;
    features.core.vulkanMemoryModelDeviceScope = features.core.vulkanMemoryModel; // For atomic operations.

    // These count only where their structure is in the chain.
    features.dot_product.shaderIntegerDotProduct = VK_TRUE;
    features.subgroup_control.subgroupSizeControl = VK_TRUE;
    features.subgroup_control.computeFullSubgroups = VK_TRUE;
    features.matrices.cooperativeMatrix = VK_TRUE;
    features.bfloat16.shaderBFloat16Type = VK_TRUE;
    features.bfloat16.shaderBFloat16CooperativeMatrix = VK_TRUE;
}

std::vector<char const *> names_of(Extensions extensions, bool has_version_1_3) {
    std::vector<char const *> names;
    if (extensions.dot_product && !has_version_1_3) names.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
    if (extensions.subgroup_control && !has_version_1_3) names.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    if (extensions.matrices) names.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    if (extensions.bfloat16) names.push_back(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
    return names;
}

VkDevice create_device(Adapter const &adapter) {
    spec::GpuDevice const &described = adapter.info.features;
    Extensions const extensions{.dot_product = described.has(spec::gpu_feature::dot4),
                                .subgroup_control = described.subgroup != 0,
                                .matrices = described.matrix_count != 0,
                                .bfloat16 = multiplies(described, spec::bf16)};
    Features features(extensions);
    turn_on(features, described);
    std::vector<char const *> names = names_of(extensions, adapter.has_version_1_3);
    // Whoever opens such a device must own to knowing that it lacks some of Vulkan. We use none of that.
    if (char const *const subset = "VK_KHR_portability_subset"; has_extension(adapter.handle, subset))
        names.push_back(subset);

    float const priority = 1;
    VkDeviceQueueCreateInfo const queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                        .queueFamilyIndex = adapter.queue_family,
                                        .queueCount = 1,
                                        .pQueuePriorities = &priority};
    VkDeviceCreateInfo const info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features.head,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(names.size()),
                                  .ppEnabledExtensionNames = names.data()};
    VkDevice device = nullptr;
    VkResult result = VK_SUCCESS;
    gpu::run_apart([&] { result = vkCreateDevice(adapter.handle, &info, nullptr, &device); });
    check(result, "open the device");
    return device;
}

} // namespace

Device::Device(Adapter const &described)
    : adapter(described), handle(create_device(described)), queue(handle.get(), described.queue_family),
      memory(handle.get(), described, queue), pipelines(handle.get(), described.info.features) {}

} // namespace nkjit::vulkan
