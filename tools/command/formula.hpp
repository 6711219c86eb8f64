// Reads the options that make a packed product more than like by like.
#pragma once

#include "ir/spec/formula.hpp"
#include "tools/command/options.hpp"

namespace nkjit::command {

/// Those of the columns' vectors, and then of the rows'.
std::vector<std::string> vector_names(FormulaOptions const &options);

/// The number of the program of --epilogue, or 0 without one.
std::uint32_t parse_epilogue(FormulaOptions const &options);

/// A completed one with no fault, for a pack of `dtype`.
spec::Formula parse_formula(spec::Verb verb, spec::Dtype const &dtype, FormulaOptions const &options);

} // namespace nkjit::command
