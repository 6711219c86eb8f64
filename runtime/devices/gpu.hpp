// What the runtime needs from a group of GPUs. Each group implements these two classes and nothing else of it is seen.
// Their functions fail by throwing what refuse() throws, and with_driver() turns that into a status.
#pragma once

#include "runtime/devices/grid.hpp"
#include "runtime/devices/groups.hpp"

#include <functional>
#include <memory>
#include <span>

namespace nkjit::gpu {

/// A failure whose sentence is already this thread's last error, so it must be thrown on the caller's thread.
struct Refusal : std::exception {
    nk_status_t status;

    explicit Refusal(nk_status_t reason) : status(reason) {}
};

template <typename... Pieces>
[[noreturn]] void refuse(nk_status_t status, Pieces... pieces) {
    throw Refusal(fail(status, pieces...));
}

inline void require(nk_status_t status) {
    if (status != nk_success_k) throw Refusal(status);
}

/// Runs a driver call that may compile, or start a driver or a context. It needs more stack than a caller may have, and
/// the threads that it starts must not inherit the caller's signals or floating-point mode. `work` must not refuse.
void run_apart(std::function<void()> const &work);

enum class MemoryKind : std::uint8_t { unified, device, pinned };

/// Bytes at a pointer that the caller gave, with the name of the argument that they belong to.
struct Region {
    char const *name;
    std::uint64_t pointer, bytes;
};

struct DeviceInfo {
    std::string name;
    nk_capability_t capabilities;
    spec::GpuDevice features;
    std::uint32_t multiprocessors = 0; // 0 if the driver does not say.
};

/// A kernel counts its tiles in 32 bits.
inline void require_countable(Grid const &grid) {
    if (std::max(grid.x, grid.y) > UINT32_MAX)
        refuse(nk_unexpected_dimensions_k, "the call has ", std::max(grid.x, grid.y),
               " tiles along one side, but may have at most ", std::uint64_t{UINT32_MAX});
}

using Planner = std::function<Plan(spec::Launch const &)>;

/// Work for one device, which runs in the order that it was queued. Thread-safe.
class Stream {
  public:
    virtual ~Stream() = default;

    virtual DeviceInfo const &info() const = 0;

    /// `bytes` is not 0. The memory belongs to the device, so all of its streams may use and free it.
    virtual void *allocate(MemoryKind kind, std::uint64_t bytes) = 0;
    virtual void free(void *pointer) = 0;

    /// Where kernels find `region`, which must lie within one allocation.
    virtual std::uint64_t device_address(Region region) = 0;

    /// The bytes from the start of `region`, which must lie within one allocation, to that allocation's end.
    virtual std::uint64_t bytes_left(Region region) = 0;

    /// Gets the kernel of `key` onto the device, and queues nothing. `takes_over` is as for prepare_on_cpu().
    virtual void prepare(spec::Key const &key, bool takes_over) = 0;

    /// Queues the kernel of `key`, compiling it if need be, over the grid that `planner` lays out for its tiles.
    virtual void launch_planned(spec::Key const &key, std::span<std::byte const> arguments, Planner const &planner) = 0;

    /// Queues a copy of `bytes`, as they are now, to the start of `region`.
    virtual void write(Region region, std::span<std::byte const> bytes) = 0;

    /// The same for many bytes. It may wait for the work queued so far, and then no graph can capture it.
    virtual void upload(Region region, std::span<std::byte const> bytes) { write(region, bytes); }

    /// Waits for the work queued so far, and copies what is then at the start of `region`.
    virtual void read(Region region, std::span<std::byte> bytes) = 0;

    virtual void synchronize() = 0;

    void launch(spec::Key const &key, std::span<std::byte const> arguments, Extent const &extent) {
        launch_planned(key, arguments, [&](spec::Launch const &tiles) { return plan_of(tiles, extent); });
    }

    void write_header(Region region, spec::PackHeader const &header) {
        write(region, std::as_bytes(std::span(&header, 1)));
    }

    spec::PackHeader read_header(Region region) {
        spec::PackHeader header;
        read(region, std::as_writable_bytes(std::span(&header, 1)));
        return header;
    }
};

/// Lives until the process ends. Thread-safe.
class Driver {
  public:
    virtual ~Driver() = default;

    /// By ordinal. Never empty: a group with no device has no driver.
    virtual std::span<DeviceInfo const> devices() const = 0;

    /// Those of a device's capabilities that calls may use. `ordinal` is valid.
    virtual nk_capability_t enabled(std::size_t ordinal) { return devices()[ordinal].capabilities; }

    /// The fastest capability of `mask` that some device can use, among the `preferred` if any, or 0. It never becomes
    /// another, since a pack is sized, made and multiplied by in different calls, the first of which has no stream.
    virtual nk_capability_t pick(nk_capability_t mask, nk_capability_t /*preferred*/) { return mask; }

    virtual nk_stream_t create_stream(std::size_t ordinal) = 0;
    virtual void destroy_stream(nk_stream_t handle) = 0;

    /// The stream behind a caller's handle. Null is the default one. It serves one call, on the calling thread.
    virtual std::shared_ptr<Stream> find_stream(nk_stream_t handle) = 0;

    /// The device that a caller's `ordinal` names.
    DeviceInfo const &device(std::size_t ordinal) const {
        if (ordinal < devices().size()) return devices()[ordinal];
        refuse(nk_missing_gpu_k, "ordinal is ", ordinal, ", but must be less than the count of devices, ",
               devices().size());
    }
};

nk_status_t call_with_driver(nk_capability_t mask, std::function<void(Driver &)> const &use) noexcept;

/// Calls `use` with the driver of the group that `mask` selects, which is loaded on first use.
template <typename Use>
nk_status_t with_driver(nk_capability_t mask, Use const &use) noexcept {
    if constexpr (reaches_gpus)
        return call_with_driver(mask, std::cref(use)); // A copy could allocate, and so throw.
    else
        return fail(nk_missing_gpu_k, "there is no ", gpu_group_of(mask).name, " device in WebAssembly");
}

template <typename Use>
nk_status_t with_stream(nk_capability_t mask, nk_stream_t handle, Use const &use) noexcept {
    return with_driver(mask, [&](Driver &driver) { use(*driver.find_stream(handle)); });
}

/// Calls are then refused, even those that an admitted one makes.
bool process_is_exiting();

/// Has the process wait for the GPUs' work and refuse further calls, before it destroys any static object that exists
/// now. A driver calls this after each step that may have made such objects, which its threads could still be using.
void finish_before_exit(void (*wait_for_work)());

} // namespace nkjit::gpu
