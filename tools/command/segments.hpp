// Where each sequence of a batch starts, from the shape of its array or from a list that the user gives.
#pragma once

#include "tools/command/layout.hpp"

namespace nkjit::command {

using Counts = std::vector<std::uint32_t>;

/// One of the options that take whole numbers: a list with commas, or an array in a file.
struct CountsOption {
    char const *name;
    std::string text; // Empty if it was left out.
};

/// The first token of each segment of `tensor`, and then the end of the last. Without the option, a segment is an item
/// of the batch.
Counts find_offsets(CountsOption const &option, Tensor const &tensor, Layout const &layout);

/// The keys that are live in each slot. Without the option, all are.
Counts find_lengths(CountsOption const &option, Counts const &offsets);

} // namespace nkjit::command
