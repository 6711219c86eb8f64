// Memory, allocators and synchronisation for the device that a mask selects.
#include "runtime/devices/gpu.hpp"
#include "runtime/devices/groups.hpp"

#include <cstdlib>

using namespace nkjit;

namespace {

nk_status_t check_device(nk_capability_t capabilities) {
    if (!selects_cpu(capabilities)) return gpu::with_driver(capabilities, [](gpu::Driver &) {});
    return usable_capabilities(capabilities) ? nk_success_k : refuse_mask(capabilities);
}

void *allocate_on_heap(nk_size_t bytes, void *, nk_stream_t) {
    constexpr nk_size_t alignment = nk_default_alignment_k;
    if (bytes == 0 || bytes > PTRDIFF_MAX) return nullptr;
    return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

void free_on_heap(void *pointer, nk_size_t, void *, nk_stream_t) { std::free(pointer); }

nk_status_t allocate_on_gpu(gpu::MemoryKind kind, nk_size_t bytes, void *&pointer, nk_capability_t capabilities,
                            nk_stream_t stream) {
    return gpu::with_stream(capabilities, stream, [&](gpu::Stream &on) {
        if (bytes != 0) pointer = on.allocate(kind, bytes);
    });
}

nk_status_t free_on_gpu(void *pointer, nk_capability_t capabilities, nk_stream_t stream) {
    return gpu::with_stream(capabilities, stream, [&](gpu::Stream &on) {
        if (pointer) on.free(pointer);
    });
}

/// Its handle is the group.
template <gpu::MemoryKind kind>
nk_allocator_t gpu_allocator(GpuGroup const &group) {
    return {[](nk_size_t bytes, void *handle, nk_stream_t stream) {
                void *pointer = nullptr;
                allocate_on_gpu(kind, bytes, pointer, static_cast<GpuGroup const *>(handle)->lowest_bit, stream);
                return pointer;
            },
            [](void *pointer, nk_size_t, void *handle, nk_stream_t stream) {
                free_on_gpu(pointer, static_cast<GpuGroup const *>(handle)->lowest_bit, stream);
            },
            const_cast<GpuGroup *>(&group)};
}

template <gpu::MemoryKind kind>
nk_status_t init_allocator(nk_allocator_t *allocator, nk_capability_t capabilities) {
    NKJIT_TRY(check_device(capabilities));
    NKJIT_TRY(check_not_null("allocator", allocator));
    *allocator = selects_cpu(capabilities) ? nk_allocator_t{allocate_on_heap, free_on_heap, nullptr}
                                           : gpu_allocator<kind>(gpu_group_of(capabilities));
    return nk_success_k;
}

} // namespace

nk_status_t nk_memory_allocate_unified_best(nk_size_t bytes, void **pointer, nk_capability_t capabilities,
                                            nk_stream_t stream) {
    if (pointer) *pointer = nullptr;
    NKJIT_TRY(check_device(capabilities));
    NKJIT_TRY(check_not_null("pointer", static_cast<void const *>(pointer)));
    if (!selects_cpu(capabilities))
        return allocate_on_gpu(gpu::MemoryKind::unified, bytes, *pointer, capabilities, stream);
    *pointer = allocate_on_heap(bytes, nullptr, stream);
    if (!*pointer && bytes != 0)
        return fail(nk_bad_alloc_k, "bytes is ", bytes, ", more than the system will allocate");
    return nk_success_k;
}

nk_status_t nk_memory_free_unified_best(void *pointer, nk_size_t bytes, nk_capability_t capabilities,
                                        nk_stream_t stream) {
    if (!selects_cpu(capabilities)) return free_on_gpu(pointer, capabilities, stream);
    NKJIT_TRY(check_device(capabilities));
    free_on_heap(pointer, bytes, nullptr, stream);
    return nk_success_k;
}

nk_status_t nk_stream_synchronize_best(nk_capability_t capabilities, nk_stream_t stream) {
    if (selects_cpu(capabilities)) return check_device(capabilities);
    return gpu::with_stream(capabilities, stream, [](gpu::Stream &on) { on.synchronize(); });
}

nk_status_t nk_allocator_init_unified_best(nk_allocator_t *allocator, nk_capability_t capabilities) {
    return init_allocator<gpu::MemoryKind::unified>(allocator, capabilities);
}

nk_status_t nk_allocator_init_device_best(nk_allocator_t *allocator, nk_capability_t capabilities) {
    return init_allocator<gpu::MemoryKind::device>(allocator, capabilities);
}

nk_status_t nk_allocator_init_pinned_best(nk_allocator_t *allocator, nk_capability_t capabilities) {
    return init_allocator<gpu::MemoryKind::pinned>(allocator, capabilities);
}
