#include "runtime/devices/cuda/driver.hpp"

#include "runtime/devices/cuda/stream.hpp"
#include "runtime/devices/cuda/trial.hpp"
#include "runtime/devices/cuda_like/driver.hpp"

#include <deque>
#include <map>

namespace nkjit::cuda {
namespace {

using cuda_like::is_default;

class Driver final : public cuda_like::Driver {
  public:
    Driver() {
        int const count = count_devices(api_, [&](std::string &error) { return api_.open(error); });
        for (int ordinal = 0; ordinal != count; ++ordinal) add_device(devices_.emplace_back(api_, ordinal));
    }

    nk_stream_t create_stream(std::size_t ordinal) override {
        Scope const scope(api_, devices_[ordinal].primary_context());
        nk_stream_t handle = nullptr;
        api_.check(api_.create_stream(&handle, 0), "create a stream");
        return handle;
    }

    std::shared_ptr<gpu::Stream> find_stream(nk_stream_t handle) override {
        auto *const of_trial = static_cast<Context *>(cuda_like::trial_context());
        return std::make_shared<Stream>(of_trial ? *of_trial : context_of(handle), handle, gate());
    }

  private:
    std::unique_ptr<gpu::Trial> open_trial(std::size_t ordinal) override { return cuda::open_trial(devices_[ordinal]); }

    std::size_t current_ordinal() override {
        int handle = 0;
        return api_.current_device(&handle) == Result::success ? device_with(handle).ordinal : 0;
    }

    Device &device_with(int handle) { return *std::ranges::find(devices_, handle, &Device::handle); }

    /// A default stream is that of the thread's context, as it is to every other user of CUDA.
    Context &context_of(nk_stream_t stream) {
        ContextHandle handle = nullptr;
        api_.check(is_default(stream) ? api_.current_context(&handle) : api_.stream_context(stream, &handle),
                   "find the stream's context");
        if (!handle)
            handle = devices_.front().primary_context();
        else if (is_default(stream)) // A reset leaves the primary context current, for its next user to start again.
            for (Device &device : devices_)
                if (device.has_lent(handle)) handle = device.primary_context();

        // A context that is reset, or destroyed and made again, may keep its handle, but not its number.
        std::uint64_t id = 0;
        api_.check(api_.context_id(handle, &id), "find the stream's context");
        std::scoped_lock const lock(mutex_);
        if (auto const found = contexts_.find(id); found != contexts_.end()) return found->second;

        Scope const scope(api_, handle);
        int device = 0;
        api_.check(api_.current_device(&device), "find the stream's device");
        return contexts_.try_emplace(id, device_with(device), handle).first->second;
    }

    Api api_;
    std::deque<Device> devices_;
    std::mutex mutex_; // For what follows.
    std::map<std::uint64_t, Context> contexts_;
};

} // namespace

gpu::Driver &driver() {
    static auto &only = *new Driver; // Never destroyed, since NVIDIA's may be gone by the time that it could be.
    return only.require_devices("cuda");
}

} // namespace nkjit::cuda
