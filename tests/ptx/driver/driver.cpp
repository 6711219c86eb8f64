// Initialisation, errors, devices and contexts.
#include "driver/streams.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace cuda {
namespace {

constexpr Chip chips[] = {{75, 40, 1024, 16, 64},    {80, 108, 2048, 32, 164}, {86, 82, 1536, 16, 100},
                          {89, 128, 1536, 24, 100},  {90, 132, 2048, 32, 228}, {100, 148, 2048, 32, 228},
                          {103, 148, 2048, 32, 228}, {120, 170, 1536, 24, 100}};

thread_local std::vector<Context *> context_stack;
thread_local std::string last_report;

u64 number_from(char const *variable, u64 otherwise) {
    char const *text = std::getenv(variable);
    if (!text || !*text) return otherwise;
    char *end = nullptr;
    u64 const value = std::strtoull(text, &end, 10);
    if (*end) fail(Status::invalid_value, std::string(variable) + " is no number");
    return value;
}

std::vector<Context> chosen_devices() {
    char const *chosen = std::getenv("NKJIT_CUDA_CHIPS");
    std::vector<Context> made;
    for (std::string_view rest = chosen ? chosen : "sm_90"; !rest.empty();) {
        std::string const name(rest.substr(0, rest.find(',')));
        rest.remove_prefix(std::min(rest.size(), name.size() + 1));
        auto const *chip = std::ranges::find_if(chips, [&](Chip c) { return name == "sm_" + std::to_string(c.sm); });
        if (chip == std::end(chips)) fail(Status::invalid_value, "NKJIT_CUDA_CHIPS: '" + name + "' is not modelled");
        made.push_back({*chip, static_cast<int>(made.size())});
    }
    check(!made.empty(), "NKJIT_CUDA_CHIPS is empty", Status::no_device);
    return made;
}

int attribute_of(Chip const &chip, int attribute) {
    switch (attribute) {
    case 1: return most_threads;
    case 2:
    case 3:
    case 4: return static_cast<int>(most_block[attribute - 2]);
    case 5:
    case 6:
    case 7: return static_cast<int>(most_grid[attribute - 5]);
    case 8: return default_shared_bytes;
    case 9:                // Bytes of constants
    case 12:               // Registers in a block
    case 82: return 65536; // Registers in a multiprocessor
    case 10: return ptx::warp_size;
    case 16: return chip.multiprocessors;
    case 38: return 32 << 20; // Bytes of L2
    case 39: return chip.threads_per_multiprocessor;
    case 75: return chip.sm / 10;
    case 76: return chip.sm % 10;
    case 81: return chip.shared_kib_per_multiprocessor * 1024;
    case 97: return chip.most_shared_bytes();
    case 106: return chip.blocks_per_multiprocessor;
    case 111: return chip.reserved_shared_bytes();
    case 19:            // Mapped host memory
    case 41:            // Unified addresses
    case 83:            // Managed memory
    case 89: return 1;  // The host may use managed memory while kernels run
    case 18:            // Integrated
    case 20:            // The default compute mode
    case 88:            // Kernels reach pageable memory
    case 95:            // Cooperative launches
    case 115:           // Memory pools
    case 120:           // Clusters
    case 127: return 0; // Tensor maps
    default: fail(Status::invalid_value, "device attribute " + std::to_string(attribute) + " is not modelled");
    }
}

void reset(Context &context) {
    if (context.is_active) finish_all(context);
    std::erase_if(driver().objects, [&](auto const &entry) { return entry.second->context == &context; });
    driver().global.free_all_of(context.ordinal);
    context.sticky = {};
    context.is_active = false;
}

Context *known(Context *handle) {
    for (Context &context : driver().contexts)
        if (&context == handle) return handle;
    fail(Status::invalid_context, "the handle is no context");
}

std::map<Status, std::string> error_names() {
    std::map<Status, std::string> names{{Status::success, "CUDA_SUCCESS"}};
    auto const add = [&](Status status, std::string name) {
        for (char &letter : name) letter = static_cast<char>(std::toupper(letter));
        names[status] = "CUDA_ERROR_" + name;
    };
#define NKJIT_ADD(name, value) add(Status::name, #name);
    NKJIT_CUDA_ERRORS(NKJIT_ADD)
#undef NKJIT_ADD
    return names;
}

} // namespace

void fail(Status status, std::string why) { throw Failure{status, std::move(why)}; }

Driver &driver() {
    static auto *const state = new Driver; // Never destroyed, as programs call the driver while they exit.
    return *state;
}

int driver_version() { return static_cast<int>(number_from("NKJIT_CUDA_VERSION", 13000)); }

Context &device_of(int ordinal) {
    check(static_cast<std::size_t>(ordinal) < driver().contexts.size(), "there is no such device",
          Status::invalid_device);
    return driver().contexts[ordinal];
}

void check_usable(Context const &context) {
    check(context.is_active, "the context was released or reset", Status::context_is_destroyed);
    if (context.sticky.status != Status::success) fail(context.sticky.status, context.sticky.why);
}

