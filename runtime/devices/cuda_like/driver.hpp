// A group's devices, and the gate that says what each may run.
#pragma once

#include "runtime/devices/cuda_like/device.hpp"
#include "runtime/devices/cuda_like/stream.hpp"
#include "runtime/devices/gate.hpp"

namespace nkjit::cuda_like {

class Driver : public gpu::Driver, gpu::Gate::Host {
  public:
    std::span<gpu::DeviceInfo const> devices() const final { return infos_; }
    nk_capability_t enabled(std::size_t ordinal) final { return gate_.enabled(ordinal); }
    nk_capability_t pick(nk_capability_t mask, nk_capability_t preferred) final { return gate_.pick(mask, preferred); }

    void destroy_stream(nk_stream_t handle) final {
        if (is_default(handle)) return;
        std::shared_ptr<gpu::Stream> const stream = find_stream(handle);
        static_cast<Stream &>(*stream).retire();
        api_->check(api_->destroy_stream(handle), "destroy the stream");
    }

    gpu::Driver &require_devices(char const *group) {
        if (infos_.empty()) gpu::refuse(nk_missing_gpu_k, "there is no ", group, " device, since ", absence_.c_str());
        return *this;
    }

  protected:
    /// `open` fills in `api` and starts the driver, or says why it cannot.
    int count_devices(Api const &api, std::function<bool(std::string &error)> const &open) {
        bool is_open = false;
        gpu::run_apart([&] { is_open = open(absence_); });
        if (!is_open) return 0;
        api_ = &api;
        int count = 0;
        api.check(api.count_devices(&count), "count the devices");
        gpu::finish_before_exit([] {}); // The driver needs nothing of ours to finish or drop its work.
        return count;
    }

    void add_device(Device const &device) {
        infos_.push_back(device.info);
        gate_.add_device(device.info, device.runnable);
    }

    gpu::Gate &gate() { return gate_; }

  private:
    Api const *api_ = nullptr;
    std::string absence_ = "the driver has none";
    std::vector<gpu::DeviceInfo> infos_;
    gpu::Gate gate_{*this};
};

} // namespace nkjit::cuda_like
