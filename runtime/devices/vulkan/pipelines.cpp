#include "runtime/devices/vulkan/pipelines.hpp"

#include "runtime/devices/gpu_kernels.hpp"
#include "runtime/devices/vulkan/driver.hpp"

#include <cstring>

namespace nkjit::vulkan {

Pipelines::Pipelines(VkDevice device, spec::GpuDevice const &features) : device_(device), features_(features) {
    VkPushConstantRange const constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(spec::GpuDispatch)};
    VkPipelineLayoutCreateInfo const layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &constants};
    layout_ = {device, vkCreatePipelineLayout, layout, "create a pipeline layout"};
    VkPipelineCacheCreateInfo const cache{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    driver_cache_ = {device, vkCreatePipelineCache, cache, "create a pipeline cache"};
}

Pipeline const &Pipelines::find_or_compile(spec::Key const &key) {
    auto const load = [&](spec::Key const &loaded, Code const &code) -> void const * {
        if (code.launches.size() != 1 || code.launches[0].tile_columns == 0 || code.bytes.size() % 4 != 0)
            gpu::refuse(nk_missing_kernel_k, "the compiler gave no SPIR-V module with one launch, which is a bug");
        return create(loaded, code.bytes, code.launches[0]).release();
    };
    return gpu::find_or_load<Pipeline>(kernels_, key, features_, load);
}

void Pipelines::prepare(spec::Key const &key, bool takes_over) {
    find_or_compile(key);
    if (takes_over) let_take_over(kernels_, key);
}

std::unique_ptr<Pipeline> Pipelines::create(spec::Key const &key, std::string_view code,
                                            spec::Launch const &launch) const {
    std::vector<std::uint32_t> words(code.size() / 4);
    std::memcpy(words.data(), code.data(), code.size());
    VkShaderModuleCreateInfo const source{
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size(), .pCode = words.data()};

    std::string const entry = spec::symbol_name(key);
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo const subgroup{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = launch.subgroup};
    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .pName = entry.c_str()},
                                     .layout = layout()};
    if (launch.subgroup != 0) {
        info.stage.pNext = &subgroup;
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }

    VkPipeline pipeline{};
    VkResult result = VK_SUCCESS;
    gpu::run_apart([&] {
        result = vkCreateShaderModule(device_, &source, nullptr, &info.stage.module);
        if (result != VK_SUCCESS) return;
        result = vkCreateComputePipelines(device_, driver_cache_.get(), 1, &info, nullptr, &pipeline);
        vkDestroyShaderModule(device_, info.stage.module, nullptr);
    });
    finish_before_exit();

    if (result == VK_ERROR_UNKNOWN || result == VK_ERROR_INITIALIZATION_FAILED) {
        std::string const name = spec::describe(key);
        gpu::refuse(nk_device_code_mismatch_k, "the Vulkan driver cannot compile ", name.c_str(),
                    "; NUMKONG_JIT_VULKAN_DEVICE can turn off the feature that it stumbles on");
    }
    check(result, "create a pipeline");
    return std::make_unique<Pipeline>(Pipeline{{device_, pipeline}, launch});
}

} // namespace nkjit::vulkan
