/*
 * Matrices of distances between vectors. The arguments, the packs and the rules are those of numkong/dots.h.
 *
 * With d the dot of two vectors and p and q their squared norms, a NaN d gives NaN, and otherwise:
 *   angular     1 - d / sqrt(p q), kept within [0, 2]. Two zero vectors are 0 apart, and any other d of 0 gives 1.
 *   Euclidean   sqrt(p + q - 2 d), and 0 if rounding makes that sum negative.
 * A symmetric result has zeros on its diagonal. So that no norm wraps, a depth may be at most 131,071 for i8, 66,051
 * for u8, 33,554,431 for i4 and 19,088,743 for u4.
 */
#ifndef NUMKONG_SPATIALS_H
#define NUMKONG_SPATIALS_H

#include "numkong/dots.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The workspace that speeds up packed angular distances. 0 means that none would help. */
nk_status_t nk_angulars_packed_workspace_size_bf16_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_f16_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                       nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_f32_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                       nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_f64_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                       nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_i8_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                      nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_u8_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                      nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_i4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                      nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_u4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                      nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_e4m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_e5m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_e2m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_e3m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_e2m1_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_nvfp4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_mxfp4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_mxfp6e2m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_mxfp6e3m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_mxfp8e4m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_packed_workspace_size_mxfp8e5m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                             nk_capability_t capabilities, nk_size_t *bytes);

