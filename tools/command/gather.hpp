// Brings rows from the order of their file to that of the library. No value changes.
#pragma once

#include "tools/command/array.hpp"
#include "tools/command/matrix.hpp"

namespace nkjit::command {

/// The file's own bytes, to be read only, if they already are a matrix of `depth`. Nibbles keep the file's order.
std::optional<Matrix> view_in_place(Array const &array, std::uint64_t depth);

/// Fills `to`, which has the array's dtype, with the rows from `first_row` on. Zeros fill out its depth.
void gather(Array const &array, std::uint64_t first_row, Matrix const &to);

} // namespace nkjit::command
