// A device's kernels.
#pragma once

#include "runtime/devices/vulkan/api.hpp"
#include "runtime/misses.hpp"

namespace nkjit::vulkan {

struct Pipeline {
    Owned<VkPipeline, vkDestroyPipeline> handle;
    spec::Launch launch;
};

/// Thread-safe.
class Pipelines {
  public:
    Pipelines(VkDevice device, spec::GpuDevice const &features);

    /// Every kernel's: no descriptors, and a spec::GpuDispatch of push constants.
    VkPipelineLayout layout() const { return layout_.get(); }

    Pipeline const &find_or_compile(spec::Key const &key);

    /// As gpu::Stream::prepare().
    void prepare(spec::Key const &key, bool takes_over);

  private:
    std::unique_ptr<Pipeline> create(spec::Key const &key, std::string_view code, spec::Launch const &launch) const;

    VkDevice device_;
    spec::GpuDevice features_;
    Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
    Owned<VkPipelineCache, vkDestroyPipelineCache> driver_cache_;
    KernelTable kernels_;
};

} // namespace nkjit::vulkan