Context &current() {
    check(!context_stack.empty(), "this thread has no current context", Status::invalid_context);
    check_usable(*context_stack.back());
    return *context_stack.back();
}

Status enter(bool needs_init, void (*call)(void const *), void const *body) {
    static std::mutex mutex;
    std::scoped_lock const lock(mutex);
    try {
        check(!needs_init || driver().is_initialized, "cuInit has not succeeded", Status::not_initialized);
        call(body);
        return Status::success;
    } catch (Failure const &failure) {
        last_report = failure.why;
        return failure.status;
    } catch (std::exception const &error) {
        last_report = error.what();
        return Status::unknown;
    }
}

/// Ours: why the last call that failed on this thread did so.
extern "C" __attribute__((visibility("default"))) char const *nkjit_cuda_last_report() { return last_report.c_str(); }

NKJIT_CUDA_API cuGetErrorName(Status status, char const **name) {
    auto const body = [&] {
        static auto const *const names = new auto(error_names());
        auto const found = names->find(status);
        given(name) = found == names->end() ? nullptr : found->second.c_str();
        check(*name != nullptr, "there is no such error");
    };
    return api(body, false);
}

NKJIT_CUDA_API cuGetErrorString(Status status, char const **text) { return cuGetErrorName(status, text); }

NKJIT_CUDA_API cuDriverGetVersion(int *version) {
    return api([&] { given(version) = driver_version(); }, false);
}

NKJIT_CUDA_API cuInit(unsigned flags) {
    auto const body = [&] {
        check(!flags, "the flags must be 0");
        if (driver().is_initialized) return;
        driver().most_loops = number_from("NKJIT_CUDA_MOST_LOOPS", u64{1} << 24);
        driver().contexts = chosen_devices();
        driver().is_initialized = true;
    };
    return api(body, false);
}

/// NVRTC looks for this in any libcuda that it finds, and does not survive its absence.
NKJIT_CUDA_API cuGetExportTable(void const **table, void const *) {
    return api([&] {
        given(table) = nullptr;
        fail(Status::not_supported, "the driver's private tables are not modelled");
    });
}

NKJIT_CUDA_API cuDeviceGetCount(int *count) {
    return api([&] { given(count) = static_cast<int>(driver().contexts.size()); });
}

NKJIT_CUDA_API cuDeviceGet(int *device, int ordinal) {
    return api([&] { given(device) = device_of(ordinal).ordinal; });
}

NKJIT_CUDA_API cuDeviceGetName(char *name, int size, int device) {
    return api([&] {
        check(size > 0, "the buffer is empty");
        std::snprintf(&given(name), size, "Simulated sm_%d", device_of(device).chip.sm);
    });
}

NKJIT_CUDA_API cuDeviceTotalMem_v2(std::size_t *bytes, int device) {
    return api([&] {
        device_of(device);
        given(bytes) = memory_bytes;
    });
}

NKJIT_CUDA_API cuDeviceGetAttribute(int *value, int attribute, int device) {
    return api([&] { given(value) = attribute_of(device_of(device).chip, attribute); });
}

NKJIT_CUDA_API cuDevicePrimaryCtxRetain(Context **handle, int device) {
    return api([&] {
        Context &context = device_of(device);
        given(handle) = &context;
        ++context.retained;
        context.is_active = true;
    });
}

NKJIT_CUDA_API cuDevicePrimaryCtxRelease_v2(int device) {
    return api([&] {
        Context &context = device_of(device);
        check(context.retained > 0, "the context is not retained", Status::invalid_context);
        if (!--context.retained) reset(context);
    });
}

NKJIT_CUDA_API cuDevicePrimaryCtxReset_v2(int device) {
    return api([&] { reset(device_of(device)); });
}

NKJIT_CUDA_API cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) {
    return api([&] {
        given(is_active) = device_of(device).is_active;
        given(flags) = 0;
    });
}

NKJIT_CUDA_API cuCtxPushCurrent_v2(Context *context) {
    return api([&] { context_stack.push_back(known(context)); });
}

NKJIT_CUDA_API cuCtxPopCurrent_v2(Context **popped) {
    return api([&] {
        check(!context_stack.empty(), "this thread has no current context", Status::invalid_context);
        if (popped) *popped = context_stack.back();
        context_stack.pop_back();
    });
}

NKJIT_CUDA_API cuCtxSetCurrent(Context *context) {
    return api([&] {
        if (context) known(context);
        if (!context_stack.empty()) context_stack.pop_back();
        if (context) context_stack.push_back(context);
    });
}

NKJIT_CUDA_API cuCtxGetCurrent(Context **context) {
    return api([&] { given(context) = context_stack.empty() ? nullptr : context_stack.back(); });
}

NKJIT_CUDA_API cuCtxGetDevice(int *device) {
    return api([&] { given(device) = current().ordinal; });
}

} // namespace cuda
