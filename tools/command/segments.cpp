#include "tools/command/segments.hpp"

#include "tools/command/convert.hpp"
#include "tools/command/error.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace nkjit::command {
namespace {

template <typename Number>
[[noreturn]] void reject_count(CountsOption const &option, Number const &number) {
    fail(option.name, " has '", number, "', which is not a whole number from 0 to ", UINT32_MAX);
}

Counts parse_list(CountsOption const &option) {
    Counts counts;
    std::istringstream words(option.text + ',');
    for (std::string word; std::getline(words >> std::ws, word, ',');) {
        auto const [stop, error] = std::from_chars(word.data(), word.data() + word.size(), counts.emplace_back());
        if (error != std::errc{} || stop != word.data() + word.size()) reject_count(option, word);
    }
    return counts;
}

Counts read_counts(CountsOption const &option) {
    if (option.text != "-" && option.text.find_first_not_of("0123456789,.- ") == std::string::npos)
        return parse_list(option);
    Array const array = open_any_array(option.text, nullptr);
    if (array.shape.size() != 1)
        fail(array.name, " has shape ", describe_shape(array.shape), ", but ", option.name, " takes one dimension");
    Matrix const numbers = convert(array, spec::f64, array.depth, 1);
    Counts counts;
    for (double const number : std::span(reinterpret_cast<double const *>(numbers.codes(0)), array.depth)) {
        if (number != std::floor(number) || number < 0 || number > UINT32_MAX) reject_count(option, number);
        counts.push_back(static_cast<std::uint32_t>(number));
    }
    return counts;
}

} // namespace

Counts find_offsets(CountsOption const &option, Tensor const &tensor, Layout const &layout) {
    TensorShape const shape = tensor.shape;
    if (option.text.empty()) {
        Counts offsets;
        for (std::uint64_t item = 0; item <= shape.batch; ++item)
            offsets.push_back(static_cast<std::uint32_t>(item * shape.tokens));
        return offsets;
    }
    if (layout.has(Dimension::batch))
        fail(option.name, " is for sequences that lie end to end, but the layout, ", layout.describe(),
             ", has a batch");
    Counts offsets = read_counts(option);
    if (offsets.empty() || offsets.front() != 0 || offsets.back() != shape.tokens)
        fail(option.name, " must start at 0 and end at ", shape.tokens, ", the tokens of ", tensor.array.name,
             ": it lists where each sequence starts, and then where the last ends");
    if (auto const lower = std::ranges::is_sorted_until(offsets); lower != offsets.end())
        fail(option.name, " must not decrease, but ", *lower, " follows ", *std::prev(lower));
    return offsets;
}

Counts find_lengths(CountsOption const &option, Counts const &offsets) {
    Counts slots;
    for (std::size_t index = 1; index != offsets.size(); ++index) slots.push_back(offsets[index] - offsets[index - 1]);
    if (option.text.empty()) return slots;
    Counts lengths = read_counts(option);
    if (lengths.size() != slots.size())
        fail(option.name, " has ", lengths.size(), " numbers, but must have ", slots.size(), ", one for each sequence");
    for (std::size_t index = 0; index != slots.size(); ++index)
        if (lengths[index] > slots[index])
            fail(option.name, " gives sequence ", index, " ", lengths[index], " keys, but it has only ", slots[index]);
    return lengths;
}

} // namespace nkjit::command
