// Memory, allocators and synchronisation for the device that a mask selects.
#include "runtime/devices/groups.hpp"

#include <cstdlib>

using namespace nkjit;

namespace {

nk_status_t check_device(nk_capability_t capabilities) {
    if (!selects_cpu(capabilities)) return refuse_gpu(capabilities);
    return usable_capabilities(capabilities) ? nk_success_k : refuse_mask(capabilities);
}

void *allocate_on_heap(nk_size_t bytes, void *, nk_stream_t) {
    constexpr nk_size_t alignment = nk_default_alignment_k;
    if (bytes == 0 || bytes > PTRDIFF_MAX) return nullptr;
    return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

void free_on_heap(void *pointer, nk_size_t, void *, nk_stream_t) { std::free(pointer); }

nk_status_t init_allocator(nk_allocator_t *allocator, nk_capability_t capabilities) {
    NKJIT_TRY(check_device(capabilities));
    NKJIT_TRY(check_not_null("allocator", allocator));
    *allocator = {allocate_on_heap, free_on_heap, nullptr};
    return nk_success_k;
}

} // namespace

nk_status_t nk_memory_allocate_unified_best(nk_size_t bytes, void **pointer, nk_capability_t capabilities,
                                            nk_stream_t stream) {
    if (pointer) *pointer = nullptr;
    NKJIT_TRY(check_device(capabilities));
    NKJIT_TRY(check_not_null("pointer", static_cast<void const *>(pointer)));
    *pointer = allocate_on_heap(bytes, nullptr, stream);
    if (!*pointer && bytes != 0)
        return fail(nk_bad_alloc_k, "bytes is ", bytes, ", more than the system will allocate");
    return nk_success_k;
}

nk_status_t nk_memory_free_unified_best(void *pointer, nk_size_t bytes, nk_capability_t capabilities,
                                        nk_stream_t stream) {
    NKJIT_TRY(check_device(capabilities));
    free_on_heap(pointer, bytes, nullptr, stream);
    return nk_success_k;
}

nk_status_t nk_stream_synchronize_best(nk_capability_t capabilities, nk_stream_t) { return check_device(capabilities); }

nk_status_t nk_allocator_init_unified_best(nk_allocator_t *allocator, nk_capability_t capabilities) {
    return init_allocator(allocator, capabilities);
}

nk_status_t nk_allocator_init_device_best(nk_allocator_t *allocator, nk_capability_t capabilities) {
    return init_allocator(allocator, capabilities);
}

nk_status_t nk_allocator_init_pinned_best(nk_allocator_t *allocator, nk_capability_t capabilities) {
    return init_allocator(allocator, capabilities);
}
