// The casts, held to the rules of docs/dtypes.md as plain code applies them.
#pragma once

#include "ir/spec/key.hpp"

namespace nkjit::verify {

/// Runs the cast or the tensor scale that `key` names, and describes its first wrong cell. Empty if there is none.
std::string cast_mistake(spec::Key const &key, std::uint64_t rows, std::uint64_t depth);

} // namespace nkjit::verify
