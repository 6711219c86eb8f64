// A stream. Each call is recorded into the next slot of a ring and submitted at once, so it needs no flush to start.
#pragma once

#include "runtime/devices/vulkan/device.hpp"

namespace nkjit::vulkan {

class Stream final : public gpu::Stream {
  public:
    explicit Stream(Device &device);

    /// Waits for its work.
    ~Stream() override;

    gpu::DeviceInfo const &info() const override { return device_.adapter.info; }
    void *allocate(gpu::MemoryKind kind, std::uint64_t bytes) override;
    void free(void *pointer) override { device_.memory.free(pointer); }
    std::uint64_t device_address(gpu::Region region) override { return device_.memory.find(region).address; }
    void launch(spec::Key const &key, std::span<std::byte const> arguments, gpu::Extent const &extent) override;
    void write_header(gpu::Region region, spec::PackHeader const &header) override;
    spec::PackHeader read_header(gpu::Region region) override;
    void synchronize() override;

  private:
    /// A call that finds this many under way waits for the oldest.
    static constexpr std::size_t slot_count = 256;
    static constexpr std::size_t slot_bytes = 256;

    struct Slot {
        VkCommandBuffer commands;
        Place data; // A kernel's arguments, or a header on its way in or out.
        Ticket ticket;
    };

    /// Has `record` fill a slot whose data starts as `data`, and submits it. Needs `mutex_`.
    template <typename Record>
    Slot const &submit(std::span<std::byte const> data, Record const &record);

    Device &device_;
    Owned<VkCommandPool, vkDestroyCommandPool> pool_;
    std::mutex mutex_;
    std::array<Slot, slot_count> slots_{};
    std::size_t next_slot_ = 0;
    std::atomic<Ticket> last_ticket_{0};
};

} // namespace nkjit::vulkan
