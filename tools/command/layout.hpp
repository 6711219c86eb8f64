// What each dimension of an array of attention means. The library takes tokens in order, with their heads side by side.
#pragma once

#include "tools/command/array.hpp"

namespace nkjit::command {

/// In the library's order. The depth is always last.
enum class Dimension : std::uint8_t { batch, tokens, heads };

/// The dimensions before the depth, in a file's order. If the heads are not among them, they share the last one.
class Layout {
  public:
    /// From --layout, or if that is empty, what is usual for as many dimensions as `array` has.
    Layout(std::string const &text, Array const &array);

    bool has(Dimension dimension) const;

    /// As --layout spells it.
    std::string describe() const;

    std::vector<Dimension> const &order() const { return order_; }

  private:
    std::vector<Dimension> order_;
};

struct TensorShape {
    std::uint64_t batch, tokens, heads, depth;

    std::uint64_t all_tokens() const { return batch * tokens; }
    bool operator==(TensorShape const &) const = default;
};

/// A file's array, with a row for each head of each token, in the library's order.
struct Tensor {
    Array array;
    TensorShape shape;
};

/// `heads` is how many share the last dimension, and is read only if `layout` puts them there.
Tensor arrange(Array array, Layout const &layout, std::uint64_t heads);

/// The dimensions of a file that holds `shape`.
std::vector<std::uint64_t> file_shape(Layout const &layout, TensorShape shape);

/// Where the rows of `shape` lie in a row-major file of f32.
std::vector<Axis> file_axes(Layout const &layout, TensorShape shape);

} // namespace nkjit::command
