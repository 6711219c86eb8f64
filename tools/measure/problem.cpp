#include "tools/measure/problem.hpp"

#include "ir/spec/search.hpp"
#include "tools/measure/codes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <sstream>
#include <utility>

namespace nkjit::measure {
namespace {

std::int64_t dot(std::span<std::int16_t const> first, std::span<std::int16_t const> second) {
    std::int64_t sum = 0;
    for (std::size_t index = 0; index != first.size(); ++index) sum += std::int64_t{first[index]} * second[index];
    return sum;
}

std::vector<std::int64_t> squared_norms(Matrix const &matrix) {
    std::vector<std::int64_t> norms(matrix.distinct_rows());
    for (std::uint64_t row = 0; row != norms.size(); ++row) norms[row] = dot(matrix.values(row), matrix.values(row));
    return norms;
}

/// Integer dots wrap.
std::int64_t wrapped(spec::Dtype const &result, std::int64_t dot) {
    return result.is_float() ? dot : result.whole_of(dot & UINT32_MAX);
}

template <typename Cell>
double read_as(std::byte const *address) {
    Cell cell;
    std::memcpy(&cell, address, sizeof cell);
    return cell;
}

double read_cell(spec::Dtype const &result, std::byte const *address) {
    if (result.bits == 16) return value_of(result, load_code(result, address, 0));
    if (result.is_float()) return result.bits == 64 ? read_as<double>(address) : read_as<float>(address);
    return result.is_signed_integer() ? read_as<std::int32_t>(address) : read_as<std::uint32_t>(address);
}

std::string describe(std::uint64_t row, std::uint64_t column, double found, double wanted) {
    std::ostringstream text;
    text.precision(12);
    text << "row " << row << ", column " << column << " is " << found << " and should be " << wanted;
    return text.str();
}

void require_memory_for(spec::Formula const &formula, Shape shape) {
    auto const rows = static_cast<double>(shape.rows), columns = static_cast<double>(shape.columns);
    auto const distinct =
        static_cast<double>(std::min(shape.rows, Matrix::period) + std::min(shape.columns, Matrix::period));
    double const code_bits = rows * formula.a->bits + columns * formula.b->bits;
    double const row_bytes = 3 * code_bits / 8 + distinct * sizeof(std::int16_t); // With packs.
    double const cells = spec::is_search(formula.verb) ? 0 : rows * columns;
    double const needed = row_bytes * static_cast<double>(shape.depth) + cells * formula.sum->bits / 8;
    require_memory(needed, "shape " + std::to_string(shape.rows) + 'x' + std::to_string(shape.columns) + 'x' +
                               std::to_string(shape.depth));
}

Shape feasible(spec::Formula const &formula, Shape shape, spec::Form form) {
    spec::Dtype const &dtype = *formula.b;
    if (form == spec::Form::symmetric && shape.rows != shape.columns)
        throw std::runtime_error("a symmetric product has as many columns as rows, but the shape has " +
                                 std::to_string(shape.rows) + " rows and " + std::to_string(shape.columns) +
                                 " columns");
    if (shape.depth % dtype.depth_multiple() != 0)
        throw std::runtime_error("depth " + std::to_string(shape.depth) + " is not a multiple of " +
                                 std::to_string(dtype.depth_multiple()) + ", as that of " + std::string(dtype.name) +
                                 " must be");
    require_memory_for(formula, shape);
    return shape;
}

} // namespace

Problem::Problem(spec::Dtype const &operand_dtype, Shape sizes, spec::Capability const &target, spec::Form form)
    : Problem(spec::Formula{spec::Verb::dots_packed, &operand_dtype}.completed(), sizes, target, form) {}

Problem::Problem(spec::Formula const &chosen, Shape sizes, spec::Capability const &target, spec::Form form)
    : formula(chosen), dtype(*chosen.b), shape(feasible(formula, sizes, form)), capability(target),
      a(*formula.a, shape.rows, shape.depth, capability, /*seed=*/1, &dtype),
      b(form == spec::Form::symmetric ? a : Matrix(dtype, shape.columns, shape.depth, capability, /*seed=*/2)),
      c(allocate(spec::is_search(formula.verb) ? 0 : shape.rows * result_stride(), capability.mask())),
      a_norms_(squared_norms(a)), b_norms_(squared_norms(b)) {
    for (std::uint64_t row = 0; row != a.distinct_rows(); ++row)
        for (std::uint64_t column = 0; column != b.distinct_rows(); ++column)
            dots_.push_back(dot(a.values(row), b.values(column)));
}

double Problem::multiply_adds(spec::Form form) const {
    auto const columns = static_cast<double>(shape.columns);
    return static_cast<double>(shape.rows * shape.depth) *
           (form == spec::Form::symmetric ? (columns + 1) / 2 : columns);
}

/// `slack` is relative to 1, or for a squared Euclidean distance to the sum of the squared norms.
Problem::Truth Problem::truth_of(spec::Metric metric, double dot, double a_norm, double b_norm, double slack) {
    auto const about = [&](double value) { return Truth{value, value - slack, value + slack}; };
    double const norms = a_norm + b_norm, squared = norms - 2 * dot;
    switch (metric) {
    case spec::Metric::dots: break;
    case spec::Metric::hammings: return {squared};
    case spec::Metric::jaccards: return about(norms == 0 ? 0 : 1 - dot / (norms - dot));
    case spec::Metric::angulars: return about(norms == 0 ? 0 : dot == 0 ? 1 : 1 - dot / std::sqrt(a_norm * b_norm));
    case spec::Metric::euclideans:
        return {std::sqrt(squared), std::sqrt(std::max(squared - slack * norms, 0.0)),
                std::sqrt(squared + slack * norms)};
    }
    return {dot};
}

spec::Dtype const &Problem::result_of(spec::Metric metric) const {
    return metric == spec::record_of(formula.verb).metric ? *formula.result : spec::result_dtype(metric, dtype);
}

std::vector<Problem::Truth> Problem::truths_of(spec::Metric metric) const {
    spec::Dtype const &result = result_of(metric);
    double const slack = 4 * static_cast<double>(shape.depth + 2) * (result == spec::f64 ? 0x1p-51 : 0x1p-22);
    std::vector<Truth> truths;
    truths.reserve(dots_.size());
    for (std::int64_t const a_norm : a_norms_)
        for (std::int64_t const b_norm : b_norms_)
            truths.push_back(truth_of(metric, static_cast<double>(wrapped(*formula.sum, dots_[truths.size()])),
                                      static_cast<double>(a_norm), static_cast<double>(b_norm), slack));
    if (result == *formula.sum || !result.is_float()) return truths;

    // The cell was rounded once more, and f16 saturates.
    double const step = std::ldexp(1, -static_cast<int>(result.mantissa_bits)),
                 most = result == spec::f16 ? 65504 : HUGE_VAL;
    for (Truth &truth : truths) {
        truth.least = std::clamp(truth.least - step * std::abs(truth.least), -most, most);
        truth.most = std::clamp(truth.most + step * std::abs(truth.most), -most, most);
    }
    return truths;
}

std::string Problem::first_mistake(std::uint64_t places, nk_i64_t const *indices, std::byte const *values) const {
    spec::Metric const metric = spec::record_of(formula.verb).metric;
    std::vector<Truth> const truths = truths_of(metric);
    double const sign = spec::prefers_largest(metric) ? 1 : -1;
    for (std::uint64_t row = 0; row != shape.rows; ++row) {
        std::span const chosen(indices + row * places, std::min(places, shape.columns));
        std::string const name = "row " + std::to_string(row);
        std::pair before{HUGE_VAL, nk_i64_t{0}}; // The larger pair is the better.
        for (nk_i64_t const &column : chosen) {
            if (column < 0 || std::cmp_greater_equal(column, shape.columns))
                return name + " has the index " + std::to_string(column);
            Truth const &truth = truths[truth_index(row, column)];
            double const found = read_cell(*formula.result, values + formula.result->bytes(&column - indices));
            if (!(truth.least <= found && found <= truth.most)) return describe(row, column, found, truth.value);
            std::pair const rank{sign * found, -column};
            if (rank >= before) return name + " is out of order at column " + std::to_string(column);
            before = rank;
        }
        for (nk_i64_t column = 0; std::cmp_less(column, shape.columns); ++column) {
            Truth const &truth = truths[truth_index(row, column)];
            if (std::pair{std::min(sign * truth.least, sign * truth.most), -column} > before &&
                std::ranges::count(chosen, column) == 0)
                return name + " lacks column " + std::to_string(column);
        }
    }
    return {};
}

std::string Problem::first_mistake(Contender const &contender, spec::Verb verb) const {
    std::memset(c.get(), 0x7F, shape.rows * result_stride()); // So that no contender passes on another's work.
    contender.run(1);

    spec::VerbRecord const record = spec::record_of(verb);
    spec::Dtype const &result = result_of(record.metric);
    std::vector<Truth> const truths = truths_of(record.metric);
    for (std::uint64_t row = 0; row != shape.rows; ++row) {
        for (std::uint64_t column = record.form == spec::Form::symmetric ? row : 0; column != shape.columns; ++column) {
            Truth const &truth = truths[truth_index(row, column)];
            double const found = read_cell(result, c.get() + row * result_stride() + result.bytes(column));
            if (!(truth.least <= found && found <= truth.most)) return describe(row, column, found, truth.value);
        }
    }
    return {};
}

Contender Problem::checked(Contender contender, spec::Verb verb) const {
    require_right(contender, first_mistake(contender, verb));
    return contender;
}

} // namespace nkjit::measure
