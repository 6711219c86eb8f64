#include "tools/common/library.hpp"

namespace nkjit::common {

static_assert(spec::gpu_capabilities.size() == 1, "The devices and streams here are Vulkan's");

std::vector<Gpu> list_gpus(spec::Capability const &) { return {}; }

bool machine_has(spec::Capability const &capability) {
    if (capability.is_gpu()) return !list_gpus(capability).empty();
    nk_capability_t mask = 0;
    check(nk_cpu_capabilities_enabled(&mask));
    return (mask & capability.mask()) != 0;
}

std::shared_ptr<void> open_stream(spec::Capability const &capability) {
    if (!capability.is_gpu()) return nullptr;
    nk_stream_t stream = nullptr;
    check(nk_vulkan_stream_init(0, &stream));
    return {stream, nk_vulkan_stream_free};
}

std::shared_ptr<void> allocate_unified(std::uint64_t bytes, nk_capability_t mask) {
    if (bytes == 0) return nullptr;
    void *memory = nullptr;
    check(nk_memory_allocate_unified_best(bytes, &memory, mask, nullptr));
    return {memory, [bytes, mask](void *pointer) { (void)nk_memory_free_unified_best(pointer, bytes, mask, nullptr); }};
}

} // namespace nkjit::common
