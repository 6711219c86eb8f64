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

/** The status of that call, or nk_success_k. It says why a GPU's nk_allocator_t gave null. */
nk_status_t nk_jit_last_status(void);

/** What the environment can set. Each has a variable of the same name, such as NUMKONG_JIT_CACHE. */
typedef enum NUMKONG_ANY_INT {
    nk_jit_bundles_k,       /**< Bundles to load, separated by colons. */
    nk_jit_cache_k,         /**< The disk cache's folder, or "off". */
    nk_jit_cache_limit_k,   /**< The most that the disk cache may take, such as "256M". */
    nk_jit_compile_k,       /**< "never", to refuse a call whose kernel is in no bundle or cache, or "auto". */
    nk_jit_log_k,           /**< "1", for a line on stderr for each kernel and each error, or "0". */
    nk_jit_manifest_k,      /**< A file to add a line to for each kernel used, for `numkong-jit bundle --manifest`. */
    nk_jit_symbols_k,       /**< "perf", "gdb" or "perf,gdb": the tools that are told the names of kernels. */
    nk_jit_vulkan_device_k, /**< The most that a Vulkan device is used as. Read by the first Vulkan call. */
    nk_jit_gate_k,          /**< "off", to trust a GPU's capabilities without the known-answer check, or "on". */
    nk_jit_nvrtc_k,         /**< When NVRTC compiles the kernels of capability cuda: "always", "never" or "auto". */
    nk_jit_hiprtc_k         /**< The same for hipRTC and capability rocm. */
} nk_jit_setting_t;

/**
 * Gives a setting the value that its variable would have, for the whole process and in place of the variable. "" is the
 * default, and null hands the setting back to the variable. A manifest also gets the kernels that were used so far.
 */
nk_status_t nk_jit_set(nk_jit_setting_t setting, char const *value);

/** The value in force: "" for the default, and null if `setting` is none. It lasts until the environment changes. */
char const *nk_jit_get(nk_jit_setting_t setting);

/** Where calls got their kernels. Each time that one needs a kernel and gets it, exactly one of these grows by 1. */
typedef enum NUMKONG_ANY_INT {
    nk_jit_hits_k, /**< It was in memory. */
    nk_jit_bundle_loads_k,
    nk_jit_disk_loads_k,
    nk_jit_compiles_k
} nk_jit_counter_t;

/** Reads a counter of all threads and devices, which started from 0 with the process. */
nk_status_t nk_jit_count(nk_jit_counter_t counter, nk_u64_t *count);

/**
 * Loads a file that `numkong-jit bundle` wrote. Its kernels then serve calls before the disk cache or the compiler
 * would, and those that this machine cannot run are passed over. A bundle is code: load only one that you trust.
 *
 * A mask of several capabilities picks the fastest one that the bundles have for the dtype. That is settled by the
 * first call for the dtype, so load bundles before it.
 *
 * A file that cannot be read gives nk_missing_library_k. One that is truncated, damaged or no bundle gives
 * nk_device_code_mismatch_k. After a failure, nothing of it has been loaded.
 */
nk_status_t nk_jit_load_bundle(char const *path);

/** The same, from a copy of the file in memory, which may be freed afterwards. */
nk_status_t nk_jit_load_bundle_from_memory(void const *bundle, nk_size_t bytes);

/**
 * The same, for a bundle that was linked into a section of code, at a multiple of 4,096 bytes. Its kernels run where
 * they lie, so no memory is made executable. The CMake function numkong_jit_link_bundle() arranges this call.
 */
nk_status_t nk_jit_load_linked_bundle(void const *bundle, nk_size_t bytes);

/**
 * Loads or compiles the kernels that a call of this shape would need, and runs nothing. `kind` is a verb that computes
 * or packs, such as nk_kernel_dots_packed_k. On a GPU, `stream` picks the device.
 *
 * For a packed product the shape is that of the call, with a pack made under the same mask. A symmetric product and
 * the verbs of attention read `depth`, which there is a head's. Attention itself also reads `rows`: a segment's queries
 * times the heads that share a key-value head. Attention's packing brings nk_jit_kv_cache_append() along.
 *
 * A shape of all zeros asks for the form that serves every shape. From then on it serves the shapes that have no kernel
 * yet, so no call of this verb, dtype and mask compiles again.
 */
