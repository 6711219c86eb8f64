#include "runtime/devices/cuda/device.hpp"

#include "ir/spec/nvidia.hpp"

namespace nkjit::cuda {
namespace {

/// The first release of CUDA that reads a version of PTX. CUDA 12.6 brought none, so later ones are a step behind.
constexpr unsigned release_of(unsigned ptx) {
    unsigned const major = ptx / 10 + 4, minor = ptx % 10;
    return major * 1000 + (minor + (major == 12 && minor >= 6)) * 10;
}

} // namespace

Device::Device(Api const &driver, std::size_t place) : cuda_like::Device{driver, place}, cuda(driver) {
    cuda.check(cuda.get_device(&handle, static_cast<int>(ordinal)), "find a device");
    std::array<char, 256> name{};
    cuda.check(cuda.device_name(name.data(), name.size() - 1, handle), "describe a device");
    info.name = name.data();
    info.multiprocessors = attribute(DeviceAttribute::multiprocessors);
    most_grid_x = attribute(DeviceAttribute::most_grid_x);
    most_grid_y = attribute(DeviceAttribute::most_grid_y);
    has_pools = attribute(DeviceAttribute::has_pools);
    shares_managed_memory = attribute(DeviceAttribute::concurrent_managed_access);

    generation = attribute(DeviceAttribute::major) * 10 + attribute(DeviceAttribute::minor);
    std::uint32_t const workgroup_bytes = attribute(DeviceAttribute::most_workgroup_bytes);
    for (spec::NvidiaChip const &chip : spec::nvidia_chips) {
        if (!chip.runs_on(generation) || chip.workgroup_bytes > workgroup_bytes) continue;
        nk_capability_t const bit = spec::capability_named(chip.capability)->mask();
        info.capabilities |= bit;
        info.features = chip.device();
        if (release_of(chip.ptx) <= static_cast<unsigned>(cuda.version))
            runnable |= bit;
        else
            log_line({chip.capability, " is off on ", info.name.c_str(), ": it needs a driver for CUDA ",
                      release_of(chip.ptx) / 1000, ".", release_of(chip.ptx) % 1000 / 10});
    }
}

std::uint32_t Device::attribute(DeviceAttribute which) const {
    int value = 0;
    cuda.check(cuda.device_attribute(&value, which, handle), "describe a device");
    return value;
}

ContextHandle Device::primary_context() {
    ContextHandle context = primary_.load();
    unsigned flags = 0;
    int is_active = 0;
    if (context) cuda.primary_context_state(handle, &flags, &is_active);
    if (is_active) return context;

    // It is never released: the caller's memory and streams may outlive any moment that we could choose.
    Result result{};
    gpu::run_apart([&] {
        cuda_like::RelaxedCapture const relaxed(api);
        result = cuda.retain_primary_context(&context, handle);
    });
    cuda.check(result, "start a context");
    return primary_ = context;
}

} // namespace nkjit::cuda
