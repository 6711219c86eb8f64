// The verbs that have kernels. Each is a form of kernel and what it measures.
#pragma once

#include "ir/spec/dtype.hpp"

#include <algorithm>

namespace nkjit::spec {

/// What a product makes of a dot and the two squared norms.
enum class Metric : std::uint8_t { dots, angulars, euclideans, hammings, jaccards };

/// Indexed by Metric.
inline constexpr std::array<std::string_view, 5> metric_names{"dots", "angulars", "euclideans", "hammings", "jaccards"};

enum class Form : std::uint8_t {
    pack,
    packed,
    symmetric,
    peak, // A register-only loop of the instruction that products use: the limit that benchmarks divide by.
    cast, // See cast.hpp.
    fill, // Of a cache. See attention.hpp for this and the rest.
    attention,
    rope,
    sweep, // See tensor.hpp for this and the next.
    matmul,
};

/// X(name, form, metric)
// clang-format off
#define NKJIT_VERBS(X)                                                                                                 \
    X(dots_pack, pack, dots) X(dots_packed, packed, dots) X(dots_symmetric, symmetric, dots)                           \
    X(angulars_packed, packed, angulars) X(angulars_symmetric, symmetric, angulars)                                    \
    X(euclideans_packed, packed, euclideans) X(euclideans_symmetric, symmetric, euclideans)                            \
    X(hammings_packed, packed, hammings) X(hammings_symmetric, symmetric, hammings)                                    \
    X(jaccards_packed, packed, jaccards) X(jaccards_symmetric, symmetric, jaccards)                                    \
    X(peak, peak, dots) X(cast, cast, dots) X(swapped_cast, cast, dots) X(tensor_scale, cast, dots)                \
    X(attention_pack, fill, dots) X(attention_append, fill, dots) X(attention_packed, attention, dots)                 \
    X(attention_packed_gradients, attention, dots) X(attention_rope, rope, dots)                                       \
    X(expression, sweep, dots) X(matmul, matmul, dots)                                                                 \
    X(dots_top_k, packed, dots) X(angulars_top_k, packed, angulars) X(euclideans_top_k, packed, euclideans)            \
    X(hammings_top_k, packed, hammings) X(jaccards_top_k, packed, jaccards)
// clang-format on

#define NKJIT_ENUMERATOR(name, form, metric) name,
enum class Verb : std::uint8_t { NKJIT_VERBS(NKJIT_ENUMERATOR) };
#undef NKJIT_ENUMERATOR

struct VerbRecord {
    Form form;
    Metric metric;
};

// Both are indexed by Verb.
#define NKJIT_RECORD(name, form, metric) VerbRecord{Form::form, Metric::metric},
inline constexpr std::array verbs{NKJIT_VERBS(NKJIT_RECORD)};
#undef NKJIT_RECORD
#define NKJIT_NAME(name, form, metric) std::string_view{#name},
inline constexpr std::array verb_names{NKJIT_VERBS(NKJIT_NAME)};
#undef NKJIT_NAME

constexpr std::string_view name_of(Metric metric) { return metric_names[static_cast<std::size_t>(metric)]; }
constexpr std::string_view name_of(Verb verb) { return verb_names[static_cast<std::size_t>(verb)]; }

constexpr VerbRecord record_of(Verb verb) { return verbs[static_cast<std::size_t>(verb)]; }

/// `form` is packed or symmetric.
constexpr Verb product_verb(Metric metric, Form form) {
    std::size_t index = 0;
    while (verbs[index].form != form || verbs[index].metric != metric) ++index;
    return static_cast<Verb>(index);
}

/// Such a packed product keeps the best cells of each row, and writes no matrix. See search.hpp.
constexpr bool is_search(Verb verb) { return verb >= Verb::dots_top_k; }

constexpr Verb search_verb(Metric metric) {
    return static_cast<Verb>(static_cast<unsigned>(Verb::dots_top_k) + static_cast<unsigned>(metric));
}

/// Bits are sets, and everything else is a vector in space.
constexpr bool serves(Metric metric, Dtype const &dtype) {
    bool const compares_sets = metric == Metric::hammings || metric == Metric::jaccards;
    return metric == Metric::dots || compares_sets == (dtype == u1);
}

constexpr Dtype const &result_dtype(Metric metric, Dtype const &dtype) {
    return metric == Metric::dots || metric == Metric::hammings || dtype.sum->is_float() ? *dtype.sum : f32;
}

inline constexpr std::uint64_t max_depth = std::uint64_t{1} << 30;

/// Integer dots may wrap, but the norms under a distance must not.
constexpr std::uint64_t most_depth(Metric metric, Dtype const &dtype) {
    if (metric == Metric::dots || dtype.is_float()) return max_depth;
    std::int64_t const magnitude = std::max(dtype.most_whole(), -dtype.least_whole());
    return std::min<std::uint64_t>(dtype.sum->most_whole() / (magnitude * magnitude), max_depth);
}

} // namespace nkjit::spec
