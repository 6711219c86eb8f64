// What CUDA's driver and HIP have in common: calls with the same parameters, and results with the same numbers. They
// are declared here so that building needs neither toolkit.
#pragma once

#include "runtime/devices/gpu.hpp"
#include "runtime/os/library.hpp"

namespace nkjit::cuda_like {

using ModuleHandle = struct OpaqueModule *;
using FunctionHandle = struct OpaqueFunction *;
using PoolHandle = struct OpaquePool *;
using Address = std::uint64_t;

enum class Result : int {
    success = 0,
    out_of_memory = 2,
    invalid_image = 200,
    no_binary_for_gpu = 209,
    invalid_code = 218,
    jit_compiler_not_found = 221,
    unsupported_ptx_version = 222,
    jit_compilation_disabled = 223,
    linking_failed = 303,
    not_ready = 600,
    launch_out_of_resources = 701,
    stream_capture_unsupported = 900,
    stream_capture_invalidated = 901,
    stream_capture_implicit = 906,
};

/// HIP answers neither `context` nor `pool`, and cuts `range_bytes` to 32 bits.
enum class PointerAttribute : int {
    context = 1,
    memory_type = 2,
    device_pointer = 3,
    buffer_id = 7,
    is_managed = 8,
    ordinal = 9,
    range_start = 11,
    range_bytes = 12,
    is_mapped = 13,
    pool = 17,
};

enum class PoolAttribute : int { release_threshold = 4 };
enum class CaptureMode : int { relaxed = 2 };

/// Those of a pool of one device's memory.
struct PoolProperties {
    int allocation_type = 1, handle_types = 0, location_type = 1;
    int device = 0;
    std::array<std::uint64_t, 9> unused{};
};

/// Beside null, the handles that name a default stream.
inline constexpr std::uint64_t legacy_stream = 1, per_thread_stream = 2;

inline bool is_default(nk_stream_t handle) { return address_of(handle) <= per_thread_stream; }

/// X(our name, CUDA's, HIP's, parameters...). A call whose parameters once changed has its version in its name.
// clang-format off
#define NKJIT_CUDA_LIKE_FUNCTIONS(X)                                                                                   \
    X(init, cuInit, hipInit, unsigned)                                                                                 \
    X(count_devices, cuDeviceGetCount, hipGetDeviceCount, int *)                                                       \
    X(current_device, cuCtxGetDevice, hipGetDevice, int *)                                                             \
    X(create_stream, cuStreamCreate, hipStreamCreateWithFlags, nk_stream_t *, unsigned)                                \
    X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy, nk_stream_t)                                               \
    X(synchronize, cuStreamSynchronize, hipStreamSynchronize, nk_stream_t)                                             \
    X(poll, cuStreamQuery, hipStreamQuery, nk_stream_t)                                                                \
    X(is_capturing, cuStreamIsCapturing, hipStreamIsCapturing, nk_stream_t, int *)                                     \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode, CaptureMode *)     \
    X(allocate, cuMemAlloc_v2, hipMalloc, Address *, std::size_t)                                                      \
    X(allocate_managed, cuMemAllocManaged, hipMallocManaged, Address *, std::size_t, unsigned)                         \
    X(allocate_pinned, cuMemHostAlloc, hipHostMalloc, Address *, std::size_t, unsigned)                                \
    X(free, cuMemFree_v2, hipFree, Address)                                                                            \
    X(free_pinned, cuMemFreeHost, hipHostFree, Address)                                                                \
    X(create_pool, cuMemPoolCreate, hipMemPoolCreate, PoolHandle *, PoolProperties const *)                            \
    X(destroy_pool, cuMemPoolDestroy, hipMemPoolDestroy, PoolHandle)                                                   \
    X(set_pool_attribute, cuMemPoolSetAttribute, hipMemPoolSetAttribute, PoolHandle, PoolAttribute, void const *)      \
    X(queue_allocation, cuMemAllocFromPoolAsync, hipMallocFromPoolAsync, Address *, std::size_t, PoolHandle,           \
      nk_stream_t)                                                                                                     \
    X(queue_free, cuMemFreeAsync, hipFreeAsync, Address, nk_stream_t)                                                  \
    X(pointer_attributes, cuPointerGetAttributes, hipDrvPointerGetAttributes, unsigned, PointerAttribute const *,      \
      void **, Address)                                                                                                \
    X(mapping_of, cuMemGetAddressRange_v2, hipMemGetAddressRange, Address *, std::size_t *, Address)                   \
    X(find_function, cuModuleGetFunction, hipModuleGetFunction, FunctionHandle *, ModuleHandle, char const *)          \
    X(launch, cuLaunchKernel, hipModuleLaunchKernel, FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, nk_stream_t, void **, void **)
// clang-format on

/// A vendor adds its own calls, and fills in all of them.
class Api {
  public:
#define NKJIT_MEMBER(name, of_cuda, of_hip, ...) Result (*name)(__VA_ARGS__) = nullptr;
    NKJIT_CUDA_LIKE_FUNCTIONS(NKJIT_MEMBER)
#undef NKJIT_MEMBER

    /// "CUDA could not <action>: <the result's name>".
    std::string explain(Result result, char const *action) const;

    /// Refuses unless `result` is success. `detail` is what else the driver said.
    void check(Result result, char const *action, char const *detail = "") const;

  protected:
    explicit Api(char const *product) : product_(product) {}
    ~Api() = default;

    /// If that fails, `error` says why.
    bool start(std::string &error) const;

  private:
    /// Null if the driver has none for it.
    virtual char const *name_of(Result result) const = 0;

    char const *product_;
};

/// Points functions at the symbols of one library, up to the first that it lacks.
struct SymbolFinder {
    std::string file, error{};

    template <typename Function>
    void operator()(Function &function, char const *name) {
        if (!error.empty()) return;
        os::Symbol symbol = os::load_symbol(file, name);
        function = reinterpret_cast<Function>(symbol.address);
        error = std::move(symbol.error);
    }
};

/// While it lives, this thread may allocate and load code though a stream is being captured. We need neither to be
/// replayed with the graph, which is what the stricter modes guard against.
class RelaxedCapture {
  public:
    explicit RelaxedCapture(Api const &api) : api_(api) { api_.exchange_capture_mode(&mode_); }
    ~RelaxedCapture() { api_.exchange_capture_mode(&mode_); }
    RelaxedCapture(RelaxedCapture const &) = delete;

  private:
    Api const &api_;
    CaptureMode mode_ = CaptureMode::relaxed;
};

} // namespace nkjit::cuda_like
