/*
 * Matrices of distances between sets of bits. The arguments, the packs and the rules are those of numkong/dots.h, so a
 * depth counts bits and is a multiple of 8.
 *
 *   Hamming   The number of bits in which two rows differ.
 *   Jaccard   That number over the number of bits that either row has set. Two empty rows are 0 apart.
 */
#ifndef NUMKONG_SETS_H
#define NUMKONG_SETS_H

#include "numkong/dots.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The workspace that speeds up packed Hamming distances. 0 means that none would help. */
nk_status_t nk_hammings_packed_workspace_size_u1_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                      nk_capability_t capabilities, nk_size_t *bytes);

/* Sets c[i][j] to the Hamming distance between row i of A and row j of the packed B. */
nk_status_t nk_hammings_packed_u1_best(nk_u1x8_t const *a, void const *b_packed, nk_u32_t *c, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                       nk_stream_t stream);

/* The workspace that speeds up this window of symmetric Hamming distances. */
nk_status_t nk_hammings_symmetric_workspace_size_u1_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                         nk_size_t rows_end, nk_capability_t capabilities,
                                                         nk_size_t *bytes);

/* Sets result[i][j] to the Hamming distance between vectors i and j, for i in the window and j >= i. */
nk_status_t nk_hammings_symmetric_u1_best(nk_u1x8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                          nk_size_t stride, nk_u32_t *result, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                          nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/* The workspace that speeds up packed Jaccard distances. 0 means that none would help. */
nk_status_t nk_jaccards_packed_workspace_size_u1_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                      nk_capability_t capabilities, nk_size_t *bytes);

/* Sets c[i][j] to the Jaccard distance between row i of A and row j of the packed B. */
nk_status_t nk_jaccards_packed_u1_best(nk_u1x8_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                       nk_stream_t stream);

/* The workspace that speeds up this window of symmetric Jaccard distances. */
nk_status_t nk_jaccards_symmetric_workspace_size_u1_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                         nk_size_t rows_end, nk_capability_t capabilities,
                                                         nk_size_t *bytes);

/* Sets result[i][j] to the Jaccard distance between vectors i and j, for i in the window and j >= i. */
nk_status_t nk_jaccards_symmetric_u1_best(nk_u1x8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                          nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                          nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);

/* What the finder returns, under the name of each verb and of the family. */
typedef nk_dots_packed_workspace_size_punned_t nk_hammings_packed_workspace_size_punned_t;
typedef nk_dots_packed_punned_t nk_hammings_packed_punned_t;
typedef nk_dots_symmetric_workspace_size_punned_t nk_hammings_symmetric_workspace_size_punned_t;
typedef nk_dots_symmetric_punned_t nk_hammings_symmetric_punned_t;

typedef nk_dots_packed_workspace_size_punned_t nk_jaccards_packed_workspace_size_punned_t;
typedef nk_dots_packed_punned_t nk_jaccards_packed_punned_t;
typedef nk_dots_symmetric_workspace_size_punned_t nk_jaccards_symmetric_workspace_size_punned_t;
typedef nk_dots_symmetric_punned_t nk_jaccards_symmetric_punned_t;

typedef nk_dots_packed_workspace_size_punned_t nk_sets_packed_workspace_size_punned_t;
typedef nk_dots_packed_punned_t nk_sets_packed_punned_t;
typedef nk_dots_symmetric_workspace_size_punned_t nk_sets_symmetric_workspace_size_punned_t;
typedef nk_dots_symmetric_punned_t nk_sets_symmetric_punned_t;

/** As nk_dots_find_kernel(), for the verbs above. */
nk_status_t nk_sets_find_kernel(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_capability_t capabilities,
                                nk_kernel_punned_t *kernel, nk_capability_t *capability);

#ifdef __cplusplus
}
#endif

#endif
