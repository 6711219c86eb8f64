// What a schedule for attention is chosen from.
#pragma once

#include "ir/spec/attention.hpp"

namespace nkjit {

struct AttentionProblem {
    spec::Dtype const *dtype = nullptr; // Of keys and values.
    bool gradients = false;
    std::int64_t depth = 0;         // A head's, or 0 for any.
    std::int64_t expected_rows = 0; // In a segment, for each key-value head. 0 if there is no guess.
    bool is_mixed = false;          // The queries are bf16, and not of the keys' dtype.
};

} // namespace nkjit
