#include "runtime/devices/vulkan/block.hpp"

namespace nkjit::vulkan {
namespace {

constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// By MemoryKind, the best first. Vulkan lists a plainer type before one with more flags, so the first match is taken.
constexpr std::array<std::array<VkMemoryPropertyFlags, 4>, 3> wishes{{
    {mapped | local | cached, mapped | local, mapped | cached, mapped},
    {local, local, local, local},
    {mapped | cached, mapped, mapped, mapped},
}};

/// The memory types for `kind`, in the order to try them. Types with other flags need features that we leave off.
std::vector<std::uint32_t> types_for(gpu::MemoryKind kind, VkPhysicalDeviceMemoryProperties const &properties) {
    std::vector<std::uint32_t> types;
    for (VkMemoryPropertyFlags const wish : wishes[static_cast<std::size_t>(kind)])
        for (std::uint32_t type = 0; type != properties.memoryTypeCount; ++type) {
            VkMemoryPropertyFlags const flags = properties.memoryTypes[type].propertyFlags;
            if ((flags & wish) == wish && !(flags & ~(local | mapped | cached)) && !std::ranges::count(types, type))
                types.push_back(type);
        }
    return types;
}

} // namespace

std::unique_ptr<Block> Block::create(Heaps &heaps, gpu::MemoryKind kind, std::uint64_t bytes) {
    VkBufferCreateInfo const info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = bytes + slack,
                                  .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                           VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    auto block = std::make_unique<Block>();
    block->buffer_ = {heaps.device, vkCreateBuffer, info, "create a buffer"};
    if (!block->allocate(heaps, kind)) return nullptr;
    check(vkBindBufferMemory(heaps.device, block->buffer_.get(), block->memory_.get(), 0), "bind memory");
    block->find_addresses(heaps.device, kind, bytes);
    return block;
}

Block::~Block() {
    if (held_) *held_ -= allocated_bytes_;
}

bool Block::allocate(Heaps &heaps, gpu::MemoryKind kind) {
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(heaps.device, buffer_.get(), &needs);
    VkMemoryAllocateFlagsInfo const flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    for (std::uint32_t const type : types_for(kind, heaps.properties)) {
        // Some drivers grant more than a heap holds, and fail only when the memory is used.
        std::uint32_t const heap = heaps.properties.memoryTypes[type].heapIndex;
        if (!(needs.memoryTypeBits >> type & 1)) continue;
        if (needs.size > heaps.properties.memoryHeaps[heap].size - heaps.held[heap]) continue;

        VkMemoryAllocateInfo const info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
        VkDeviceMemory memory{};
        VkResult const result = vkAllocateMemory(heaps.device, &info, nullptr, &memory);
        if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) continue;
        check(result, "allocate memory");
        memory_ = {heaps.device, memory};
        held_ = &heaps.held[heap];
        *held_ += allocated_bytes_ = needs.size;
        return true;
    }
    return false;
}

void Block::find_addresses(VkDevice device, gpu::MemoryKind kind, std::uint64_t bytes) {
    // A device's address could equal some pointer of the host's, so callers are given reserved addresses instead.
    void *pointer = nullptr;
    if (kind == gpu::MemoryKind::device) {
        reserved_ = os::reserve_addresses(bytes);
        pointer = reserved_.get();
    } else {
        check(vkMapMemory(device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &pointer), "map memory");
    }
    VkBufferDeviceAddressInfo const info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = buffer_.get()};
    Place const first{static_cast<std::byte *>(pointer), vkGetBufferDeviceAddress(device, &info), buffer_.get(), 0};
    start_ = first + -address_of(pointer) % memory_alignment;
}

} // namespace nkjit::vulkan
