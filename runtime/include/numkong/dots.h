/*
 * Matrices of dot products: C = A x B^T with B packed once, and the upper triangle of A x A^T.
 *
 * Matrices are row-major, at any alignment, with strides in bytes. A workspace is optional: pass null and 0, or at
 * least the size reported, aligned to nk_default_alignment_k. Integer results wrap. A call that fails writes nothing.
 * The first call for a kind of shape compiles its kernel; later ones allocate nothing and take no lock.
 *
 * A depth counts elements, and must be whole bytes and whole blocks. A block-scaled matrix is passed as the address of
 * its nk_<dtype>_cref_t, which is read during the call. Its stride counts the bytes of its codes and must be whole
 * blocks; the scales' rows are as many bytes apart as the stride has blocks. The dot of two rows of u1 is the number of
 * bits that both have set.
 */
#ifndef NUMKONG_DOTS_H
#define NUMKONG_DOTS_H

#include "numkong/capabilities.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The size of the pack for a B of `columns` rows, each of `depth` elements. */
nk_status_t nk_dots_pack_size_bf16_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                        nk_size_t *bytes);
nk_status_t nk_dots_pack_size_f16_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                       nk_size_t *bytes);
nk_status_t nk_dots_pack_size_f32_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                       nk_size_t *bytes);
nk_status_t nk_dots_pack_size_f64_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                       nk_size_t *bytes);
nk_status_t nk_dots_pack_size_i8_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                      nk_size_t *bytes);
nk_status_t nk_dots_pack_size_u8_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                      nk_size_t *bytes);
nk_status_t nk_dots_pack_size_i4_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                      nk_size_t *bytes);
nk_status_t nk_dots_pack_size_u4_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                      nk_size_t *bytes);
nk_status_t nk_dots_pack_size_e4m3_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                        nk_size_t *bytes);
nk_status_t nk_dots_pack_size_e5m2_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                        nk_size_t *bytes);
nk_status_t nk_dots_pack_size_e2m3_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                        nk_size_t *bytes);
nk_status_t nk_dots_pack_size_e3m2_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                        nk_size_t *bytes);
nk_status_t nk_dots_pack_size_e2m1_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                        nk_size_t *bytes);
nk_status_t nk_dots_pack_size_nvfp4_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                         nk_size_t *bytes);
nk_status_t nk_dots_pack_size_mxfp4_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                         nk_size_t *bytes);
nk_status_t nk_dots_pack_size_mxfp6e2m3_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                             nk_size_t *bytes);
nk_status_t nk_dots_pack_size_mxfp6e3m2_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                             nk_size_t *bytes);
nk_status_t nk_dots_pack_size_mxfp8e4m3_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                             nk_size_t *bytes);
nk_status_t nk_dots_pack_size_mxfp8e5m2_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                             nk_size_t *bytes);
nk_status_t nk_dots_pack_size_u1_best(nk_size_t columns, nk_size_t depth, nk_capability_t capabilities,
                                      nk_size_t *bytes);

/*
 * Packs rows [columns_begin, columns_end) of B into `b_packed`, which need not be cleared. `b` is always row 0, and
 * `columns_end` is clamped to `columns`. Threads may pack disjoint windows at once; the pack is ready when the windows
 * have covered every column.
 */
