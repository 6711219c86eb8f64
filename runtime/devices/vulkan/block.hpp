// Memory as the driver hands it out: one allocation, under one buffer, with a range of the host's addresses.
#pragma once

#include "runtime/devices/vulkan/adapter.hpp"
#include "runtime/os/process.hpp"

namespace nkjit::vulkan {

inline constexpr std::uint64_t memory_alignment = nk_default_alignment_k;

/// One byte of a block, as callers, kernels and transfers each name it.
struct Place {
    std::byte *pointer;
    std::uint64_t address;
    VkBuffer buffer;
    std::uint64_t offset;

    Place operator+(std::uint64_t bytes) const { return {pointer + bytes, address + bytes, buffer, offset + bytes}; }
};

/// A device's heaps, and how much of each we hold.
struct Heaps {
    VkDevice device;
    VkPhysicalDeviceMemoryProperties properties{};
    std::array<std::uint64_t, VK_MAX_MEMORY_HEAPS> held{};
};

class Block {
  public:
    /// What a block takes beyond its bytes: a mapping is aligned to only 64.
    static constexpr std::uint64_t slack = memory_alignment;

    /// Null if no heap that suits `kind` has room.
    static std::unique_ptr<Block> create(Heaps &heaps, gpu::MemoryKind kind, std::uint64_t bytes);
    ~Block();

    /// Its pointer is a multiple of `memory_alignment`.
    Place start() const { return start_; }

  private:
    bool allocate(Heaps &heaps, gpu::MemoryKind kind);
    void find_addresses(VkDevice device, gpu::MemoryKind kind, std::uint64_t bytes);

    Owned<VkDeviceMemory, vkFreeMemory> memory_;
    Owned<VkBuffer, vkDestroyBuffer> buffer_;
    os::ReservedAddresses reserved_;
    std::uint64_t *held_ = nullptr, allocated_bytes_ = 0;
    Place start_{};
};

} // namespace nkjit::vulkan
