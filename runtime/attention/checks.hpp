// The rules that the arguments of several verbs of attention follow.
#pragma once

#include "runtime/attention/plan.hpp"

namespace nkjit::attention {

/// The argument that every verb takes its pack in.
inline constexpr char const *pack_name = "key_value_packed";

inline nk_status_t check_range(char const *name, std::uint64_t value, std::uint64_t least, std::uint64_t most) {
    if (least <= value && value <= most) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, name, " is ", value, ", but must be from ", least, " to ", most);
}

/// A directory has entries of 32 bits, and with such counts the product of two cannot wrap.
inline nk_status_t check_count(char const *name, std::uint64_t count) {
    return check_range(name, count, 0, UINT32_MAX);
}

inline nk_status_t check_head_depth(spec::Dtype const &dtype, std::uint64_t depth) {
    NKJIT_TRY(check_range("depth", depth, 1, spec::max_head_depth));
    return check_depth(dtype, depth);
}

inline nk_status_t check_rope_depth(std::uint64_t depth) {
    NKJIT_TRY(check_range("depth", depth, 0, spec::max_head_depth));
    if (depth % 2 == 0) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, "depth is ", depth, ", but must be even, since channels turn in pairs");
}

/// What every verb that takes the shape of a pack's keys starts with.
inline nk_status_t begin(Plan const &plan, nk_capability_t capabilities, std::uint64_t key_heads, std::uint64_t depth,
                         Choice const *&choice) {
    NKJIT_TRY(plan.choose(capabilities, choice));
    NKJIT_TRY(check_range("key_value_head_count", key_heads, 1, UINT32_MAX));
    return check_head_depth(*plan.dtype, depth);
}

/// Refuses `segments` + 1 offsets that decrease, and counts the segments that are not empty.
inline nk_status_t check_offsets(char const *name, nk_u32_t const *offsets, std::uint64_t segments,
                                 std::uint32_t &occupied) {
    // With no early exit this runs in vectors. Each of many small windows pays for it.
    std::uint32_t rises = 0, falls = 0;
    for (std::uint64_t segment = 0; segment != segments; ++segment) {
        rises += offsets[segment] < offsets[segment + 1];
        falls += offsets[segment] > offsets[segment + 1];
    }
    occupied = rises;
    if (falls == 0) return nk_success_k;
    auto const index = static_cast<std::uint64_t>(std::is_sorted_until(offsets, offsets + segments + 1) - offsets);
    return fail(nk_unexpected_dimensions_k, name, "[", index, "] is ", offsets[index], " after ", offsets[index - 1],
                ", but offsets must not decrease");
}

/// The rows of a matrix that only offsets in a GPU's memory could count.
inline constexpr std::uint64_t unknown_rows = UINT64_MAX;

/// check_matrix(), for a matrix that may also have no rows, or `unknown_rows`.
inline nk_status_t check_tokens(Matrix matrix, spec::OperandWords &words) {
    if (matrix.rows == 0) return nk_success_k;
    if (matrix.rows != unknown_rows) return check_matrix(matrix, words);
    matrix.rows = 2; // The fewest for which the stride matters.
    NKJIT_TRY(check_matrix(matrix, words));
    words.rows = unknown_rows;
    return nk_success_k;
}

/// The keys and values that fill a pack.
struct KeysAndValues {
    void const *keys;
    std::uint64_t key_stride;
    void const *values;
    std::uint64_t value_stride;

    template <typename Arguments>
    nk_status_t check(spec::Dtype const &dtype, std::uint64_t rows, Arguments &arguments) const {
        std::uint64_t const columns = arguments.heads * arguments.depth;
        NKJIT_TRY(check_tokens({"keys", "key_stride", keys, key_stride, rows, columns, &dtype}, arguments.keys));
        return check_tokens({"values", "value_stride", values, value_stride, rows, columns, &dtype}, arguments.values);
    }
};

/// An array, as kernels take it.
template <typename Number>
spec::OperandWords array_words(Number const *array, std::uint64_t count) {
    return {address_of(array), sizeof(Number), count};
}

} // namespace nkjit::attention
