// The state behind the stand-in libcuda, and the edge that each of its calls goes through.
#pragma once

#include "driver/status.hpp"
#include "machine/global_memory.hpp"

#include <functional>
#include <memory>
#include <vector>

#define NKJIT_CUDA_API extern "C" __attribute__((visibility("default"))) cuda::Status

namespace cuda {

using ptx::u32;
using ptx::u64;

struct Chip {
    int sm;
    int multiprocessors, threads_per_multiprocessor, blocks_per_multiprocessor;
    int shared_kib_per_multiprocessor;

    int reserved_shared_bytes() const { return sm >= 80 ? 1024 : 0; }
    int most_shared_bytes() const { return shared_kib_per_multiprocessor * 1024 - reserved_shared_bytes(); }
};

constexpr int most_threads = 1024, default_shared_bytes = 48 << 10;
constexpr u32 most_block[] = {1024, 1024, 64}, most_grid[] = {0x7FFFFFFF, 65535, 65535};
constexpr u64 memory_bytes = u64{8} << 30;

/// A device and its primary context, which is the only kind.
struct Context {
    Chip chip;
    int ordinal = 0;
    int retained = 0;
    bool is_active = false;
    Failure sticky{}; ///< A kernel's fault, which every later call returns.
};

/// What a handle points to. A handle that is not in `Driver::objects` is refused, and never followed.
struct Object {
    virtual ~Object() = default;
    Context *context = nullptr;
};

struct Driver {
    bool is_initialized = false;
    u64 most_loops = 0;
    std::vector<Context> contexts;
    ptx::GlobalMemory global;
    std::map<void const *, std::shared_ptr<Object>> objects;
};

Driver &driver();
int driver_version();
Context &device_of(int ordinal);
/// The calling thread's context. Fails if there is none, or if it is not usable.
Context &current();
void check_usable(Context const &context);

template <class T>
T *create(Context &context) {
    auto const made = std::make_shared<T>();
    made->context = &context;
    driver().objects[made.get()] = made;
    return made.get();
}

template <class T>
T &find(T *handle) {
    auto const found = driver().objects.find(handle);
    check(found != driver().objects.end() && dynamic_cast<T *>(found->second.get()),
          "a handle is null, destroyed or of another kind", Status::invalid_handle);
    return *handle;
}

Status enter(bool needs_init, void (*call)(void const *body), void const *body);

/// Runs a call's body under the driver's lock, and turns what it throws into a status.
template <class Body>
Status api(Body const &body, bool needs_init = true) {
    return enter(needs_init, [](void const *erased) { (*static_cast<Body const *>(erased))(); }, &body);
}

} // namespace cuda
