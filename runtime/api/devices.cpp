// The names and features of devices.
#include "runtime/devices/gpu.hpp"
#include "runtime/devices/groups.hpp"
#include "runtime/os/features.hpp"

using namespace nkjit;

namespace {

struct Text {
    char *buffer;
    nk_size_t capacity;

    nk_status_t set(std::string_view text) const {
        NKJIT_TRY(check_not_null("buffer", buffer));
        if (text.size() >= capacity)
            return fail(nk_unexpected_dimensions_k, "capacity is ", capacity, ", but the text and its zero need ",
                        text.size() + 1, " bytes");
        buffer[text.copy(buffer, text.size())] = '\0';
        return nk_success_k;
    }
};

template <typename OfCpu, typename OfGpu>
nk_status_t describe_device(nk_capability_t capabilities, nk_size_t ordinal, Text text, OfCpu of_cpu, OfGpu of_gpu) {
    if (text.buffer && text.capacity != 0) text.buffer[0] = '\0';
    if (!selects_cpu(capabilities))
        return gpu::with_driver(capabilities,
                                [&](gpu::Driver &driver) { gpu::require(text.set(of_gpu(driver.device(ordinal)))); });
    if (!usable_capabilities(capabilities)) return refuse_mask(capabilities);
    if (ordinal != 0) return fail(nk_unexpected_dimensions_k, "ordinal is ", ordinal, ", but must be 0 for the CPU");
    return text.set(of_cpu().data());
}

auto cpu_features() {
    std::array<char, 512> names{};
    nk_capabilities_name(cpu::enabled_capabilities(), names.data(), names.size());
    return names;
}

} // namespace

nk_status_t nk_jit_device_name(nk_capability_t capabilities, nk_size_t ordinal, char *buffer, nk_size_t capacity) {
    return describe_device(capabilities, ordinal, {buffer, capacity}, os::processor_name,
                           [](gpu::DeviceInfo const &device) { return device.name; });
}

nk_status_t nk_jit_device_features(nk_capability_t capabilities, nk_size_t ordinal, char *buffer, nk_size_t capacity) {
    return describe_device(capabilities, ordinal, {buffer, capacity}, cpu_features,
                           [](gpu::DeviceInfo const &device) { return spec::describe(device.features); });
}
