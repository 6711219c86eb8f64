// The cosines and sines that RoPE rotates by: f32, with a row for each token and a column for each pair of channels.
#pragma once

#include "tools/command/matrix.hpp"
#include "tools/command/segments.hpp"

namespace nkjit::command {

struct Angles {
    Matrix cos, sin;
};

/// Pair i turns by position x base^(-2i / depth). Each segment's positions start at `first_position`.
Angles compute_angles(TensorShape shape, Counts const &offsets, double base, std::uint64_t first_position,
                      unsigned threads);

/// From an array that has a row for each token of `shape`, or for each token of one item of its batch.
Matrix read_angles(Array const &array, TensorShape shape, unsigned threads);

} // namespace nkjit::command
