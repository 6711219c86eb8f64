/* Scalar types, and the constants that name statuses, dtypes and verbs. */
#ifndef NUMKONG_TYPES_H
#define NUMKONG_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* C lets an enum hold any int. C++ does only when told, and the library must be able to refuse any value. */
#ifdef __cplusplus
#define NUMKONG_ANY_INT : int
extern "C" {
#else
#define NUMKONG_ANY_INT
#endif

/** Counts, and sizes and strides in bytes. */
typedef size_t nk_size_t;
#define NUMKONG_SIZE_MAX SIZE_MAX

/** Where a GPU call is queued. Pass null on the CPU. */
typedef void *nk_stream_t;

/** The alignment, in bytes, that a workspace needs and that allocated memory has. */
enum { nk_default_alignment_k = 128 };

typedef signed char nk_i8_t;
typedef int16_t nk_i16_t;
typedef int32_t nk_i32_t;
typedef int64_t nk_i64_t;
typedef unsigned char nk_u8_t;
typedef uint16_t nk_u16_t;
typedef uint32_t nk_u32_t;
typedef uint64_t nk_u64_t;
typedef float nk_f32_t;
typedef double nk_f64_t;

/* Narrow numbers travel as their bits. */
typedef unsigned short nk_f16_t;   /**< IEEE 754 binary16. */
typedef unsigned short nk_bf16_t;  /**< The upper half of an f32. */
typedef unsigned char nk_e4m3_t;   /**< Reaches 448. No infinities; all seven low bits set is NaN. */
typedef unsigned char nk_e5m2_t;   /**< The upper half of an f16. */
typedef unsigned char nk_e2m3_t;   /**< Bits 0 to 5; every code is finite. */
typedef unsigned char nk_e3m2_t;   /**< Bits 0 to 5; every code is finite. */
typedef unsigned char nk_e2m1x2_t; /**< Two 4-bit floats, the first in bits 4 to 7. */
typedef unsigned char nk_i4x2_t;   /**< Two signed nibbles, the first in bits 4 to 7. */
typedef unsigned char nk_u4x2_t;   /**< Two unsigned nibbles, the first in bits 4 to 7. */
typedef unsigned char nk_u1x8_t;   /**< Eight bits, the first in bit 7. */
typedef unsigned char nk_ue8m0_t;  /**< A power of two with bias 127, except that 0 is zero and 255 is NaN. */
typedef unsigned char nk_ue4m3_t;  /**< The magnitude of an e4m3. */

/** A block-scaled matrix: each run of 16 elements has a scale, and the whole has one more. */
typedef struct nk_nvfp4_cref_t {
    nk_e2m1x2_t const *elements;
    nk_ue4m3_t const *scales;
    nk_f32_t const *tensor_scale; /**< Null stands for 1. */
} nk_nvfp4_cref_t;

/* The microscaling formats: each run of 32 elements has a scale. */
typedef struct nk_mxfp4_cref_t {
    nk_e2m1x2_t const *elements;
    nk_ue8m0_t const *scales;
} nk_mxfp4_cref_t;

typedef struct nk_mxfp6e2m3_cref_t {
    nk_e2m3_t const *elements;
    nk_ue8m0_t const *scales;
} nk_mxfp6e2m3_cref_t;

typedef struct nk_mxfp6e3m2_cref_t {
    nk_e3m2_t const *elements;
    nk_ue8m0_t const *scales;
} nk_mxfp6e3m2_cref_t;

typedef struct nk_mxfp8e4m3_cref_t {
    nk_e4m3_t const *elements;
    nk_ue8m0_t const *scales;
} nk_mxfp8e4m3_cref_t;

typedef struct nk_mxfp8e5m2_cref_t {
    nk_e5m2_t const *elements;
    nk_ue8m0_t const *scales;
} nk_mxfp8e5m2_cref_t;

/** What a call returns. After a failure, nk_jit_last_error() of numkong/jit.h says why. */
typedef enum NUMKONG_ANY_INT {
    nk_success_k = 0,
    nk_bad_alloc_k = -10,              /**< Memory, or a thread to compile on, could not be had. */
    nk_unexpected_dimensions_k = -15,  /**< A pointer, shape, stride or size breaks a rule. */
    nk_missing_gpu_k = -16,            /**< No driver, or no such device. */
    nk_device_code_mismatch_k = -17,   /**< The device cannot run this call as it stands. */
    nk_device_memory_mismatch_k = -18, /**< The device cannot reach a pointer. */
    nk_missing_kernel_k = -19,         /**< Nothing in the mask can serve the call. */
    nk_misaligned_k = -20,             /**< A pointer lacks the alignment that it needs. */
    nk_pack_mismatch_k = -21,          /**< Not a pack, or one of another dtype or capability. */
    nk_missing_library_k = -22         /**< A kernel has to be compiled, and the compiler does not load. */
} nk_status_t;

/** One bit for each scalar type. A block-scaled type has two: its element's and its scale's. */
typedef enum NUMKONG_ANY_INT {
    nk_dtype_unknown_k = 0,
    nk_u1_k = 1 << 1,
    nk_i8_k = 1 << 2,
    nk_i16_k = 1 << 3,
    nk_i32_k = 1 << 4,
    nk_i64_k = 1 << 5,
    nk_u8_k = 1 << 6,
    nk_u16_k = 1 << 7,
    nk_u32_k = 1 << 8,
    nk_u64_k = 1 << 9,
    nk_f64_k = 1 << 10,
    nk_f32_k = 1 << 11,
    nk_f16_k = 1 << 12,
    nk_bf16_k = 1 << 13,
    nk_e4m3_k = 1 << 14,
    nk_e5m2_k = 1 << 15,
    nk_i4_k = 1 << 16,
    nk_u4_k = 1 << 17,
    nk_e2m3_k = 1 << 18,
    nk_e3m2_k = 1 << 19,
    nk_e2m1_k = 1 << 24,
    nk_ue8m0_k = 1 << 25,
    nk_ue4m3_k = 1 << 26,
    nk_nvfp4_k = nk_e2m1_k | nk_ue4m3_k,
    nk_mxfp4_k = nk_e2m1_k | nk_ue8m0_k,
    nk_mxfp6e2m3_k = nk_e2m3_k | nk_ue8m0_k,
    nk_mxfp6e3m2_k = nk_e3m2_k | nk_ue8m0_k,
    nk_mxfp8e4m3_k = nk_e4m3_k | nk_ue8m0_k,
    nk_mxfp8e5m2_k = nk_e5m2_k | nk_ue8m0_k
} nk_dtype_t;

/** The verbs that a finder can be asked for. */
typedef enum NUMKONG_ANY_INT {
    nk_kernel_unknown_k = 0,

    nk_kernel_dots_pack_size_k = 'P',
    nk_kernel_dots_pack_k = 'Q',
    nk_kernel_dots_packed_shape_k = 'J',
    nk_kernel_dots_packed_k = 'G',
    nk_kernel_dots_packed_workspace_size_k = '!',
    nk_kernel_dots_symmetric_k = 'y',
    nk_kernel_dots_symmetric_workspace_size_k = '#',

    nk_kernel_angulars_packed_k = 'N',
    nk_kernel_angulars_packed_workspace_size_k = '$',
    nk_kernel_angulars_symmetric_k = 'n',
    nk_kernel_angulars_symmetric_workspace_size_k = '%',
    nk_kernel_euclideans_packed_k = 'E',
    nk_kernel_euclideans_packed_workspace_size_k = '&',
    nk_kernel_euclideans_symmetric_k = 'D',
    nk_kernel_euclideans_symmetric_workspace_size_k = ',',

    nk_kernel_hammings_packed_k = 'M',
    nk_kernel_hammings_packed_workspace_size_k = '.',
    nk_kernel_hammings_symmetric_k = 'Y',
    nk_kernel_hammings_symmetric_workspace_size_k = ':',
    nk_kernel_jaccards_packed_k = 'p',
    nk_kernel_jaccards_packed_workspace_size_k = ';',
    nk_kernel_jaccards_symmetric_k = 'Z',
    nk_kernel_jaccards_symmetric_workspace_size_k = '=',

    nk_kernel_attention_pack_size_k = 'B',
    nk_kernel_attention_pack_k = 'V',
    nk_kernel_attention_packed_shape_k = 'z',
    nk_kernel_attention_packed_k = 'F',
    nk_kernel_attention_packed_workspace_size_k = '[',
    nk_kernel_attention_packed_gradients_k = 'g',
    nk_kernel_attention_packed_gradients_workspace_size_k = ']',
    nk_kernel_attention_rope_k = 'I'
} nk_kernel_kind_t;

/** The cells of a grid that lie near its diagonal. NUMKONG_SIZE_MAX leaves a side open. */
typedef struct nk_diagonal_band_t {
    nk_size_t subdiagonals;   /**< How far left of the diagonal it reaches: attention's `keys_before`. */
    nk_size_t superdiagonals; /**< How far right: attention's `keys_after`. */
} nk_diagonal_band_t;

/** How much of a tile a band holds: none of it, all of it, or a part. */
typedef enum nk_diagonal_band_coverage_t NUMKONG_ANY_INT {
    nk_diagonal_band_outside_k = 0,
    nk_diagonal_band_inside_k = 1,
    nk_diagonal_band_crossing_k = 2
} nk_diagonal_band_coverage_t;

/** "success" for nk_success_k, and so on; "unknown" for any other number. The text is never freed. */
char const *nk_status_name(nk_status_t status);

/** "bf16" for nk_bf16_k, and so on; "unknown" for any other number. The text is never freed. */
char const *nk_dtype_name(nk_dtype_t dtype);

/** The dtype that the first `length` characters of `text` name, or nk_dtype_unknown_k. */
nk_dtype_t nk_dtype_named(char const *text, nk_size_t length);

#ifdef __cplusplus
}
#endif

#endif