nk_status_t nk_jit_warm_up(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                           nk_capability_t capabilities, nk_stream_t stream);

/** A product whose checks have passed and whose kernel has been found. Any number of threads may run one at once. */
typedef struct nk_jit_product_t nk_jit_product_t;

/**
 * Does all that a packed product does before it computes, so that nk_jit_product_run() need not. `kind` is that of any
 * packed product, and the other arguments are that verb's. The pack must stay where and as it is while the handle is
 * used. After a failure `*product` is null.
 */
nk_status_t nk_jit_product_bind_packed(nk_kernel_kind_t kind, nk_dtype_t dtype, void const *b_packed, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       nk_jit_product_t **product, nk_capability_t capabilities, nk_stream_t stream);

/** The same for a symmetric product, such as nk_kernel_angulars_symmetric_k. */
nk_status_t nk_jit_product_bind_symmetric(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_size_t vector_count,
                                          nk_size_t depth, nk_size_t stride, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, nk_jit_product_t **product,
                                          nk_capability_t capabilities, nk_stream_t stream);

/**
 * Gives the bits that the verb would. `a` and `c` are a symmetric product's `vectors` and `result`. On a GPU it queues
 * on the stream that was bound. It never compiles.
 */
nk_status_t nk_jit_product_run(nk_jit_product_t const *product, void const *a, void *c, void *workspace,
                               nk_size_t workspace_bytes);

/** Frees the handle, which may be null. Queued calls still finish. */
nk_status_t nk_jit_product_free(nk_jit_product_t *product);

/**
 * A packed product over columns [columns_begin, columns_end) of the pack alone, so that threads can share out a large
 * pack. Each cell gets the bits that the whole product would give it.
 *
 * `kind` is that of any packed product, such as nk_kernel_angulars_packed_k, and the other arguments are that verb's.
 * `columns` is the whole pack's, and `columns_end` is clamped to it. The window may start and end anywhere. `c` points
 * at the window's first column, so each of its rows needs room for the window only. The workspace reported for the
 * whole product suits any window.
 */
