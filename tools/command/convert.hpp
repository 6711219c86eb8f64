// Brings an array from the type of its file to that of the kernels.
#pragma once

#include "tools/command/array.hpp"
#include "tools/command/matrix.hpp"

namespace nkjit::command {

/// Zeros fill each row out to `depth`. Shares the file's bytes if they are already so. Fails at the first value that
/// `dtype` cannot hold.
Matrix convert(Array const &array, spec::Dtype const &dtype, std::uint64_t depth, unsigned threads);

} // namespace nkjit::command
