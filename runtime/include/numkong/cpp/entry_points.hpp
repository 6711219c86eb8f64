// The table from a dtype to its C functions. A verb that a dtype lacks has no entry, so calling it does not compile.
#pragma once

#include "numkong/cpp/scalars.hpp"
#include "numkong/numkong.h"

namespace ashvardanian::numkong::detail {

enum class metric_t : std::uint8_t { dots, angulars, euclideans, hammings, jaccards };

template <typename Type>
struct c_pack {};
template <metric_t metric, typename Type>
struct c_metric {};
template <typename Type>
struct c_attention {};
template <typename Type>
struct c_gradients {};
template <typename Type>
struct c_rope {};

template <typename Type>
concept has_products = requires { c_pack<Type>::pack; };
template <typename Type, metric_t metric>
concept has_metric = requires { c_metric<metric, Type>::packed; };
template <typename Type>
concept has_attention = requires { c_attention<Type>::run; };
template <typename Type>
concept has_gradients = requires { c_gradients<Type>::run; };
template <typename Type>
concept has_rope = requires { c_rope<Type>::run; };

template <metric_t metric, typename Type>
using result_of = c_metric<metric, Type>::result_t;

#define NUMKONG_METRIC(METRIC, RESULT, TYPE, NAME)                                                                     \
    template <>                                                                                                        \
    struct c_metric<metric_t::METRIC, TYPE##_t> {                                                                      \
        using result_t = TYPE##_t::RESULT##_result_t;                                                                  \
        static constexpr auto packed_kind = nk_kernel_##METRIC##_packed_k;                                             \
        static constexpr auto symmetric_kind = nk_kernel_##METRIC##_symmetric_k;                                       \
        static constexpr auto packed = nk_##METRIC##_packed_##NAME##_best;                                             \
        static constexpr auto packed_workspace_size = nk_##METRIC##_packed_workspace_size_##NAME##_best;               \
        static constexpr auto symmetric = nk_##METRIC##_symmetric_##NAME##_best;                                       \
        static constexpr auto symmetric_workspace_size = nk_##METRIC##_symmetric_workspace_size_##NAME##_best;         \
    };

#define NUMKONG_DOTS(TYPE, NAME)                                                                                       \
    template <>                                                                                                        \
    struct c_pack<TYPE##_t> {                                                                                          \
        static constexpr auto size = nk_dots_pack_size_##NAME##_best;                                                  \
        static constexpr auto pack = nk_dots_pack_##NAME##_best;                                                       \
    };                                                                                                                 \
    NUMKONG_METRIC(dots, dot, TYPE, NAME)

#define NUMKONG_SPATIALS(TYPE, NAME)                                                                                   \
    NUMKONG_DOTS(TYPE, NAME)                                                                                           \
    NUMKONG_METRIC(angulars, angular, TYPE, NAME)                                                                      \
    NUMKONG_METRIC(euclideans, euclidean, TYPE, NAME)

#define NUMKONG_SETS(TYPE, NAME)                                                                                       \
    NUMKONG_DOTS(TYPE, NAME)                                                                                           \
    NUMKONG_METRIC(hammings, hamming, TYPE, NAME)                                                                      \
    NUMKONG_METRIC(jaccards, jaccard, TYPE, NAME)

#define NUMKONG_ATTENTION(NAME)                                                                                        \
    template <>                                                                                                        \
    struct c_attention<NAME##_t> {                                                                                     \
        static constexpr auto pack_size = nk_attention_pack_size_##NAME##_best;                                        \
        static constexpr auto pack = nk_attention_pack_##NAME##_best;                                                  \
        static constexpr auto shape = nk_attention_packed_shape_##NAME##_best;                                         \
        static constexpr auto run = nk_attention_packed_##NAME##_best;                                                 \
        static constexpr auto workspace_size = nk_attention_packed_workspace_size_##NAME##_best;                       \
    };

#define NUMKONG_GRADIENTS(NAME)                                                                                        \
    template <>                                                                                                        \
    struct c_gradients<NAME##_t> {                                                                                     \
        static constexpr auto run = nk_attention_packed_gradients_##NAME##_best;                                       \
        static constexpr auto workspace_size = nk_attention_packed_gradients_workspace_size_##NAME##_best;             \
    };

#define NUMKONG_ROPE(NAME)                                                                                             \
    template <>                                                                                                        \
    struct c_rope<NAME##_t> {                                                                                          \
        static constexpr auto run = nk_attention_rope_##NAME##_best;                                                   \
    };

// clang-format off
NUMKONG_SPATIALS(f64, f64)
NUMKONG_SPATIALS(f32, f32)                                                                       NUMKONG_ROPE(f32)
NUMKONG_SPATIALS(bf16, bf16)           NUMKONG_ATTENTION(bf16)      NUMKONG_GRADIENTS(bf16)      NUMKONG_ROPE(bf16)
NUMKONG_SPATIALS(f16, f16)             NUMKONG_ATTENTION(f16)
NUMKONG_SPATIALS(e5m2, e5m2)
NUMKONG_SPATIALS(e4m3, e4m3)           NUMKONG_ATTENTION(e4m3)                                   NUMKONG_ROPE(e4m3)
NUMKONG_SPATIALS(e3m2, e3m2)
NUMKONG_SPATIALS(e2m3, e2m3)
NUMKONG_SPATIALS(e2m1x2, e2m1)
NUMKONG_SPATIALS(nvfp4, nvfp4)         NUMKONG_ATTENTION(nvfp4)     NUMKONG_GRADIENTS(nvfp4)
NUMKONG_SPATIALS(mxfp4, mxfp4)         NUMKONG_ATTENTION(mxfp4)     NUMKONG_GRADIENTS(mxfp4)
NUMKONG_SPATIALS(mxfp6e2m3, mxfp6e2m3) NUMKONG_ATTENTION(mxfp6e2m3) NUMKONG_GRADIENTS(mxfp6e2m3)
NUMKONG_SPATIALS(mxfp6e3m2, mxfp6e3m2) NUMKONG_ATTENTION(mxfp6e3m2) NUMKONG_GRADIENTS(mxfp6e3m2)
NUMKONG_SPATIALS(mxfp8e4m3, mxfp8e4m3) NUMKONG_ATTENTION(mxfp8e4m3) NUMKONG_GRADIENTS(mxfp8e4m3)
NUMKONG_SPATIALS(mxfp8e5m2, mxfp8e5m2) NUMKONG_ATTENTION(mxfp8e5m2) NUMKONG_GRADIENTS(mxfp8e5m2)
NUMKONG_SPATIALS(i8, i8)               NUMKONG_ATTENTION(i8)
NUMKONG_SPATIALS(u8, u8)
NUMKONG_SPATIALS(i4x2, i4)
NUMKONG_SPATIALS(u4x2, u4)
NUMKONG_SETS(u1x8, u1)
// clang-format on

#undef NUMKONG_ROPE
#undef NUMKONG_GRADIENTS
#undef NUMKONG_ATTENTION
#undef NUMKONG_SETS
#undef NUMKONG_SPATIALS
#undef NUMKONG_DOTS
#undef NUMKONG_METRIC

} // namespace ashvardanian::numkong::detail
