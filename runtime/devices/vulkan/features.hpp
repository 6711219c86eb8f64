// Vulkan's feature structures. One chain of them serves both to ask what a device has and to turn on what we use.
#pragma once

#include "runtime/devices/vulkan/newer_api.hpp"

namespace nkjit::vulkan {

/// The optional parts of Vulkan whose structures may join a chain.
struct Extensions {
    bool dot_product = false, subgroup_control = false, matrices = false, bfloat16 = false;
};

/// Puts `structure` into the chain that starts at `head`.
template <typename Head, typename Structure>
void chain(Head &head, Structure &structure) {
    structure.pNext = std::exchange(head.pNext, &structure);
}

/// All off at first. It points into itself, so it cannot be copied.
struct Features {
    VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceVulkan12Features core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_control{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};

    explicit Features(Extensions extensions) {
        chain(head, core);
        if (extensions.dot_product) chain(head, dot_product);
        if (extensions.subgroup_control) chain(head, subgroup_control);
        if (extensions.matrices) chain(head, matrices);
        if (extensions.bfloat16) chain(head, bfloat16);
    }
    Features(Features const &) = delete;
};

} // namespace nkjit::vulkan
