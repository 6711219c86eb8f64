#include "runtime/devices/cuda_like/stream.hpp"

namespace nkjit::cuda_like {
namespace {

/// The address of each of a kernel's parameters. The driver reads as many as the kernel has, and copies their values.
class Parameters {
  public:
    void add(void const *parameter) { addresses_.at(count_++) = const_cast<void *>(parameter); }
    void **data() { return addresses_.data(); }

  private:
    std::array<void *, spec::cuda_dispatch_parameters + spec::Launch{}.tensor_maps.size() + spec::most_argument_words>
        addresses_{};
    std::size_t count_ = 0;
};

/// The workgroups to launch. Resident ones share out the tiles among themselves.
gpu::Grid workgroups_of(gpu::Grid const &tiles, spec::Launch const &launch, gpu::DeviceInfo const &device) {
    if (launch.resident == 0) return tiles;
    return {std::min(tiles.x * tiles.y, std::uint64_t{launch.resident} * device.multiprocessors), 1, tiles.spans};
}

} // namespace

/// Memory for one call, which is taken and returned in the stream's order. A graph that captures the call owns its own.
class Stream::Loan {
  public:
    Loan(Stream &stream, std::uint64_t bytes) : stream_(stream), pool_(bytes ? stream.context_.pool() : nullptr) {
        if (bytes == 0) return;
        Api const &api = stream.api_;
        if (!pool_) stream.require_waiting();
        Result result = Result::out_of_memory;
        if (bytes <= PTRDIFF_MAX)
            result =
                pool_ ? api.queue_allocation(&address, bytes, pool_, stream.handle_) : api.allocate(&address, bytes);
        if (result == Result::out_of_memory)
            gpu::refuse(nk_bad_alloc_k, "the call borrows ", bytes, " bytes, more than the device has left");
        api.check(result, "lend a call memory");
    }

    ~Loan() {
        Api const &api = stream_.api_;
        if (address && pool_) api.queue_free(address, stream_.handle_);
        if (address && !pool_ && api.synchronize(stream_.handle_) == Result::success) api.free(address);
    }

    Loan(Loan const &) = delete;

    Address address = 0;

