#include "runtime/devices/cuda_like/context.hpp"

#include "runtime/devices/gpu_kernels.hpp"

#include <algorithm>
#include <utility>

namespace nkjit::cuda_like {
namespace {

/// By default a pool returns its memory at every wait, and the next call would have to map it again.
constexpr std::uint64_t kept_pool_bytes = std::uint64_t{256} << 20;

} // namespace

Kernel const &Context::find_or_compile(spec::Key const &key) {
    auto const load_kernel = [&](spec::Key const &loaded, Code const &code) -> void const * {
        if (code.launches.size() != 1 || code.launches[0].tile_columns == 0 || code.launches[0].invocations == 0)
            gpu::refuse(nk_missing_kernel_k, "the compiler gave no code with one launch, which is a bug");
        loaded_.push_back(load(code.bytes, spec::symbol_name(loaded), code.launches[0]));
        return &loaded_.back();
    };
    return gpu::find_or_load<Kernel>(kernels_, key, device_for(key), load_kernel, &source_compiler());
}

void Context::prepare(spec::Key const &key, bool takes_over) {
    find_or_compile(key);
    if (takes_over) let_take_over(kernels_, key);
}

PoolHandle Context::pool() {
    std::scoped_lock const lock(mutex_);
    if (!device.has_pools) return nullptr;
    if (was_reset()) pool_ = nullptr;
    if (pool_) return pool_;
    Api const &api = device.api;
    PoolProperties const properties{.device = device.handle};
    PoolHandle made = nullptr;
    api.check(api.create_pool(&made, &properties), "create a pool of memory");
    api.set_pool_attribute(made, PoolAttribute::release_threshold, &kept_pool_bytes);
    return pool_ = made;
}

void Context::destroy_pool() {
    std::scoped_lock const lock(mutex_);
    if (pool_) device.api.destroy_pool(std::exchange(pool_, nullptr));
}

bool Context::free_later(nk_stream_t stream, Address address) {
    std::scoped_lock const lock(mutex_);
    auto const is_it = [&](Freed const &freed) { return freed.address == address; };
    if (std::ranges::any_of(freed_, is_it)) return false;
    freed_.push_back({address, stream});
    return true;
}

void Context::note_finished(nk_stream_t stream) {
    std::scoped_lock const lock(mutex_);
    for (Freed &freed : freed_)
        if (freed.user == stream) freed.user.reset();
}

std::vector<Address> Context::take_freed(nk_stream_t stream) {
    std::scoped_lock const lock(mutex_);
    auto const is_due = [&](Freed const &freed) { return freed.user.value_or(stream) == stream; };
    std::vector<Address> taken;
    for (Freed const &freed : freed_)
        if (is_due(freed)) taken.push_back(freed.address);
    std::erase_if(freed_, is_due);
    return taken;
}

} // namespace nkjit::cuda_like
