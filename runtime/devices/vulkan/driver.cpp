#include "runtime/devices/vulkan/driver.hpp"

#include "runtime/devices/vulkan/stream.hpp"
#include "runtime/settings.hpp"

namespace nkjit::vulkan {
namespace {

/// So that device 0 is the likeliest to be fast.
std::ptrdiff_t rank_of(Adapter const &adapter) {
    constexpr std::array order{VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                               VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU};
    return std::ranges::find(order, adapter.type) - order.begin();
}

/// If there are none, `absence` says why.
std::vector<Adapter> find_adapters(std::string &absence) {
    std::optional<spec::GpuDevice> allowed;
    if (std::string_view const text = settings::vulkan_device(); !text.empty()) {
        allowed = spec::parse_gpu_device(text, absence);
        if (!allowed) {
            absence = "NUMKONG_JIT_VULKAN_DEVICE is malformed: " + absence;
            return {};
        }
    }
    VkInstance instance = create_instance(absence);
    if (!instance) return {};

    absence = "no installed Vulkan driver has one";
    std::vector<Adapter> adapters;
    for (VkPhysicalDevice handle : list_of(VkPhysicalDevice{}, vkEnumeratePhysicalDevices, instance)) {
        std::optional<Adapter> adapter = examine(instance, handle, absence);
        if (!adapter) continue;
        if (allowed) adapter->info.features = intersect(adapter->info.features, *allowed);
        adapters.insert(std::ranges::upper_bound(adapters, rank_of(*adapter), {}, rank_of), *adapter);
    }
    return adapters;
}

class Driver final : public gpu::Driver {
  public:
    Driver() {
        gpu::run_apart([&] { adapters_ = find_adapters(absence_); });
        for (Adapter const &adapter : adapters_) infos_.push_back(adapter.info);
        devices_.resize(adapters_.size());
        finish_before_exit();
    }

    std::string_view absence() const { return absence_; }
    std::span<gpu::DeviceInfo const> devices() const override { return infos_; }

    nk_stream_t create_stream(std::size_t ordinal) override {
        std::scoped_lock const lock(mutex_);
        auto const stream = std::make_shared<Stream>(open(ordinal));
        streams_.emplace(stream.get(), stream);
        return stream.get();
    }

    void destroy_stream(nk_stream_t handle) override {
        if (!handle) return;
        auto const stream = find_stream(handle); // It ends after the lock is released, since it waits for its work.
        std::scoped_lock const lock(mutex_);
        streams_.erase(handle);
    }

    std::shared_ptr<gpu::Stream> find_stream(nk_stream_t handle) override {
        std::scoped_lock const lock(mutex_);
        if (auto const found = streams_.find(handle); found != streams_.end()) return found->second;
        if (!handle) return streams_.emplace(nullptr, std::make_shared<Stream>(open(0))).first->second;
        gpu::refuse(nk_missing_gpu_k, "stream is ", in_hex(address_of(handle)),
                    ", but must be null or one that nk_vulkan_stream_init made and that has not been freed");
    }

    void wait_for_work() {
        std::scoped_lock const lock(mutex_);
        for (auto const &opened : devices_)
            if (opened) opened->queue.try_wait(opened->queue.last_submitted());
    }

  private:
    /// Needs `mutex_`.
    Device &open(std::size_t ordinal) {
        if (!devices_[ordinal]) {
            devices_[ordinal] = std::make_unique<Device>(adapters_[ordinal]);
            finish_before_exit();
        }
        return *devices_[ordinal];
    }

    std::string absence_;
    std::vector<Adapter> adapters_;
    std::vector<gpu::DeviceInfo> infos_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Device>> devices_; // Each is opened for its first stream.
    std::map<nk_stream_t, std::shared_ptr<Stream>> streams_;
};

/// Never destroyed: the system frees what a process holds, and the drivers may be gone by the time that we could.
Driver &the_driver() {
    static auto *const only = new Driver;
    return *only;
}

} // namespace

gpu::Driver &driver() {
    Driver &found = the_driver();
    if (found.devices().empty()) gpu::refuse(nk_missing_gpu_k, "there is no vulkan device, since ", found.absence());
    return found;
}

void finish_before_exit() {
    gpu::finish_before_exit([] { the_driver().wait_for_work(); });
}

} // namespace nkjit::vulkan
