#include "runtime/devices/hip/context.hpp"

#include "runtime/devices/cuda_like/memory.hpp"

namespace nkjit::hip {
namespace {

/// 0 if no allocation holds the address.
std::uint64_t number_of_allocation(Api const &api, Address address) {
    std::uint64_t number = 0;
    cuda_like::ask_about<1>(api, address, {{{cuda_like::PointerAttribute::buffer_id, &number}}});
    return number;
}

} // namespace

Context::~Context() {
    for (Module const &module : modules_) card.hip.unload_module(module.handle);
    if (witness_) card.hip.free(witness_);
}

spec::GpuDevice Context::device_for(spec::Key const &key) const {
    if (!store::takes_device(*spec::capability_with_bit(key.capability))) return {};
    return {.processor = card.processor};
}

cuda_like::Kernel Context::load(std::string_view code, std::string const &entry, spec::Launch const &launch) {
    Api const &api = card.hip;
    std::list<Module> made{{std::string(code)}};
    Module &module = made.front();
    FunctionHandle function = nullptr;
    Result result{};
    gpu::run_apart([&] {
        cuda_like::RelaxedCapture const relaxed(api);
        result = api.set_device(card.handle);
        if (result == Result::success) result = api.load_module(&module.handle, module.code.data());
        if (result != Result::success) return;
        result = api.find_function(&function, module.handle, entry.c_str());
        if (result != Result::success) api.unload_module(module.handle);
    });
    gpu::finish_before_exit([] {}); // The first load opens the library that reads code objects.
    api.check(result, ("load " + entry).c_str());
    modules_.splice(modules_.end(), made);
    return {function, launch, 0};
}

bool Context::was_reset() {
    if (witness_ && number_of_allocation(card.hip, witness_) == witness_number_) return false;
    witness_ = 0;
    witness_ = cuda_like::allocate_memory(card, gpu::MemoryKind::device, 1);
    witness_number_ = number_of_allocation(card.hip, witness_);
    return true;
}

} // namespace nkjit::hip
