#include "tools/command/angles.hpp"

#include "tools/command/convert.hpp"
#include "tools/command/error.hpp"
#include "tools/command/parallel.hpp"

#include <algorithm>
#include <cmath>

namespace nkjit::command {
namespace {

Matrix allocate_angles(TensorShape shape) {
    return allocate_matrix(spec::f32, shape.all_tokens(), shape.depth / 2, "the angles");
}

float *floats(Matrix const &matrix, std::uint64_t row) { return reinterpret_cast<float *>(matrix.codes(row)); }

} // namespace

std::uint64_t Positions::of(std::uint64_t token) const {
    return first + token - *std::prev(std::ranges::upper_bound(offsets, token));
}

Angles compute_angles(TensorShape shape, Positions const &positions, double base, unsigned threads) {
    if (!std::isfinite(base) || base < 1) fail("--base is ", base, "; it must be finite and at least 1");
    Angles angles{allocate_angles(shape), allocate_angles(shape)};
    std::vector<double> frequencies(angles.cos.depth);
    for (std::size_t pair = 0; pair != frequencies.size(); ++pair)
        frequencies[pair] = std::pow(base, -static_cast<double>(pair) / static_cast<double>(frequencies.size()));
    run_tasks(shape.all_tokens(), threads, [&](std::uint64_t token, unsigned) {
        auto const position = static_cast<double>(positions.of(token));
        for (std::size_t pair = 0; pair != frequencies.size(); ++pair) {
            floats(angles.cos, token)[pair] = static_cast<float>(std::cos(position * frequencies[pair]));
            floats(angles.sin, token)[pair] = static_cast<float>(std::sin(position * frequencies[pair]));
        }
    });
    return angles;
}

Matrix read_angles(Array const &array, TensorShape shape, Positions const &positions, unsigned threads) {
    std::uint64_t const pairs = shape.depth / 2;
    bool const is_by_token = !positions.are_given && array.rows == shape.all_tokens();
    bool const is_one_table = array.shape.size() < 2 || array.rows == array.shape[array.shape.size() - 2];
    if ((array.depth != pairs && array.depth != shape.depth) || !(is_by_token || is_one_table))
        fail(array.name, " has shape ", describe_shape(array.shape), ", but the angles of ", shape.tokens,
             " tokens of depth ", shape.depth, " have shape ", describe_shape(std::array{shape.tokens, pairs}));
    Matrix const stored = convert(array, spec::f32, array.depth, threads);
    Matrix table = allocate_angles(shape);
    for (std::uint64_t token = 0; token != table.rows; ++token) {
        std::uint64_t const index = is_by_token ? token : positions.of(token);
        if (index >= stored.rows)
            fail(array.name, " has ", count_of(stored.rows, "position"), ", but token ", token, " is at position ",
                 index);
        float const *const row = floats(stored, index);
        // Transformers keeps an angle for each channel, so its second half repeats the first.
        if (!std::equal(row + pairs, row + stored.depth, row))
            fail(array.name, " has an angle for each channel, but the halves of row ", index,
                 " differ; RoPE here turns channel i with channel i + ", pairs, ", not with its neighbour");
        std::copy_n(row, pairs, floats(table, token));
    }
    return table;
}

} // namespace nkjit::command