  private:
    Stream &stream_;
    PoolHandle pool_;
};

bool Stream::is_captured(nk_stream_t stream) const {
    int state = 0;
    Result const result = api_.is_capturing(stream, &state);
    if (result == Result::stream_capture_implicit) return true;
    api_.check(result, "examine the stream");
    return state != 0;
}

void Stream::require_queueing() const {
    if (address_of(handle_) <= legacy_stream && is_captured(handle_))
        gpu::refuse(nk_device_code_mismatch_k,
                    "stream is the default one, and using it would void the capture of another that it waits for");
}

void Stream::require_waiting() const {
    if (is_captured(handle_))
        gpu::refuse(nk_device_code_mismatch_k, "the call must wait for stream ", in_hex(address_of(handle_)),
                    ", which would void the capture of a graph");
}

void Stream::require_capability(spec::Key const &key) const {
    if (!context_.is_for_gate()) gate_.require(context_.device.ordinal, *spec::capability_with_bit(key.capability));
}

void *Stream::allocate(gpu::MemoryKind kind, std::uint64_t bytes) {
    return reinterpret_cast<void *>(allocate_memory(context_.device, kind, bytes));
}

void Stream::free(void *pointer) {
    if (!starts_allocation(address_of(pointer)) || !context_.free_later(handle_, address_of(pointer)))
        gpu::refuse(nk_device_memory_mismatch_k, "pointer is ", in_hex(address_of(pointer)),
                    ", but must be the start of memory that the stream's device allocated and has not freed");
    free_what_was_put_off();
}

/// The driver does not promise to wait before it frees, and waiting for the whole context would void any capture in it.
/// The legacy stream waits for every stream but the non-blocking ones, and can say whether one of them is captured.
void Stream::free_what_was_put_off() {
    if (is_captured(handle_) || is_captured(nullptr)) return;
    std::vector<Address> const freed = context_.take_freed(handle_);
    if (freed.empty()) return;
    for (nk_stream_t stream : {handle_, nk_stream_t{}}) api_.check(api_.synchronize(stream), "finish queued work");
    for (Address const address : freed) free_memory(api_, address);
}

Reach Stream::require_reach(gpu::Region region, std::uint64_t enough) const {
    Reach const found = reach(region.pointer, enough);
    if (!found.address)
        gpu::refuse(nk_device_memory_mismatch_k, region.name, " is at ", in_hex(region.pointer),
                    ", but must lie in memory of the stream's device, or in managed or pinned memory");
    if (found.bytes < region.bytes)
        gpu::refuse(nk_device_memory_mismatch_k, region.name, " needs ", region.bytes, " bytes at ",
                    in_hex(region.pointer), ", but its allocation ends after ", found.bytes);
    return found;
}

std::uint64_t Stream::device_address(gpu::Region region) { return require_reach(region, region.bytes).address; }

std::uint64_t Stream::bytes_left(gpu::Region region) { return require_reach(region, UINT64_MAX).bytes; }

void Stream::prepare(spec::Key const &key, bool takes_over) {
    require_capability(key);
    context_.prepare(key, takes_over);
}

Kernel const &Stream::kernel_to_queue(spec::Key const &key) {
    require_capability(key);
    require_queueing();
    return context_.find_or_compile(key);
}

void Stream::launch_planned(spec::Key const &key, std::span<std::byte const> arguments, gpu::Planner const &planner) {
    queue(kernel_to_queue(key), {}, arguments, planner);
}

void Stream::queue(Kernel const &kernel, std::span<void const *const> maps, std::span<std::byte const> arguments,
                   gpu::Planner const &planner) {
    Device const &device = context_.device;
    spec::Launch const &launch = kernel.launch;
    gpu::Plan const plan = planner(launch);
    gpu::require_countable(plan.grid);
    gpu::Grid const grid = workgroups_of(plan.grid, launch, info());
    std::uint64_t const most_x =
        std::min<std::uint64_t>(device.most_grid_x, device.most_invocations_x / launch.invocations);
    auto const slices = gpu::slices_of(grid, most_x, device.most_grid_y);

    spec::GpuDispatch dispatch{};
    Parameters parameters;
    for (std::uint32_t const *word : {&dispatch.first_x, &dispatch.first_y, &dispatch.span}) parameters.add(word);
    parameters.add(&dispatch.carry);
    for (void const *const map : maps) parameters.add(map);
    for (std::size_t at = 0; at < arguments.size(); at += sizeof(std::uint64_t)) parameters.add(&arguments[at]);

    Loan const carry(*this, plan.carry_bytes);
    dispatch.carry = carry.address;
    for (; dispatch.span != grid.spans; ++dispatch.span) {
        for (gpu::Slice const &slice : slices) {
            dispatch.first_x = slice.first_x;
            dispatch.first_y = slice.first_y;
            api_.check(api_.launch(kernel.function, slice.count_x, slice.count_y, 1, launch.invocations, 1, 1,
                                   kernel.dynamic_bytes, handle_, parameters.data(), nullptr),
                       "launch a kernel");
        }
    }
}

void Stream::write(gpu::Region region, std::span<std::byte const> bytes) {
    if (bytes.empty()) return;
    region.bytes = std::max<std::uint64_t>(region.bytes, bytes.size());
    Address const to = device_address(region);
    require_queueing();
    queue_write(to, bytes);
}

void Stream::upload(gpu::Region region, std::span<std::byte const> bytes) {
    require_waiting();
    api_.check(queue_copy(device_address(region), address_of(bytes.data()), bytes.size()), "write the device's memory");
    synchronize();
}

void Stream::read(gpu::Region region, std::span<std::byte> bytes) {
    if (bytes.empty()) return;
    require_waiting();
    region.bytes = std::max<std::uint64_t>(region.bytes, bytes.size());
    Address const from = device_address(region);
    api_.check(queue_copy(address_of(bytes.data()), from, bytes.size()), "read the device's memory");
    synchronize();
}

void Stream::synchronize() {
    require_waiting();
    api_.check(api_.synchronize(handle_), "finish queued work");
    free_what_was_put_off();
}

void Stream::retire() {
    synchronize();
    context_.note_finished(handle_);
}

} // namespace nkjit::cuda_like
