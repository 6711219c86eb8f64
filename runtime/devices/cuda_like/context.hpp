// What we keep for each place that a caller's streams belong to: a context of CUDA's, or a device of HIP's.
#pragma once

#include "runtime/devices/cuda_like/device.hpp"
#include "runtime/misses.hpp"

#include <list>
#include <mutex>
#include <optional>

namespace nkjit::cuda_like {

struct Kernel {
    FunctionHandle function;
    spec::Launch launch;
    std::uint32_t dynamic_bytes; // The workgroup memory that its code does not declare, and so a launch asks for.
};

/// Thread-safe. Its functions need it to be current.
class Context {
  public:
    Context(Device const &owner, bool is_for_gate) : device(owner) { kernels_.is_for_gate = is_for_gate; }

    /// Only the gate's ever ends.
    virtual ~Context() { kernels_.clear(); }
    Context(Context const &) = delete;

    bool is_for_gate() const { return kernels_.is_for_gate; }

    Kernel const &find_or_compile(spec::Key const &key);

    /// As gpu::Stream::prepare().
    void prepare(spec::Key const &key, bool takes_over);

    /// Where calls borrow memory in the order of their streams. Null if the device has no pools.
    PoolHandle pool();
    void destroy_pool();

    /// Keeps memory that was freed on a stream that may not be waited for yet. False if it has that already.
    bool free_later(nk_stream_t stream, Address address);
    /// From now on any stream may take what was freed on this one.
    void note_finished(nk_stream_t stream);
    std::vector<Address> take_freed(nk_stream_t stream);

    Device const &device;

  private:
    /// These three serve misses. The first gives a KernelId's device, and the last is called under their lock.
    virtual spec::GpuDevice device_for(spec::Key const &) const { return {}; }
    virtual SourceCompiler &source_compiler() = 0;
    virtual Kernel load(std::string_view code, std::string const &entry, spec::Launch const &launch) = 0;

    /// Whether a reset of the device has ended its pools since the last time that this was asked. Under `mutex_`.
    virtual bool was_reset() { return false; }

    KernelTable kernels_;
    std::list<Kernel> loaded_; // Grows under the lock of a miss.
    std::mutex mutex_;         // For what follows.
    PoolHandle pool_ = nullptr;
    struct Freed {
        Address address;
        std::optional<nk_stream_t> user; // The stream whose work may still touch it.
    };
    std::vector<Freed> freed_;
};

} // namespace nkjit::cuda_like
