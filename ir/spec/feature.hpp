// The processor features that capabilities and instructions are defined by.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace nkjit::spec {

/// X(feature), spelled as LLVM spells it.
// clang-format off
#define NKJIT_FEATURES(X)                                                                                              \
    X(sse2) X(avx) X(avx2) X(fma) X(f16c) X(bmi) X(bmi2) X(avxvnni) X(avx512f) X(avx512dq) X(avx512bw) X(avx512vl)     \
    X(avx512vnni) X(avx512ifma) X(avx512bitalg) X(avx512vbmi) X(avx512vbmi2) X(avx512vpopcntdq) X(avx512bf16)          \
    X(avx512vp2intersect)
// clang-format on

/// A set of features, one bit each.
using Features = std::uint64_t;

namespace feature {
#define NKJIT_INDEX(name) name##_index,
enum Index : std::uint8_t { NKJIT_FEATURES(NKJIT_INDEX) };
#undef NKJIT_INDEX

#define NKJIT_BIT(name) inline constexpr Features name = Features{1} << name##_index;
NKJIT_FEATURES(NKJIT_BIT)
#undef NKJIT_BIT
} // namespace feature

/// Indexed by a feature's bit.
#define NKJIT_NAME(name) std::string_view{#name},
inline constexpr std::array feature_names{NKJIT_FEATURES(NKJIT_NAME)};
#undef NKJIT_NAME

constexpr bool includes(Features have, Features wanted) { return (have & wanted) == wanted; }

} // namespace nkjit::spec
