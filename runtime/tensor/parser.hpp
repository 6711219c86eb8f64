// Reads the language of expressions, which docs/tensors.md describes, straight into a Work.
#pragma once

#include "runtime/tensor/work.hpp"

#include <functional>

namespace nkjit::tensor {

inline constexpr unsigned most_nesting = 64;
inline constexpr std::size_t most_expression_bytes = std::size_t{128} << 10;

/// Whether a name stands for a number of the language's own, as pi does.
bool is_constant(std::string_view name);

bool is_name(std::string_view text);

/// The term that a name stands for. It is asked once for each name, and throws Mistake if there is none.
using Lookup = std::function<Id(std::string_view name)>;

/// Reductions, products and transpositions become steps as they are read. Throws a Mistake that has a column.
Id parse(Work &work, std::string_view text, Lookup const &lookup);

} // namespace nkjit::tensor
