/* Memory for the device that a mask selects. CPU calls take any memory, so only GPUs depend on these. */
#ifndef NUMKONG_MEMORY_H
#define NUMKONG_MEMORY_H

#include "numkong/capabilities.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Allocates memory that the host and the device can both use, aligned to nk_default_alignment_k and not cleared.
 * Zero bytes give a null pointer.
 */
nk_status_t nk_memory_allocate_unified_best(nk_size_t bytes, void **pointer, nk_capability_t capabilities,
                                            nk_stream_t stream);

/** Frees it, given the same `bytes` and device. A null pointer is accepted. Queued work may still be using it. */
nk_status_t nk_memory_free_unified_best(void *pointer, nk_size_t bytes, nk_capability_t capabilities,
                                        nk_stream_t stream);

/** Waits for the work queued on `stream`. CPU calls finish before they return, so there it waits for nothing. */
nk_status_t nk_stream_synchronize_best(nk_capability_t capabilities, nk_stream_t stream);

/** A source of one kind of memory. Pass `handle` back to both functions. `allocate` returns null when it fails. */
typedef struct nk_allocator_t {
    void *(*allocate)(nk_size_t bytes, void *handle, nk_stream_t stream);
    void (*free)(void *pointer, nk_size_t bytes, void *handle, nk_stream_t stream);
    void *handle;
} nk_allocator_t;

/* Memory for both sides, for the device alone, and for the host to copy from. On the CPU all three are the heap. */
nk_status_t nk_allocator_init_unified_best(nk_allocator_t *allocator, nk_capability_t capabilities);
nk_status_t nk_allocator_init_device_best(nk_allocator_t *allocator, nk_capability_t capabilities);
nk_status_t nk_allocator_init_pinned_best(nk_allocator_t *allocator, nk_capability_t capabilities);

#ifdef __cplusplus
}
#endif

#endif
