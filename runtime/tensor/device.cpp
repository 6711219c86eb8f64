#include "runtime/tensor/device.hpp"

#include "runtime/cpu_kernels.hpp"
#include "runtime/os/features.hpp"
#include "runtime/os/process.hpp"
#include "runtime/plan.hpp"

#include <cstdlib>

namespace nkjit::tensor {

Memory::Memory(std::shared_ptr<Device> device, std::uint64_t bytes) : device_(std::move(device)) {
    if (bytes == 0) return;
    std::uint64_t const class_bytes = Pool::size_class(bytes);
    block_ = device_->pool.take(class_bytes);
    if (block_.empty()) {
        block_.push_back({nullptr, class_bytes});
        block_.front().pointer = device_->allocate(class_bytes);
    }
    pointer_ = block_.front().pointer;
}

Memory::~Memory() {
    if (!block_.empty()) device_->free(device_->pool.give_back(std::move(block_)));
}

Device::Device(nk_capability_t capabilities, nk_stream_t stream) : mask_(capabilities), stream_(stream) {
    if (selects_cpu(mask_)) {
        if (!usable_capabilities(mask_)) gpu::require(refuse_mask(mask_));
        name_ = os::processor_name().data();
        return;
    }
    on_gpu([&](gpu::Stream const &on) {
        name_ = on.info().name;
        has_f64_ = on.info().features.has(spec::gpu_feature::f64);
    });
}

void Device::require_dtype(spec::Dtype const &dtype) const {
    if (dtype == spec::f64 && !has_f64_)
        gpu::refuse(nk_missing_kernel_k, "the call needs f64, but ", name_.c_str(), " has none");
}

spec::Capability const &Device::capability() const {
    Choice const *choice = nullptr;
    gpu::require(tensor_plan.choose(mask_, choice));
    return *choice->capability;
}

void *Device::try_to_allocate(std::uint64_t bytes) const {
    void *pointer = nullptr;
    if (!selects_cpu(mask_)) {
        on_gpu([&](gpu::Stream &on) { pointer = on.allocate(gpu::MemoryKind::device, bytes); });
        return pointer;
    }
    pointer = std::aligned_alloc(nk_default_alignment_k, bytes);
    if (!pointer) gpu::refuse(nk_bad_alloc_k, "the call needs ", bytes, " bytes, more than the system will allocate");
    os::prefer_huge_pages(pointer, bytes);
    return pointer;
}

void *Device::allocate(std::uint64_t bytes) {
    try {
        return try_to_allocate(bytes);
    } catch (gpu::Refusal const &refusal) {
        if (refusal.status != nk_bad_alloc_k) throw;
    }
    free(pool.clear());
    return try_to_allocate(bytes);
}

// A GPU refuses only in a forked child or at exit, where there is nothing left to free.
void Device::free(Pool::Blocks const &blocks) const noexcept {
    for (Pool::Block const &block : blocks)
        if (selects_cpu(mask_))
            std::free(block.pointer);
        else
            gpu::with_stream(mask_, stream_, [&](gpu::Stream &on) { on.free(block.pointer); });
}

void Device::require_reach(void const *data, spec::Dtype const &dtype, std::uint64_t count) const {
    if (count == 0) return;
    gpu::require(check_not_null("data", data));
    std::uint64_t const address = address_of(data), unit = selects_cpu(mask_) ? dtype.bytes() : spec::gpu_piece_bytes;
    if (address % unit != 0)
        gpu::refuse(nk_misaligned_k, "data is ", in_hex(address), ", but must be a multiple of ", unit, " bytes");
    if (!selects_cpu(mask_)) on_gpu([&](gpu::Stream &on) { on.device_address({"data", address, dtype.bytes(count)}); });
}

void Device::upload(void *to, std::span<std::byte const> bytes) const {
    if (selects_cpu(mask_))
        std::ranges::copy(bytes, static_cast<std::byte *>(to));
    else if (!bytes.empty())
        on_gpu([&](gpu::Stream &on) { on.upload({"tensor", address_of(to), bytes.size()}, bytes); });
}

void Device::download(void const *from, std::span<std::byte> bytes) const {
    if (selects_cpu(mask_))
        std::copy_n(static_cast<std::byte const *>(from), bytes.size(), bytes.begin());
    else
        on_gpu([&](gpu::Stream &on) { on.read({"tensor", address_of(from), bytes.size()}, bytes); });
}

void Device::synchronize() const {
    if (!selects_cpu(mask_)) on_gpu([](gpu::Stream &on) { on.synchronize(); });
}

void Device::run(Step &step, Work const &work, Buffers const &buffers) const {
    if (selects_cpu(mask_)) {
        for (auto const &[word, buffer] : step.addresses) step.words[word] += address_of(buffers[buffer]->pointer());
        Workspace const workspace =
            step.workspace ? Workspace{buffers[*step.workspace]->pointer(), work.buffer_bytes[*step.workspace]}
                           : Workspace{};
        gpu::require(run_on_cpu(step.key, step.words.data(), workspace));
        return;
    }
    on_gpu([&](gpu::Stream &on) {
        for (auto const &[word, buffer] : step.addresses)
            step.words[word] +=
                on.device_address({"a tensor", address_of(buffers[buffer]->pointer()), work.buffer_bytes[buffer]});
        on.launch(step.key, std::as_bytes(std::span(step.words)), {{0, step.rows}, {0, step.columns}, step.depth});
    });
}

void Device::run(Work &work, Buffers &buffers, std::span<Id const> results) {
    if (work.graph.has(spec::f64)) require_dtype(spec::f64);
    buffers.resize(work.buffer_bytes.size());
    std::vector<std::size_t> uses_left(buffers.size());
    auto const provide = [&](std::size_t index) {
        if (!buffers[index]) buffers[index] = std::make_shared<Memory>(shared_from_this(), work.buffer_bytes[index]);
    };
    for (Step const &step : work.steps)
        for (std::size_t const buffer : step.buffers()) ++uses_left[buffer];
    for (Id const result : results) ++uses_left[work.graph[result].place.buffer];

    for (Step &step : work.steps) {
        std::vector<std::size_t> const used = step.buffers();
        std::ranges::for_each(used, provide);
        run(step, work, buffers);
        for (std::size_t const buffer : used)
            if (--uses_left[buffer] == 0) buffers[buffer].reset();
    }
    for (Id const result : results) provide(work.graph[result].place.buffer); // No step writes an empty one.
}

} // namespace nkjit::tensor
