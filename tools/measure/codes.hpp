// The elements of a row, read and written one at a time in plain code.
#pragma once

#include "ir/spec/dtype.hpp"

#include <cstddef>

namespace nkjit::measure {

// Of elements that share a byte, the first is in its top bits.
std::uint64_t load_code(spec::Dtype const &dtype, std::byte const *row, std::uint64_t index);
void store_code(spec::Dtype const &dtype, std::byte *row, std::uint64_t index, std::uint64_t code);

/// The number that an element's or a scale's code stands for.
double value_of(spec::Dtype const &dtype, std::uint64_t code);

} // namespace nkjit::measure
