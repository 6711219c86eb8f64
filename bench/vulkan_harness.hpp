// The least of Vulkan that runs one compute shader. It shares no code with the library, whose baseline it times.
#pragma once

#include <vulkan/vulkan.h>

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace nkjit::bench {

struct VulkanJob {
    std::string device_name;
    std::span<std::uint32_t const> module;
    std::vector<std::uint64_t> buffer_bytes; // A storage buffer for each binding.
    std::vector<std::uint64_t> constants;    // Pushed as 32-bit words.
    std::array<std::uint64_t, 2> workgroups;
};

class VulkanHarness {
  public:
    /// Throws if the job is past the device's limits.
    explicit VulkanHarness(VulkanJob job);

    /// Mapped and coherent, like the library's unified memory.
    std::span<std::byte> buffer(std::size_t binding) const { return mapped_.at(binding); }

    /// Submits the dispatch `repeats` times, each behind a barrier, and waits for the last.
    void run(std::uint64_t repeats) const;

  private:
    /// Destroys objects in the reverse of the order in which they were made.
    struct Owner {
        std::vector<std::shared_ptr<void>> objects;

        Owner() = default;
        Owner(Owner const &) = delete;
        Owner &operator=(Owner const &) = delete;
        ~Owner() {
            while (!objects.empty()) objects.pop_back();
        }
    };

    template <typename Info, typename Handle>
    Handle make(VkResult (*create)(VkDevice, Info const *, VkAllocationCallbacks const *, Handle *),
                void (*destroy)(VkDevice, Handle, VkAllocationCallbacks const *), Info const &info);

    void choose_device();
    void open_device();
    VkBuffer make_buffer(std::uint64_t bytes);
    VkDescriptorSetLayout bind_buffers();
    void make_pipeline(VkDescriptorSetLayout set_layout);

    VulkanJob job_;
    Owner owner_;
    VkPhysicalDevice physical_{};
    VkDevice device_{};
    VkQueue queue_{};
    VkCommandBuffer commands_{};
    VkDescriptorSet set_{};
    VkPipelineLayout layout_{};
    VkPipeline pipeline_{};
    std::vector<std::span<std::byte>> mapped_;
};

} // namespace nkjit::bench
