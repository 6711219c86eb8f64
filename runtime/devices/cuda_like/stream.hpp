// A caller's stream, for the length of one call. The stream itself is the driver's, and we keep nothing for it.
#pragma once

#include "runtime/devices/cuda_like/context.hpp"
#include "runtime/devices/cuda_like/memory.hpp"
#include "runtime/devices/gate.hpp"

namespace nkjit::cuda_like {

/// A vendor's keeps its context current while it lives, so it stays on the thread that made it.
class Stream : public gpu::Stream {
  public:
    gpu::DeviceInfo const &info() const final { return context_.device.info; }
    void *allocate(gpu::MemoryKind kind, std::uint64_t bytes) final;
    void free(void *pointer) final;
    std::uint64_t device_address(gpu::Region region) final;
    std::uint64_t bytes_left(gpu::Region region) final;
    void prepare(spec::Key const &key, bool takes_over) final;
    void launch_planned(spec::Key const &key, std::span<std::byte const> arguments,
                        gpu::Planner const &planner) override;
    void write(gpu::Region region, std::span<std::byte const> bytes) final;
    void upload(gpu::Region region, std::span<std::byte const> bytes) final;
    void read(gpu::Region region, std::span<std::byte> bytes) final;
    void synchronize() final;

    /// Waits, and leaves to other streams the memory that it still cannot release.
    void retire();

  protected:
    Stream(Context &context, nk_stream_t handle, gpu::Gate &gate)
        : api_(context.device.api), context_(context), gate_(gate), handle_(handle) {}

    nk_stream_t handle() const { return handle_; }

    /// Whether it is being captured, or is the legacy stream and would wait for one that is.
    bool is_captured(nk_stream_t stream) const;

    /// The two halves of launch_planned(). `maps` has the address of each of the kernel's tensor maps.
    Kernel const &kernel_to_queue(spec::Key const &key);
    void queue(Kernel const &kernel, std::span<void const *const> maps, std::span<std::byte const> arguments,
               gpu::Planner const &planner);

  private:
    class Loan;

    /// Whether free_memory() may be given it.
    virtual bool starts_allocation(Address address) const = 0;

    /// The search for the allocation's end may stop at `enough` bytes.
    virtual Reach reach(Address address, std::uint64_t enough) const = 0;

    /// A graph that captures it must hold the bytes themselves.
    virtual void queue_write(Address to, std::span<std::byte const> bytes) = 0;
    virtual Result queue_copy(Address to, Address from, std::size_t bytes) = 0;

    /// Each refuses what would void a capture.
    void require_queueing() const;
    void require_waiting() const;

    void require_capability(spec::Key const &key) const;
    Reach require_reach(gpu::Region region, std::uint64_t enough) const;
    void free_what_was_put_off();

    Api const &api_;
    Context &context_;
    gpu::Gate &gate_;
    nk_stream_t handle_;
};

} // namespace nkjit::cuda_like
