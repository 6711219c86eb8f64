// The verbs of attention: which dtypes they serve, their keys and their arguments.
#pragma once

#include "ir/spec/cache.hpp"
#include "ir/spec/launch.hpp"

namespace nkjit::spec {

/// X(name, operand), where the operand is a C type without its `nk_` and `_t`.
// clang-format off
#define NKJIT_GRADIENT_DTYPES(X)                                                                                       \
    X(bf16, bf16) X(nvfp4, nvfp4_cref) X(mxfp4, mxfp4_cref) X(mxfp6e2m3, mxfp6e2m3_cref) X(mxfp6e3m2, mxfp6e3m2_cref)  \
    X(mxfp8e4m3, mxfp8e4m3_cref) X(mxfp8e5m2, mxfp8e5m2_cref)
#define NKJIT_ATTENTION_DTYPES(X) NKJIT_GRADIENT_DTYPES(X) X(f16, f16) X(e4m3, e4m3) X(i8, i8)
#define NKJIT_ROPE_DTYPES(X) X(f32, f32) X(bf16, bf16) X(e4m3, e4m3)
// clang-format on

#define NKJIT_RECORD(name, operand) &(name),
inline constexpr std::array attention_dtypes{NKJIT_ATTENTION_DTYPES(NKJIT_RECORD)};
inline constexpr std::array gradient_dtypes{NKJIT_GRADIENT_DTYPES(NKJIT_RECORD)};
inline constexpr std::array rope_dtypes{NKJIT_ROPE_DTYPES(NKJIT_RECORD)};
#undef NKJIT_RECORD

inline constexpr std::uint64_t max_head_depth = 2048;

constexpr bool is_attention(Verb verb) {
    Form const form = record_of(verb).form;
    return form == Form::fill || form == Form::attention || form == Form::rope;
}

/// `verb` is one that is_attention().
constexpr bool serves(Verb verb, Dtype const &dtype) {
    auto const is_in = [&](auto const &list) {
        return std::ranges::any_of(list, [&](Dtype const *listed) { return *listed == dtype; });
    };
    if (verb == Verb::attention_rope) return is_in(rope_dtypes);
    return verb == Verb::attention_packed_gradients ? is_in(gradient_dtypes) : is_in(attention_dtypes);
}

/// `depth` is a head's, or 0 for any. `rows` is how many rows of a segment are expected to share a key-value head, or 0
/// if that is unknown. It only chooses the schedule: every kernel serves any batch. No key holds a count of keys.
constexpr Key attention_key(Verb verb, Dtype const &dtype, Capability const &capability, std::uint64_t depth = 0,
                            std::uint64_t rows = 0) {
    bool const rotates = verb == Verb::attention_rope;
    return {verb,
            static_cast<std::uint8_t>(capability.bit),
            verb == Verb::attention_packed ? class_index(row_classes, rows) : std::uint8_t{0},
            0,
            rotates ? PackLayout{} : cache_layout(dtype),
            dtype.code,
            dtype.code,
            f32.code,
            record_of(verb).form == Form::attention ? f32.code : dtype.code,
            static_cast<std::uint32_t>(depth)};
}

/// Whether the forward pass takes queries of one dtype over a cache of another.
constexpr bool takes_queries(Dtype const &queries, Dtype const &cached) {
    return queries == cached || (queries == bf16 && cached.is_narrow());
}
/// The same, as the end of a sentence that starts "must".
inline constexpr char const *rule_of_queries = "be the keys' dtype, or bf16 over e4m3 or a block-scaled dtype";

constexpr Key with_queries(Key key, Dtype const &queries) {
    key.a_dtype = queries.code;
    return key;
}

// Below, a cache's `address` is that of its header, and an array is a matrix of one column. A matrix of tokens has each
// head's `depth` elements side by side in a row. No window is empty.

/// For attention_pack, whose tasks are segments x heads. The window that has task 0 writes the header, the directory,
/// and zeros to the pages that no segment takes. Segments take pages in order. `key_lengths` may have the address 0.
struct CachePackArguments {
    OperandWords keys, values, cache, key_offsets, key_lengths;
    std::uint64_t segments, heads, tasks_begin, tasks_end, depth;
};

/// For attention_append. Row 0 of `keys` becomes key `keys_begin` of the segment, whose pages are in the table already.
struct CacheAppendArguments {
    OperandWords keys, values, cache;
    std::uint64_t segment, heads, keys_begin, keys_end, depth;
};

/// What the forward pass and the gradients start with.
struct BatchArguments {
    OperandWords queries, cache, query_offsets;
    std::uint64_t heads, key_heads, keys_before, keys_after, tasks_begin, tasks_end, depth;
    float scale;
    std::uint32_t unused = 0;
};

/// Tasks are query tokens x heads. `log_sum_exp` has one number for each, and may have the address 0.
struct AttentionArguments {
    BatchArguments batch;
    OperandWords output, log_sum_exp;
};

/// Tasks are segments x key-value heads. A kernel clips either kind of window to its grid.
struct GradientArguments {
    BatchArguments batch;
    OperandWords output, log_sum_exp, output_gradient, query_gradient, key_gradient, value_gradient;
};

static_assert(sizeof(GradientArguments) <= most_argument_words * sizeof(std::uint64_t));

/// `y` may be `x`.
struct RopeArguments {
    OperandWords x, cos, sin, y;
    std::uint64_t tokens_begin, tokens_end, heads, depth;
};

} // namespace nkjit::spec
