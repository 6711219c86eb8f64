#include "tools/command/expression.hpp"

#include "runtime/tensor/sweeps.hpp"
#include "tools/command/error.hpp"

#include <charconv>

namespace nkjit::command {
namespace {

constexpr std::uint64_t usual_side = 2048;
/// Reductions and products choose their kernels by these differences.
constexpr std::array<std::uint64_t, 6> telling_sides{usual_side, 40, 20, 4, 1, 0};

/// The line of `text` that has the column, or as much of it as a terminal shows, and a mark below.
std::string pointing_at(std::string_view text, std::size_t column) {
    constexpr std::size_t reach = 48;
    std::size_t const at = std::min(column - 1, text.size()), begin = at - std::min(at, reach);
    std::string shown(text.substr(begin, 2 * reach));
    std::ranges::replace_if(shown, [](char letter) { return letter >= '\t' && letter <= '\r'; }, ' ');
    std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return concatenate("\n  ", shown, "\n  ", std::string(at - begin, ' '), '^');
}

tensor::Shape read_sizes(std::string const &name, std::string_view text) {
    tensor::Shape shape;
    for (char const *next = text.data(), *const end = next + text.size();; ++next) {
        auto const [stop, error] = std::from_chars(next, end, shape.emplace_back());
        if (error != std::errc{} || (stop != end && *stop != 'x'))
            fail("--input ", name, " is '", text, "', but must be a shape such as 128x768, or the word number");
        next = stop;
        if (next == end) return shape;
    }
}

/// A number has none.
using Shapes = std::map<std::string, std::optional<tensor::Shape>, std::less<>>;

/// What to put in place of each size over 1.
struct Sides {
    std::uint64_t rows, columns;
};

tensor::Id stand_in(tensor::Work &work, spec::Dtype const &dtype, Shapes const &stated, std::string_view name,
                    std::optional<Sides> sides) {
    auto const found = stated.find(name);
    std::optional shape = found == stated.end() ? tensor::Shape{usual_side, usual_side} : found->second;
    if (!shape) return work.graph.number(0);
    for (std::uint64_t &size : *shape)
        if (sides && size > 1) size = &size == &shape->back() ? sides->columns : sides->rows;
    return work.new_tensor(dtype, *shape);
}

} // namespace

std::map<std::string, std::string> split_inputs(std::vector<std::string> const &words, std::string_view option) {
    std::map<std::string, std::string> inputs;
    for (std::string const &word : words) {
        std::size_t const equals = word.find('=');
        if (equals == 0 || equals == std::string::npos || equals + 1 == word.size())
            fail(option, " '", word, "' must be a name, '=' and what it stands for");
        std::string const name = word.substr(0, equals);
        if (tensor::is_constant(name)) fail("'", name, "' has a meaning already, and cannot name an input");
        if (!inputs.emplace(name, word.substr(equals + 1)).second) fail(option, " '", name, "' is given twice");
    }
    return inputs;
}

std::optional<double> read_number(std::string const &text) {
    char *end = nullptr;
    double const number = std::strtod(text.c_str(), &end);
    return end == text.c_str() + text.size() ? std::optional(number) : std::nullopt;
}

void report_mistake(tensor::Mistake const &mistake, std::string const &text) {
    if (mistake.column == 0) fail(mistake.what());
    fail("column ", mistake.column, ": ", mistake.what(), pointing_at(text, mistake.column));
}

void plan_expression(tensor::Work &work, std::string const &text, tensor::Lookup const &lookup) {
    try {
        tensor::Id const result = tensor::parse(work, text, lookup);
        tensor::in_memory(work, result, /*always=*/work.steps.empty());
    } catch (tensor::Mistake const &mistake) {
        report_mistake(mistake, text);
    }
}

std::vector<spec::Key> kernels_of_expression(std::string const &text, std::vector<std::string> const &inputs,
                                             spec::Dtype const &dtype, spec::Capability const &capability,
                                             bool for_any_size) {
    Shapes stated;
    for (auto const &[name, sizes] : split_inputs(inputs, "--input"))
        stated[name] = sizes == "number" ? std::nullopt : std::optional(read_sizes(name, sizes));
    std::vector<spec::Key> keys;
    auto const add_kernels = [&](std::optional<Sides> sides) {
        tensor::Work work(capability);
        plan_expression(work, text, [&](std::string_view name) { return stand_in(work, dtype, stated, name, sides); });
        for (tensor::Step const &step : work.steps)
            if (std::ranges::count(keys, step.key) == 0) keys.push_back(step.key);
    };
    add_kernels(std::nullopt);
    for (std::size_t index = 0; for_any_size && index != telling_sides.size() * telling_sides.size(); ++index) {
        try {
            add_kernels(
                Sides{telling_sides[index / telling_sides.size()], telling_sides[index % telling_sides.size()]});
        } catch (Error const &) { // NOLINT(bugprone-empty-catch): the expression does not take those sizes.
        }
    }
    if (keys.empty()) fail("the expression has no element, and so no kernel");
    return keys;
}

spec::Dtype const &parse_tensor_dtype(std::string_view name) {
    spec::Dtype const *const dtype = name.empty() ? &spec::f32 : spec::dtype_named(name);
    if (!dtype || !spec::is_tensor_dtype(*dtype)) fail("--dtype is '", name, "', but a tensor holds f32 or f64");
    return *dtype;
}

} // namespace nkjit::command
