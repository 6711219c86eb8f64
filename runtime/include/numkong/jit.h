/* What numkong-jit offers beyond NumKong. */
#ifndef NUMKONG_JIT_H
#define NUMKONG_JIT_H

#include "numkong/capabilities.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Why this thread's latest failed call failed, or "" if none has. Calls that succeed leave it alone. The text belongs
 * to the library and lasts until the thread fails again or ends.
 */
char const *nk_jit_last_error(void);

/**
 * A packed product over columns [columns_begin, columns_end) of the pack alone, so that threads can share out a large
 * pack. Each cell gets the bits that the whole product would give it.
 *
 * `kind` is nk_kernel_dots_packed_k, and the other arguments are that verb's. `columns` is the whole pack's, and
 * `columns_end` is clamped to it. The window may start and end anywhere. `c` points at the window's first column, so
 * each of its rows needs room for the window only. The workspace reported for the whole product suits any window.
 */
nk_status_t nk_jit_packed_columns(nk_kernel_kind_t kind, nk_dtype_t dtype, void const *a, void const *b_packed, void *c,
                                  nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                  nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end, void *workspace,
                                  nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/**
 * Writes the name of device `ordinal` of the group that `capabilities` selects. The CPU is device 0 of its group.
 *
 * The text ends in a zero. If it would not fit `capacity`, the call gives nk_unexpected_dimensions_k, and after any
 * failure the text is empty. 1,024 bytes hold every text of this release.
 */
nk_status_t nk_jit_device_name(nk_capability_t capabilities, nk_size_t ordinal, char *buffer, nk_size_t capacity);

/**
 * Likewise writes what kernels may use on that device, as a list with commas. For a GPU it is a description such as
 * "workgroup_bytes=32768,invocations=1024,subgroup=32,f64,dot4", and for the CPU the names of its capabilities.
 */
nk_status_t nk_jit_device_features(nk_capability_t capabilities, nk_size_t ordinal, char *buffer, nk_size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