nk_status_t nk_jit_packed_columns(nk_kernel_kind_t kind, nk_dtype_t dtype, void const *a, void const *b_packed, void *c,
                                  nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                  nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end, void *workspace,
                                  nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/** An elementwise expression that a product applies to its cells before it writes them. Threads may share one. */
typedef struct nk_jit_epilogue_t nk_jit_epilogue_t;

/**
 * Reads an expression in the language of docs/tensors.md, such as "relu(x * scale + bias)", which is worked out in f32.
 * `x` is the cell. The first `column_vector_count` of `names` stand for vectors with a number for each column of the
 * pack, and the next `row_vector_count` for vectors with one for each row. There are at most 16. After a failure
 * `*epilogue` is null.
 */
nk_status_t nk_jit_epilogue_create(char const *expression, char const *const *names, nk_size_t column_vector_count,
                                   nk_size_t row_vector_count, nk_jit_epilogue_t **epilogue);

/** Frees the epilogue, which may be null. Queued calls still finish. */
nk_status_t nk_jit_epilogue_free(nk_jit_epilogue_t *epilogue);

/** What a fused product or a search computes. Every member after the first two may be 0, for the usual choice. */
typedef struct nk_jit_formula_t {
    nk_kernel_kind_t kind;   /**< Any packed product's, such as nk_kernel_angulars_packed_k. */
    nk_dtype_t dtype;        /**< The pack's. */
    nk_dtype_t a_dtype;      /**< The rows': the pack's, or bf16 or f32 against narrower numbers, summed in f32. */
    nk_dtype_t sum_dtype;    /**< f32 by f32 is summed in f64, unless this is f32. */
    nk_dtype_t result_dtype; /**< f32, or except in a search bf16 or f16. After an epilogue the usual one is f32. */
    nk_jit_epilogue_t const *epilogue;
    nk_f32_t const *const *vectors; /**< One for each of its names. This list is in the host's memory. */
} nk_jit_formula_t;

/** The dtype of a formula's results. */
nk_status_t nk_jit_formula_result(nk_jit_formula_t const *formula, nk_dtype_t *result_dtype);

/** The workspace that is worth giving to any of the three calls below. They also work with none. */
nk_status_t nk_jit_fused_workspace_size(nk_jit_formula_t const *formula, nk_size_t rows, nk_size_t depth,
                                        nk_capability_t capabilities, nk_size_t *bytes);

/** nk_jit_packed_columns() for a formula. A vector of columns starts at column 0, whatever the window. */
nk_status_t nk_jit_fused_packed(nk_jit_formula_t const *formula, void const *a, void const *b_packed, void *c,
                                nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                nk_size_t c_stride, nk_size_t columns_begin, nk_size_t columns_end, void *workspace,
                                nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/**
 * For each row, the `k` best cells of that product, which is never written: the largest dots, or the least distances.
 *
 * `indices` and `values` each get `rows` x `k` cells with no gaps, best first. Ties go to the lower column, and NaN is
 * never chosen. Places that are left over get the index -1, and the worst value of the result's dtype. An index counts
 * from the pack's column 0, whatever the window. On the CPU, a value has the bits that the product would write.
 *
 * `allowed` is null, or has a bit for each of the pack's columns, which is set if it may be chosen. Column 0 is the top
 * bit of byte 0, as in u1.
 */
nk_status_t nk_jit_top_k(nk_jit_formula_t const *formula, void const *a, void const *b_packed, nk_size_t rows,
                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t columns_begin,
                         nk_size_t columns_end, nk_u8_t const *allowed, nk_size_t k, nk_i64_t *indices, void *values,
                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/**
 * The same among the cells that match: dots of at least `threshold`, or distances of at most that. `counts` gets the
 * number of each row's matches. If there are more than `capacity`, the best are kept. A capacity of 0 only counts.
 */
nk_status_t nk_jit_within(nk_jit_formula_t const *formula, void const *a, void const *b_packed, nk_size_t rows,
                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t columns_begin,
                          nk_size_t columns_end, nk_u8_t const *allowed, nk_f64_t threshold, nk_size_t capacity,
                          nk_i64_t *indices, void *values, nk_u64_t *counts, void *workspace, nk_size_t workspace_bytes,
                          nk_capability_t capabilities, nk_stream_t stream);

/**
 * Merges the results of another window or shard into `indices` and `values`, as if one search had seen both. Each side
 * has `rows` x `k` cells, and `value_dtype` is their formula's result. `offset` is added to the other side's indices:
 * it is 0 for a window, and for a shard the number of its first column. A place with the index -1 is vacant, and gets
 * the worst value if it stays so. It runs on the host, and needs no kernel.
 */
nk_status_t nk_jit_merge_top_k(nk_kernel_kind_t kind, nk_dtype_t value_dtype, nk_size_t rows, nk_size_t k,
                               nk_i64_t *indices, void *values, nk_i64_t const *other_indices, void const *other_values,
                               nk_i64_t offset);

/** As nk_jit_warm_up(), for nk_jit_fused_packed(), and for both nk_jit_top_k() and nk_jit_within(). */
nk_status_t nk_jit_warm_up_fused(nk_jit_formula_t const *formula, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_jit_warm_up_search(nk_jit_formula_t const *formula, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                  nk_capability_t capabilities, nk_stream_t stream);

/**
 * nk_attention_packed_<dtype>_best(), with queries of `query_dtype`. That is `dtype` itself, or bf16 over a pack of
 * e4m3 or of any block-scaled dtype. Its workspace is the one reported for `dtype`.
 */
nk_status_t nk_jit_attention_mixed(nk_dtype_t query_dtype, nk_dtype_t dtype, nk_size_t head_count,
                                   nk_size_t key_value_head_count, nk_size_t depth, nk_u32_t const *query_offsets,
                                   nk_size_t query_token_count, nk_f32_t scale, nk_size_t keys_before,
                                   nk_size_t keys_after, void const *queries, nk_size_t query_stride,
                                   void const *key_value_packed, nk_f32_t *output, nk_size_t output_stride,
                                   nk_f32_t *log_sum_exp, nk_size_t tasks_begin, nk_size_t tasks_end, void *workspace,
                                   nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/** As nk_jit_warm_up(), for that. */
nk_status_t nk_jit_warm_up_attention_mixed(nk_dtype_t query_dtype, nk_dtype_t dtype, nk_size_t rows, nk_size_t depth,
                                           nk_capability_t capabilities, nk_stream_t stream);

/* Block-scaled matrices that a cast writes. Each has the layout of its nk_<dtype>_cref_t. */
typedef struct nk_nvfp4_ref_t {
    nk_e2m1x2_t *elements;
    nk_ue4m3_t *scales;
    nk_f32_t const *tensor_scale; /**< Read, never written: see nk_jit_tensor_scale(). Null stands for 1. */
} nk_nvfp4_ref_t;

typedef struct nk_mxfp4_ref_t {
    nk_e2m1x2_t *elements;
    nk_ue8m0_t *scales;
} nk_mxfp4_ref_t;

typedef struct nk_mxfp6e2m3_ref_t {
    nk_e2m3_t *elements;
    nk_ue8m0_t *scales;
} nk_mxfp6e2m3_ref_t;

typedef struct nk_mxfp6e3m2_ref_t {
    nk_e3m2_t *elements;
    nk_ue8m0_t *scales;
} nk_mxfp6e3m2_ref_t;

typedef struct nk_mxfp8e4m3_ref_t {
    nk_e4m3_t *elements;
    nk_ue8m0_t *scales;
} nk_mxfp8e4m3_ref_t;

typedef struct nk_mxfp8e5m2_ref_t {
    nk_e5m2_t *elements;
    nk_ue8m0_t *scales;
} nk_mxfp8e5m2_ref_t;

/** Zero, or some of the flags below joined with `|`. Any other bit is refused. */
typedef nk_u32_t nk_jit_cast_flags_t;

enum {
    /** That side has 4-bit codes with the even element in bits 0 to 3, as PyTorch and most checkpoints do. */
    nk_jit_from_low_nibble_first_k = 1 << 0,
    nk_jit_to_low_nibble_first_k = 1 << 1
};

/**
 * Converts a matrix of `rows` x `depth` elements. One of the dtypes is f32 or bf16, and the other is any that has
 * products. Or both are one 4-bit dtype, whose codes and scales are then copied, to change the order of the nibbles.
 *
 * Values round to nearest even and saturate, and a cast to a block-scaled dtype chooses the scales. docs/dtypes.md has
 * the rules. A block-scaled `from` is the address of an nk_<dtype>_cref_t, and such a `to` of an nk_<dtype>_ref_t.
 * Strides are in bytes. The matrices must not overlap, except that a copy may be in place. Rows are independent, so
 * threads can share them out.
 */
nk_status_t nk_jit_cast(nk_dtype_t from_dtype, void const *from, nk_dtype_t to_dtype, void *to, nk_size_t rows,
                        nk_size_t depth, nk_size_t from_stride, nk_size_t to_stride, nk_jit_cast_flags_t flags,
                        nk_capability_t capabilities, nk_stream_t stream);

/**
 * Writes the tensor scale with which a matrix of f32 or bf16 fills the range of `to_dtype`, which is nk_nvfp4_k: its
 * largest finite magnitude over 6 x 448, or 0 if it has none. That of a matrix in parts is the largest of the parts'.
 * On a GPU, `tensor_scale` is memory that the device reaches, so a cast can be queued straight after.
 */
nk_status_t nk_jit_tensor_scale(nk_dtype_t from_dtype, void const *from, nk_dtype_t to_dtype, nk_f32_t *tensor_scale,
                                nk_size_t rows, nk_size_t depth, nk_size_t from_stride, nk_capability_t capabilities,
                                nk_stream_t stream);

/** As nk_jit_warm_up(), for nk_jit_cast() and, if `to_dtype` has a tensor scale, for nk_jit_tensor_scale(). */
nk_status_t nk_jit_warm_up_cast(nk_dtype_t from_dtype, nk_dtype_t to_dtype, nk_jit_cast_flags_t flags,
                                nk_capability_t capabilities, nk_stream_t stream);

/**
 * The bookkeeping of a key-value cache: a pack for numkong/attention.h whose segments grow and shrink. The pack's bytes
 * belong to the caller, who hands them to attention like any other pack, and gets the bits that a fresh one would give.
 *
 * A pack has one handle at a time. Threads may work on different segments at once, but a call that changes a segment
 * must not overlap any other use of it. On a GPU, calls queue in the order of their stream, and the handle answers for
 * what has been queued. Finish one stream's calls before using the cache on another.
 */
typedef struct nk_jit_kv_cache_t nk_jit_kv_cache_t;

/**
 * The size of a cache with `segment_count` segments, each of at most `segment_capacity` tokens, that has room for
 * `token_capacity` tokens in all however they fall into the segments. `dtype` is any that has attention.
 * `segment_count` x `segment_capacity` must fit in 32 bits.
 */
nk_status_t nk_jit_kv_cache_size(nk_dtype_t dtype, nk_size_t key_value_head_count, nk_size_t depth,
                                 nk_size_t token_capacity, nk_size_t segment_count, nk_size_t segment_capacity,
                                 nk_capability_t capabilities, nk_size_t *bytes);

/**
 * Makes a cache of empty segments in `key_value_packed`, whose `bytes` are at least that size and need not be cleared.
 * The key offset of segment s is s x `segment_capacity`. After a failure `*cache` is null.
 */
nk_status_t nk_jit_kv_cache_reserve(nk_dtype_t dtype, nk_size_t key_value_head_count, nk_size_t depth,
                                    nk_size_t token_capacity, nk_size_t segment_count, nk_size_t segment_capacity,
                                    void *key_value_packed, nk_size_t bytes, nk_jit_kv_cache_t **cache,
                                    nk_capability_t capabilities, nk_stream_t stream);

/**
 * Makes a handle for a cache that was reserved earlier, and may since have been copied or stored. It checks the whole
 * directory against `bytes`, and on a GPU waits for the stream to do so. After a failure `*cache` is null.
 */
nk_status_t nk_jit_kv_cache_open(nk_dtype_t dtype, void *key_value_packed, nk_size_t bytes, nk_jit_kv_cache_t **cache,
                                 nk_capability_t capabilities, nk_stream_t stream);

/**
 * Adds `token_count` rows of `keys` and `values`, matrices as packing takes them, to the end of a segment. The cost
 * does not depend on the segment's length. It adds all or none: past the segment's capacity it gives
 * nk_unexpected_dimensions_k, and nk_bad_alloc_k if the cache is full.
 */
nk_status_t nk_jit_kv_cache_append(nk_jit_kv_cache_t *cache, nk_size_t segment, void const *keys, nk_size_t key_stride,
                                   void const *values, nk_size_t value_stride, nk_size_t token_count,
                                   nk_stream_t stream);

/** Keeps the first `length` tokens of a segment, and lets any segment use the room of the rest. 0 frees it. */
nk_status_t nk_jit_kv_cache_truncate(nk_jit_kv_cache_t *cache, nk_size_t segment, nk_size_t length, nk_stream_t stream);

/** The tokens that a segment holds. */
nk_status_t nk_jit_kv_cache_length(nk_jit_kv_cache_t const *cache, nk_size_t segment, nk_size_t *length);

/** The most tokens that can be appended to a segment, unless another takes the room first. */
nk_status_t nk_jit_kv_cache_room(nk_jit_kv_cache_t const *cache, nk_size_t segment, nk_size_t *token_count);

/** Frees the handle, which may be null. The pack stays as it is, and queued calls still finish. */
nk_status_t nk_jit_kv_cache_close(nk_jit_kv_cache_t *cache);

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