/* Sets c[i][j] to the angular distance between row i of A and row j of the packed B. */
nk_status_t nk_angulars_packed_bf16_best(nk_bf16_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_angulars_packed_f16_best(nk_f16_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                        nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                        void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                        nk_stream_t stream);
nk_status_t nk_angulars_packed_f32_best(nk_f32_t const *a, void const *b_packed, nk_f64_t *c, nk_size_t rows,
                                        nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                        void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                        nk_stream_t stream);
nk_status_t nk_angulars_packed_f64_best(nk_f64_t const *a, void const *b_packed, nk_f64_t *c, nk_size_t rows,
                                        nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                        void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                        nk_stream_t stream);
nk_status_t nk_angulars_packed_i8_best(nk_i8_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                       nk_stream_t stream);
nk_status_t nk_angulars_packed_u8_best(nk_u8_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                       nk_stream_t stream);
nk_status_t nk_angulars_packed_i4_best(nk_i4x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                       nk_stream_t stream);
nk_status_t nk_angulars_packed_u4_best(nk_u4x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                       nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                       void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                       nk_stream_t stream);
nk_status_t nk_angulars_packed_e4m3_best(nk_e4m3_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_angulars_packed_e5m2_best(nk_e5m2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_angulars_packed_e2m3_best(nk_e2m3_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_angulars_packed_e3m2_best(nk_e3m2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_angulars_packed_e2m1_best(nk_e2m1x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_angulars_packed_nvfp4_best(nk_nvfp4_cref_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                          void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                          nk_stream_t stream);
nk_status_t nk_angulars_packed_mxfp4_best(nk_mxfp4_cref_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                          void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                          nk_stream_t stream);
nk_status_t nk_angulars_packed_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                              nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                              nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                              nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_packed_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                              nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                              nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                              nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_packed_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                              nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                              nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                              nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_packed_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                              nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                              nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                              nk_capability_t capabilities, nk_stream_t stream);

/* The workspace that speeds up this window of symmetric angular distances. */
nk_status_t nk_angulars_symmetric_workspace_size_bf16_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_f16_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                          nk_size_t rows_end, nk_capability_t capabilities,
                                                          nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_f32_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                          nk_size_t rows_end, nk_capability_t capabilities,
                                                          nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_f64_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                          nk_size_t rows_end, nk_capability_t capabilities,
                                                          nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_i8_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                         nk_size_t rows_end, nk_capability_t capabilities,
                                                         nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_u8_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                         nk_size_t rows_end, nk_capability_t capabilities,
                                                         nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_i4_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                         nk_size_t rows_end, nk_capability_t capabilities,
                                                         nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_u4_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                         nk_size_t rows_end, nk_capability_t capabilities,
                                                         nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_e4m3_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_e5m2_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_e2m3_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_e3m2_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_e2m1_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_nvfp4_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_mxfp4_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_mxfp6e2m3_best(nk_size_t vector_count, nk_size_t depth,
                                                                nk_size_t rows_begin, nk_size_t rows_end,
                                                                nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_mxfp6e3m2_best(nk_size_t vector_count, nk_size_t depth,
                                                                nk_size_t rows_begin, nk_size_t rows_end,
                                                                nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_mxfp8e4m3_best(nk_size_t vector_count, nk_size_t depth,
                                                                nk_size_t rows_begin, nk_size_t rows_end,
                                                                nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_angulars_symmetric_workspace_size_mxfp8e5m2_best(nk_size_t vector_count, nk_size_t depth,
                                                                nk_size_t rows_begin, nk_size_t rows_end,
                                                                nk_capability_t capabilities, nk_size_t *bytes);

/* Sets result[i][j] to the angular distance between vectors i and j, for i in the window and j >= i. */
nk_status_t nk_angulars_symmetric_bf16_best(nk_bf16_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_angulars_symmetric_f16_best(nk_f16_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                           nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                           nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                           nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_f32_best(nk_f32_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                           nk_size_t stride, nk_f64_t *result, nk_size_t result_stride,
                                           nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                           nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_f64_best(nk_f64_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                           nk_size_t stride, nk_f64_t *result, nk_size_t result_stride,
                                           nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                           nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_i8_best(nk_i8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                          nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                          nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_u8_best(nk_u8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                          nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                          nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_i4_best(nk_i4x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                          nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                          nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_u4_best(nk_u4x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                          nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                          nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                          nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_e4m3_best(nk_e4m3_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_angulars_symmetric_e5m2_best(nk_e5m2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_angulars_symmetric_e2m3_best(nk_e2m3_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_angulars_symmetric_e3m2_best(nk_e3m2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_angulars_symmetric_e2m1_best(nk_e2m1x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_angulars_symmetric_nvfp4_best(nk_nvfp4_cref_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                             nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                             nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                             nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_angulars_symmetric_mxfp4_best(nk_mxfp4_cref_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                             nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                             nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                             nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_angulars_symmetric_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *vectors, nk_size_t vector_count,
                                                 nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                 nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                 void *workspace, nk_size_t workspace_bytes,
                                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *vectors, nk_size_t vector_count,
                                                 nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                 nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                 void *workspace, nk_size_t workspace_bytes,
                                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *vectors, nk_size_t vector_count,
                                                 nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                 nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                 void *workspace, nk_size_t workspace_bytes,
                                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_angulars_symmetric_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *vectors, nk_size_t vector_count,
                                                 nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                 nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                 void *workspace, nk_size_t workspace_bytes,
                                                 nk_capability_t capabilities, nk_stream_t stream);

/* The workspace that speeds up packed Euclidean distances. 0 means that none would help. */
nk_status_t nk_euclideans_packed_workspace_size_bf16_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                          nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_f16_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_f32_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_f64_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_i8_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_u8_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_i4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_u4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                        nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_e4m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                          nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_e5m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                          nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_e2m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                          nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_e3m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                          nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_e2m1_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                          nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_nvfp4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_mxfp4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_mxfp6e2m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                               nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_mxfp6e3m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                               nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_mxfp8e4m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                               nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_packed_workspace_size_mxfp8e5m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                               nk_capability_t capabilities, nk_size_t *bytes);

/* Sets c[i][j] to the Euclidean distance between row i of A and row j of the packed B. */
nk_status_t nk_euclideans_packed_bf16_best(nk_bf16_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                           void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                           nk_stream_t stream);
nk_status_t nk_euclideans_packed_f16_best(nk_f16_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                          void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                          nk_stream_t stream);
nk_status_t nk_euclideans_packed_f32_best(nk_f32_t const *a, void const *b_packed, nk_f64_t *c, nk_size_t rows,
                                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                          void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                          nk_stream_t stream);
nk_status_t nk_euclideans_packed_f64_best(nk_f64_t const *a, void const *b_packed, nk_f64_t *c, nk_size_t rows,
                                          nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                          void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                          nk_stream_t stream);
nk_status_t nk_euclideans_packed_i8_best(nk_i8_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_euclideans_packed_u8_best(nk_u8_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_euclideans_packed_i4_best(nk_i4x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_euclideans_packed_u4_best(nk_u4x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                         nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                         void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                         nk_stream_t stream);
nk_status_t nk_euclideans_packed_e4m3_best(nk_e4m3_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                           void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                           nk_stream_t stream);
nk_status_t nk_euclideans_packed_e5m2_best(nk_e5m2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                           void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                           nk_stream_t stream);
nk_status_t nk_euclideans_packed_e2m3_best(nk_e2m3_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                           void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                           nk_stream_t stream);
nk_status_t nk_euclideans_packed_e3m2_best(nk_e3m2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                           void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                           nk_stream_t stream);
nk_status_t nk_euclideans_packed_e2m1_best(nk_e2m1x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                           nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                           void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                           nk_stream_t stream);
nk_status_t nk_euclideans_packed_nvfp4_best(nk_nvfp4_cref_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                            nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                            void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_euclideans_packed_mxfp4_best(nk_mxfp4_cref_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                            nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                            void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_euclideans_packed_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                                nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                                nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_euclideans_packed_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                                nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                                nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_euclideans_packed_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                                nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                                nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_euclideans_packed_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                                nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                                nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                                nk_capability_t capabilities, nk_stream_t stream);

/* The workspace that speeds up this window of symmetric Euclidean distances. */
nk_status_t nk_euclideans_symmetric_workspace_size_bf16_best(nk_size_t vector_count, nk_size_t depth,
                                                             nk_size_t rows_begin, nk_size_t rows_end,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_f16_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_f32_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_f64_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_i8_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_u8_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_i4_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_u4_best(nk_size_t vector_count, nk_size_t depth,
                                                           nk_size_t rows_begin, nk_size_t rows_end,
                                                           nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_e4m3_best(nk_size_t vector_count, nk_size_t depth,
                                                             nk_size_t rows_begin, nk_size_t rows_end,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_e5m2_best(nk_size_t vector_count, nk_size_t depth,
                                                             nk_size_t rows_begin, nk_size_t rows_end,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_e2m3_best(nk_size_t vector_count, nk_size_t depth,
                                                             nk_size_t rows_begin, nk_size_t rows_end,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_e3m2_best(nk_size_t vector_count, nk_size_t depth,
                                                             nk_size_t rows_begin, nk_size_t rows_end,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_e2m1_best(nk_size_t vector_count, nk_size_t depth,
                                                             nk_size_t rows_begin, nk_size_t rows_end,
                                                             nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_nvfp4_best(nk_size_t vector_count, nk_size_t depth,
                                                              nk_size_t rows_begin, nk_size_t rows_end,
                                                              nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_mxfp4_best(nk_size_t vector_count, nk_size_t depth,
                                                              nk_size_t rows_begin, nk_size_t rows_end,
                                                              nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_mxfp6e2m3_best(nk_size_t vector_count, nk_size_t depth,
                                                                  nk_size_t rows_begin, nk_size_t rows_end,
                                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_mxfp6e3m2_best(nk_size_t vector_count, nk_size_t depth,
                                                                  nk_size_t rows_begin, nk_size_t rows_end,
                                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_mxfp8e4m3_best(nk_size_t vector_count, nk_size_t depth,
                                                                  nk_size_t rows_begin, nk_size_t rows_end,
                                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_euclideans_symmetric_workspace_size_mxfp8e5m2_best(nk_size_t vector_count, nk_size_t depth,
                                                                  nk_size_t rows_begin, nk_size_t rows_end,
                                                                  nk_capability_t capabilities, nk_size_t *bytes);

/* Sets result[i][j] to the Euclidean distance between vectors i and j, for i in the window and j >= i. */
nk_status_t nk_euclideans_symmetric_bf16_best(nk_bf16_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                              nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                              nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                              nk_size_t workspace_bytes, nk_capability_t capabilities,
                                              nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_f16_best(nk_f16_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                             nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                             nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                             nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_f32_best(nk_f32_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                             nk_size_t stride, nk_f64_t *result, nk_size_t result_stride,
                                             nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                             nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_f64_best(nk_f64_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                             nk_size_t stride, nk_f64_t *result, nk_size_t result_stride,
                                             nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                             nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_i8_best(nk_i8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_u8_best(nk_u8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_i4_best(nk_i4x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_u4_best(nk_u4x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                            nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                            nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                            nk_size_t workspace_bytes, nk_capability_t capabilities,
                                            nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_e4m3_best(nk_e4m3_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                              nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                              nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                              nk_size_t workspace_bytes, nk_capability_t capabilities,
                                              nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_e5m2_best(nk_e5m2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                              nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                              nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                              nk_size_t workspace_bytes, nk_capability_t capabilities,
                                              nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_e2m3_best(nk_e2m3_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                              nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                              nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                              nk_size_t workspace_bytes, nk_capability_t capabilities,
                                              nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_e3m2_best(nk_e3m2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                              nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                              nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                              nk_size_t workspace_bytes, nk_capability_t capabilities,
                                              nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_e2m1_best(nk_e2m1x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                              nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                              nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                              nk_size_t workspace_bytes, nk_capability_t capabilities,
                                              nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_nvfp4_best(nk_nvfp4_cref_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                               nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                               nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                               nk_size_t workspace_bytes, nk_capability_t capabilities,
                                               nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_mxfp4_best(nk_mxfp4_cref_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                               nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                               nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                               nk_size_t workspace_bytes, nk_capability_t capabilities,
                                               nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *vectors, nk_size_t vector_count,
                                                   nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                   nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                   void *workspace, nk_size_t workspace_bytes,
                                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *vectors, nk_size_t vector_count,
                                                   nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                   nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                   void *workspace, nk_size_t workspace_bytes,
                                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *vectors, nk_size_t vector_count,
                                                   nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                   nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                   void *workspace, nk_size_t workspace_bytes,
                                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_euclideans_symmetric_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *vectors, nk_size_t vector_count,
                                                   nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                                   nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                                   void *workspace, nk_size_t workspace_bytes,
                                                   nk_capability_t capabilities, nk_stream_t stream);

/* What the finder returns, under the name of each verb and of the family. */
typedef nk_dots_packed_workspace_size_punned_t nk_angulars_packed_workspace_size_punned_t;
typedef nk_dots_packed_punned_t nk_angulars_packed_punned_t;
typedef nk_dots_symmetric_workspace_size_punned_t nk_angulars_symmetric_workspace_size_punned_t;
typedef nk_dots_symmetric_punned_t nk_angulars_symmetric_punned_t;

typedef nk_dots_packed_workspace_size_punned_t nk_euclideans_packed_workspace_size_punned_t;
typedef nk_dots_packed_punned_t nk_euclideans_packed_punned_t;
typedef nk_dots_symmetric_workspace_size_punned_t nk_euclideans_symmetric_workspace_size_punned_t;
typedef nk_dots_symmetric_punned_t nk_euclideans_symmetric_punned_t;

typedef nk_dots_packed_workspace_size_punned_t nk_spatials_packed_workspace_size_punned_t;
typedef nk_dots_packed_punned_t nk_spatials_packed_punned_t;
typedef nk_dots_symmetric_workspace_size_punned_t nk_spatials_symmetric_workspace_size_punned_t;
typedef nk_dots_symmetric_punned_t nk_spatials_symmetric_punned_t;

/** As nk_dots_find_kernel(), for the verbs above. */
nk_status_t nk_spatials_find_kernel(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_capability_t capabilities,
                                    nk_kernel_punned_t *kernel, nk_capability_t *capability);

#ifdef __cplusplus
}
#endif

#endif
