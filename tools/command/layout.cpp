#include "tools/command/layout.hpp"

#include "tools/command/error.hpp"

#include <algorithm>

namespace nkjit::command {
namespace {

/// Both are indexed by Dimension.
constexpr std::array<std::string_view, 3> dimension_names{"batch", "tokens", "heads"};
constexpr std::array<std::string_view, 3> index_names{"sequence", "token", "head"};

constexpr std::size_t index_of(Dimension dimension) { return static_cast<std::size_t>(dimension); }

std::vector<Dimension> usual_order(Array const &array) {
    if (array.shape.size() == 2) return {Dimension::tokens};
    if (array.shape.size() == 3) return {Dimension::tokens, Dimension::heads};
    std::string const shape = describe_shape(array.shape);
    if (array.shape.size() == 4)
        fail(array.name, " has shape ", shape,
             ", whose order only you know; pass --layout batch,heads,tokens,depth, as ",
             "PyTorch has it, or --layout batch,tokens,heads,depth, as FlashAttention and JAX do");
    fail(array.name, " has shape ", shape, "; reshape it to (tokens, heads, depth)");
}

std::vector<Dimension> parse_order(std::string const &text) {
    constexpr std::string_view last = ",depth";
    std::vector<Dimension> order;
    bool is_valid = text.ends_with(last);
    std::istringstream words(text.substr(0, text.size() - last.size() + 1));
    for (std::string word; is_valid && std::getline(words, word, ',');) {
        auto const *const name = std::ranges::find(dimension_names, word);
        order.push_back(static_cast<Dimension>(name - dimension_names.begin()));
        is_valid = name != dimension_names.end() && std::ranges::count(order, order.back()) == 1;
    }
    if (!is_valid || std::ranges::count(order, Dimension::tokens) == 0)
        fail("--layout '", text,
             "' is not a list such as batch,heads,tokens,depth: tokens, and batch and heads if the ",
             "arrays have them, each once and in any order, and then depth");
    return order;
}

/// From the file's dimensions, whose last has `heads` side by side, to the library's three.
std::vector<Axis> reorder(Layout const &layout, std::span<std::uint64_t const> sizes,
                          std::span<std::uint64_t const> steps, Axis heads) {
    std::vector<Axis> axes{{"", 1, 0}, {"", 1, 0}, heads};
    for (std::size_t place = 0; place != layout.order().size(); ++place) {
        std::size_t const index = index_of(layout.order()[place]);
        axes[index] = {index_names[index], sizes[place], steps[place]};
    }
    return axes;
}

constexpr std::string_view head_name = index_names[index_of(Dimension::heads)];

} // namespace

Layout::Layout(std::string const &text, Array const &array)
    : order_(text.empty() ? usual_order(array) : parse_order(text)) {}

bool Layout::has(Dimension dimension) const { return std::ranges::count(order_, dimension) != 0; }

std::string Layout::describe() const {
    return join(order_, [](Dimension dimension) { return dimension_names[index_of(dimension)]; }, ",") + ",depth";
}

Tensor arrange(Array array, Layout const &layout, std::uint64_t heads) {
    if (array.shape.size() != layout.order().size() + 1)
        fail(array.name, " has shape ", describe_shape(array.shape), ", but the layout is ", layout.describe(),
             "; all inputs have one layout, which --layout names");
    if (layout.has(Dimension::heads)) heads = 1;
    if (array.depth % heads != 0)
        fail("the last dimension of ", array.name, " is ", array.depth, ", which does not split into ", heads,
             " heads");
    array.depth /= heads;
    if (array.shares_bytes() && array.depth % 2 != 0)
        fail("heads of ", array.name, " have depth ", array.depth, ", which splits a byte of ", array.dtype->name);

    array.row_axes =
        reorder(layout, array.shape, array.steps, {head_name, heads, array.units_in_row() * array.steps.back()});
    TensorShape const shape{array.row_axes[0].size, array.row_axes[1].size, array.row_axes[2].size, array.depth};
    if (shape.heads == 0 || shape.heads > UINT32_MAX)
        fail(array.name, " has ", shape.heads, " heads, but must have from 1 to ", UINT32_MAX);
    if (std::max(shape.batch, shape.tokens) > UINT32_MAX || shape.all_tokens() > UINT32_MAX)
        fail(array.name, " has shape ", describe_shape(array.shape), ", but a batch holds at most ", UINT32_MAX,
             " tokens");
    array.rows = shape.all_tokens() * shape.heads;
    return {std::move(array), shape};
}

std::vector<std::uint64_t> file_shape(Layout const &layout, TensorShape shape) {
    std::array const sizes{shape.batch, shape.tokens, shape.heads};
    std::vector<std::uint64_t> result;
    for (Dimension const dimension : layout.order()) result.push_back(sizes[index_of(dimension)]);
    result.push_back(layout.has(Dimension::heads) ? shape.depth : shape.heads * shape.depth);
    return result;
}

std::vector<Axis> file_axes(Layout const &layout, TensorShape shape) {
    ArrayHeader const header{&spec::f32, file_shape(layout, shape)};
    return reorder(layout, header.shape, header.steps(), {head_name, shape.heads, spec::f32.bytes(shape.depth)});
}

} // namespace nkjit::command
