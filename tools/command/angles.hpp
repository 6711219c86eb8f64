// The cosines and sines that RoPE rotates by: f32, with a row for each token and a column for each pair of channels.
#pragma once

#include "tools/command/matrix.hpp"
#include "tools/command/segments.hpp"

namespace nkjit::command {

struct Angles {
    Matrix cos, sin;
};

/// Each segment's tokens count from `first`.
struct Positions {
    Counts offsets;
    std::uint64_t first;
    bool are_given; // By an option, and not only by the input's shape.

    std::uint64_t of(std::uint64_t token) const;
};

/// Pair i turns by position x base^(-2i / depth).
Angles compute_angles(TensorShape shape, Positions const &positions, double base, unsigned threads);

/// From an array that has a row for each position, or, unless those are given, for each token of `shape`.
Matrix read_angles(Array const &array, TensorShape shape, Positions const &positions, unsigned threads);

} // namespace nkjit::command
