#include "tools/common/library.hpp"

#include "tools/common/device.hpp"

#include <utility>

namespace nkjit::common {

static_assert(spec::gpu_capabilities.size() == 1, "The devices and streams here are Vulkan's");

std::vector<Gpu> list_gpus(spec::Capability const &capability) {
    nk_size_t count = 0;
    if (nk_vulkan_count_devices(&count) != nk_success_k) return {};
    std::vector<Gpu> gpus;
    for (nk_size_t ordinal = 0; ordinal != count; ++ordinal) {
        std::array<char, 1024> name{}, description{};
        check(nk_jit_device_name(capability.mask(), ordinal, name.data(), name.size()));
        check(nk_jit_device_features(capability.mask(), ordinal, description.data(), description.size()));
        std::string error;
        auto const device = spec::parse_gpu_device(description.data(), error);
        if (!device) throw std::runtime_error(error);
        gpus.push_back({name.data(), *device});
    }
    return gpus;
}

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

CurrentDevice::CurrentDevice(spec::Capability const &capability, std::size_t ordinal) {
    if (capability.is_gpu()) check(nk_vulkan_stream_init(ordinal, &current));
}

CurrentDevice::~CurrentDevice() {
    if (current) (void)nk_vulkan_stream_free(std::exchange(current, nullptr));
}

std::shared_ptr<void> allocate_unified(std::uint64_t bytes, nk_capability_t mask) {
    if (bytes == 0) return nullptr;
    void *memory = nullptr;
    nk_stream_t stream = CurrentDevice::stream();
    check(nk_memory_allocate_unified_best(bytes, &memory, mask, stream));
    return {memory, [=](void *pointer) { (void)nk_memory_free_unified_best(pointer, bytes, mask, stream); }};
}

} // namespace nkjit::common