nk_status_t nk_dots_pack_bf16_best(nk_bf16_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                   void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_f16_best(nk_f16_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                  void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                  nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_f32_best(nk_f32_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                  void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                  nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_f64_best(nk_f64_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                  void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                  nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_i8_best(nk_i8_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_u8_best(nk_u8_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_i4_best(nk_i4x2_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_u4_best(nk_u4x2_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                 nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_e4m3_best(nk_e4m3_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                   void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_e5m2_best(nk_e5m2_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                   void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_e2m3_best(nk_e2m3_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                   void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_e3m2_best(nk_e3m2_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                   void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_e2m1_best(nk_e2m1x2_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                   void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                   nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_nvfp4_best(nk_nvfp4_cref_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                    void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                    nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_mxfp4_best(nk_mxfp4_cref_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                    void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                    nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *b, nk_size_t columns, nk_size_t depth,
                                        nk_size_t b_stride, void *b_packed, nk_size_t columns_begin,
                                        nk_size_t columns_end, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *b, nk_size_t columns, nk_size_t depth,
                                        nk_size_t b_stride, void *b_packed, nk_size_t columns_begin,
                                        nk_size_t columns_end, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *b, nk_size_t columns, nk_size_t depth,
                                        nk_size_t b_stride, void *b_packed, nk_size_t columns_begin,
                                        nk_size_t columns_end, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *b, nk_size_t columns, nk_size_t depth,
                                        nk_size_t b_stride, void *b_packed, nk_size_t columns_begin,
                                        nk_size_t columns_end, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_pack_u1_best(nk_u1x8_t const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                 void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                 nk_capability_t capabilities, nk_stream_t stream);

/* The shape that a pack was made with. */
nk_status_t nk_dots_packed_shape_bf16_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                           nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_f16_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_f32_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_f64_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_i8_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                         nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_u8_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                         nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_i4_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                         nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_u4_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                         nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_e4m3_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                           nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_e5m2_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                           nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_e2m3_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                           nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_e3m2_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                           nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_e2m1_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                           nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_nvfp4_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                            nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_mxfp4_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                            nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_mxfp6e2m3_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_mxfp6e3m2_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_mxfp8e4m3_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_mxfp8e5m2_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                                nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_shape_u1_best(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                         nk_capability_t capabilities, nk_stream_t stream);

/* The workspace that speeds up a packed product of this shape. 0 means that none would help. */
nk_status_t nk_dots_packed_workspace_size_bf16_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                    nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_f16_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                   nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_f32_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                   nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_f64_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                   nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_i8_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_u8_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_i4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_u4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                  nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_e4m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                    nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_e5m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                    nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_e2m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                    nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_e3m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                    nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_e2m1_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                    nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_nvfp4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                     nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_mxfp4_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                     nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_mxfp6e2m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_mxfp6e3m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_mxfp8e4m3_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_mxfp8e5m2_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                         nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_packed_workspace_size_u1_best(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                  nk_capability_t capabilities, nk_size_t *bytes);

/*
 * Sets c[i][j] to the dot of row i of A and row j of the packed B, whatever C held. `columns` and `depth` must be the
 * pack's, and `capabilities` must hold the capability that made it.
 */
nk_status_t nk_dots_packed_bf16_best(nk_bf16_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                     nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                     void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                     nk_stream_t stream);
nk_status_t nk_dots_packed_f16_best(nk_f16_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                    nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                    void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                    nk_stream_t stream);
nk_status_t nk_dots_packed_f32_best(nk_f32_t const *a, void const *b_packed, nk_f64_t *c, nk_size_t rows,
                                    nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                    void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                    nk_stream_t stream);
nk_status_t nk_dots_packed_f64_best(nk_f64_t const *a, void const *b_packed, nk_f64_t *c, nk_size_t rows,
                                    nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                    void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                    nk_stream_t stream);
nk_status_t nk_dots_packed_i8_best(nk_i8_t const *a, void const *b_packed, nk_i32_t *c, nk_size_t rows,
                                   nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                   void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                   nk_stream_t stream);
nk_status_t nk_dots_packed_u8_best(nk_u8_t const *a, void const *b_packed, nk_u32_t *c, nk_size_t rows,
                                   nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                   void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                   nk_stream_t stream);
nk_status_t nk_dots_packed_i4_best(nk_i4x2_t const *a, void const *b_packed, nk_i32_t *c, nk_size_t rows,
                                   nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                   void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                   nk_stream_t stream);
nk_status_t nk_dots_packed_u4_best(nk_u4x2_t const *a, void const *b_packed, nk_u32_t *c, nk_size_t rows,
                                   nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                   void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                   nk_stream_t stream);
nk_status_t nk_dots_packed_e4m3_best(nk_e4m3_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                     nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                     void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                     nk_stream_t stream);
nk_status_t nk_dots_packed_e5m2_best(nk_e5m2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                     nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                     void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                     nk_stream_t stream);
nk_status_t nk_dots_packed_e2m3_best(nk_e2m3_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                     nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                     void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                     nk_stream_t stream);
nk_status_t nk_dots_packed_e3m2_best(nk_e3m2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                     nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                     void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                     nk_stream_t stream);
nk_status_t nk_dots_packed_e2m1_best(nk_e2m1x2_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                     nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                     void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                     nk_stream_t stream);
nk_status_t nk_dots_packed_nvfp4_best(nk_nvfp4_cref_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                      nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                      void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                      nk_stream_t stream);
nk_status_t nk_dots_packed_mxfp4_best(nk_mxfp4_cref_t const *a, void const *b_packed, nk_f32_t *c, nk_size_t rows,
                                      nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                      void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                      nk_stream_t stream);
nk_status_t nk_dots_packed_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                          nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                          nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                          nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                          nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                          nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                          nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *a, void const *b_packed, nk_f32_t *c,
                                          nk_size_t rows, nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                          nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                          nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_packed_u1_best(nk_u1x8_t const *a, void const *b_packed, nk_u32_t *c, nk_size_t rows,
                                   nk_size_t columns, nk_size_t depth, nk_size_t a_stride, nk_size_t c_stride,
                                   void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                   nk_stream_t stream);

/* The workspace that speeds up this window of a symmetric product. 0 means that none would help. */
nk_status_t nk_dots_symmetric_workspace_size_bf16_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                       nk_size_t rows_end, nk_capability_t capabilities,
                                                       nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_f16_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                      nk_size_t rows_end, nk_capability_t capabilities,
                                                      nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_f32_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                      nk_size_t rows_end, nk_capability_t capabilities,
                                                      nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_f64_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                      nk_size_t rows_end, nk_capability_t capabilities,
                                                      nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_i8_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                     nk_size_t rows_end, nk_capability_t capabilities,
                                                     nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_u8_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                     nk_size_t rows_end, nk_capability_t capabilities,
                                                     nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_i4_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                     nk_size_t rows_end, nk_capability_t capabilities,
                                                     nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_u4_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                     nk_size_t rows_end, nk_capability_t capabilities,
                                                     nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_e4m3_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                       nk_size_t rows_end, nk_capability_t capabilities,
                                                       nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_e5m2_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                       nk_size_t rows_end, nk_capability_t capabilities,
                                                       nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_e2m3_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                       nk_size_t rows_end, nk_capability_t capabilities,
                                                       nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_e3m2_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                       nk_size_t rows_end, nk_capability_t capabilities,
                                                       nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_e2m1_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                       nk_size_t rows_end, nk_capability_t capabilities,
                                                       nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_nvfp4_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                        nk_size_t rows_end, nk_capability_t capabilities,
                                                        nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_mxfp4_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                        nk_size_t rows_end, nk_capability_t capabilities,
                                                        nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_mxfp6e2m3_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_mxfp6e3m2_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_mxfp8e4m3_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_mxfp8e5m2_best(nk_size_t vector_count, nk_size_t depth,
                                                            nk_size_t rows_begin, nk_size_t rows_end,
                                                            nk_capability_t capabilities, nk_size_t *bytes);
nk_status_t nk_dots_symmetric_workspace_size_u1_best(nk_size_t vector_count, nk_size_t depth, nk_size_t rows_begin,
                                                     nk_size_t rows_end, nk_capability_t capabilities,
                                                     nk_size_t *bytes);

/*
 * Sets result[i][j] to the dot of vectors i and j, for i in [rows_begin, rows_end) and j >= i, and leaves every other
 * cell alone. `result` is always row 0, and `rows_end` is clamped to `vector_count`.
 */
nk_status_t nk_dots_symmetric_bf16_best(nk_bf16_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                        nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                        nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_f16_best(nk_f16_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                       nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                       nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                       nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_f32_best(nk_f32_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                       nk_size_t stride, nk_f64_t *result, nk_size_t result_stride,
                                       nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                       nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_f64_best(nk_f64_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                       nk_size_t stride, nk_f64_t *result, nk_size_t result_stride,
                                       nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                       nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_i8_best(nk_i8_t const *vectors, nk_size_t vector_count, nk_size_t depth, nk_size_t stride,
                                      nk_i32_t *result, nk_size_t result_stride, nk_size_t rows_begin,
                                      nk_size_t rows_end, void *workspace, nk_size_t workspace_bytes,
                                      nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_u8_best(nk_u8_t const *vectors, nk_size_t vector_count, nk_size_t depth, nk_size_t stride,
                                      nk_u32_t *result, nk_size_t result_stride, nk_size_t rows_begin,
                                      nk_size_t rows_end, void *workspace, nk_size_t workspace_bytes,
                                      nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_i4_best(nk_i4x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                      nk_size_t stride, nk_i32_t *result, nk_size_t result_stride, nk_size_t rows_begin,
                                      nk_size_t rows_end, void *workspace, nk_size_t workspace_bytes,
                                      nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_u4_best(nk_u4x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                      nk_size_t stride, nk_u32_t *result, nk_size_t result_stride, nk_size_t rows_begin,
                                      nk_size_t rows_end, void *workspace, nk_size_t workspace_bytes,
                                      nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_e4m3_best(nk_e4m3_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                        nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                        nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_e5m2_best(nk_e5m2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                        nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                        nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_e2m3_best(nk_e2m3_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                        nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                        nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_e3m2_best(nk_e3m2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                        nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                        nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_e2m1_best(nk_e2m1x2_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                        nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                        nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                        nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_nvfp4_best(nk_nvfp4_cref_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                         nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                         nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                         nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_mxfp4_best(nk_mxfp4_cref_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                         nk_size_t stride, nk_f32_t *result, nk_size_t result_stride,
                                         nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                         nk_size_t workspace_bytes, nk_capability_t capabilities, nk_stream_t stream);
nk_status_t nk_dots_symmetric_mxfp6e2m3_best(nk_mxfp6e2m3_cref_t const *vectors, nk_size_t vector_count,
                                             nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                             nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                             void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_dots_symmetric_mxfp6e3m2_best(nk_mxfp6e3m2_cref_t const *vectors, nk_size_t vector_count,
                                             nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                             nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                             void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_dots_symmetric_mxfp8e4m3_best(nk_mxfp8e4m3_cref_t const *vectors, nk_size_t vector_count,
                                             nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                             nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                             void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_dots_symmetric_mxfp8e5m2_best(nk_mxfp8e5m2_cref_t const *vectors, nk_size_t vector_count,
                                             nk_size_t depth, nk_size_t stride, nk_f32_t *result,
                                             nk_size_t result_stride, nk_size_t rows_begin, nk_size_t rows_end,
                                             void *workspace, nk_size_t workspace_bytes, nk_capability_t capabilities,
                                             nk_stream_t stream);
nk_status_t nk_dots_symmetric_u1_best(nk_u1x8_t const *vectors, nk_size_t vector_count, nk_size_t depth,
                                      nk_size_t stride, nk_u32_t *result, nk_size_t result_stride, nk_size_t rows_begin,
                                      nk_size_t rows_end, void *workspace, nk_size_t workspace_bytes,
                                      nk_capability_t capabilities, nk_stream_t stream);

/* What the finder returns: each verb above, bound to one dtype and one capability. */
typedef nk_status_t (*nk_dots_pack_size_punned_t)(nk_size_t columns, nk_size_t depth, nk_size_t *bytes);
typedef nk_status_t (*nk_dots_pack_punned_t)(void const *b, nk_size_t columns, nk_size_t depth, nk_size_t b_stride,
                                             void *b_packed, nk_size_t columns_begin, nk_size_t columns_end,
                                             nk_stream_t stream);
typedef nk_status_t (*nk_dots_packed_shape_punned_t)(void const *b_packed, nk_size_t *columns, nk_size_t *depth,
                                                     nk_stream_t stream);
typedef nk_status_t (*nk_dots_packed_workspace_size_punned_t)(nk_size_t rows, nk_size_t columns, nk_size_t depth,
                                                              nk_size_t *bytes);
typedef nk_status_t (*nk_dots_packed_punned_t)(void const *a, void const *b_packed, void *c, nk_size_t rows,
                                               nk_size_t columns, nk_size_t depth, nk_size_t a_stride,
                                               nk_size_t c_stride, void *workspace, nk_size_t workspace_bytes,
                                               nk_stream_t stream);
typedef nk_status_t (*nk_dots_symmetric_workspace_size_punned_t)(nk_size_t vector_count, nk_size_t depth,
                                                                 nk_size_t rows_begin, nk_size_t rows_end,
                                                                 nk_size_t *bytes);
typedef nk_status_t (*nk_dots_symmetric_punned_t)(void const *vectors, nk_size_t vector_count, nk_size_t depth,
                                                  nk_size_t stride, void *result, nk_size_t result_stride,
                                                  nk_size_t rows_begin, nk_size_t rows_end, void *workspace,
                                                  nk_size_t workspace_bytes, nk_stream_t stream);

/**
 * Gives the function for `kind` and `dtype`, and the one capability of `capabilities` that it is bound to. The function
 * serves every shape and stays valid until the process ends. If there is none, both outputs are set to 0.
 */
nk_status_t nk_dots_find_kernel(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_capability_t capabilities,
                                nk_kernel_punned_t *kernel, nk_capability_t *capability);

#ifdef __cplusplus
}
#endif

#endif
