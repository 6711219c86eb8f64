// Brings an array from the type and order of its file to those of the kernels.
#pragma once

#include "tools/command/array.hpp"

namespace nkjit::command {

/// Row-major, with no padding, in this machine's byte order.
struct Matrix {
    spec::Dtype const *dtype;
    std::uint64_t rows, depth;
    std::shared_ptr<char const> data;

    std::uint64_t stride() const { return dtype->bytes(depth); }
    char const *row(std::uint64_t index) const { return data.get() + index * stride(); }
};

/// Shares the file's bytes if they are already so. Fails at the first value that `dtype` cannot hold.
Matrix convert(Array const &array, spec::Dtype const &dtype, unsigned threads);

} // namespace nkjit::command
