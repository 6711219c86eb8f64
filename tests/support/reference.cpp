#include "tests/support/reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>

namespace nkjit::test {
namespace {

std::vector<double> decode(Operand const &operand) {
    std::vector<double> values(operand.codes.size());
    std::ranges::transform(operand.codes, values.begin(),
                           [&](std::uint32_t code) { return operand.format->decode(code); });
    return values;
}

template <typename Number>
std::string mismatch(std::size_t row, std::size_t column, Number const &got, Number const &wanted) {
    std::ostringstream text;
    text.precision(17);
    text << "cell (" << row << ", " << column << ") is " << got << ", not " << wanted;
    return text.str();
}

} // namespace

Operand Operand::random(Format const &format, std::size_t rows, std::size_t depth, Values values, unsigned seed) {
    Operand operand{&format, rows, depth};
    std::mt19937 generator(seed);
    for (std::uint32_t &code : operand.codes) {
        auto const bits = static_cast<std::uint32_t>(generator());
        if (!format.is_float())
            code = bits & 255;
        else if (values == Values::exact) // Products of at most 16 stay exact in f32 up to a depth of 2^20.
            code = format.encode(bits % 9 - 4.0);
        else
            code = format.encode(std::ldexp(static_cast<std::int32_t>(bits), static_cast<int>(bits % 8) - 35));
    }
    return operand;
}

Operand Operand::constant_rows(Format const &format, std::vector<double> const &levels, std::size_t depth) {
    Operand operand{&format, levels.size(), depth};
    for (std::size_t row = 0; row != levels.size(); ++row)
        std::fill_n(operand.codes.begin() + row * depth, depth, format.encode(levels[row]));
    return operand;
}

Operand Operand::slice(std::size_t begin, std::size_t end) const {
    return {format, end - begin, depth, {codes.begin() + begin * depth, codes.begin() + end * depth}};
}

Buffer Operand::place(Placement placement) const {
    Buffer buffer(rows, depth * format->bytes, placement);
    for (std::size_t row = 0; row != rows; ++row)
        for (std::size_t index = 0; index != depth; ++index)
            std::memcpy(buffer.row(row) + index * format->bytes, &codes[row * depth + index], format->bytes);
    buffer.make_read_only();
    return buffer;
}

Cells Cells::read(Format const &format, Buffer const &buffer, std::size_t rows, std::size_t columns) {
    Cells cells{&format, rows, columns, std::vector<std::uint64_t>(rows * columns)};
    for (std::size_t row = 0; row != rows; ++row)
        for (std::size_t column = 0; column != columns; ++column)
            std::memcpy(&cells.bits[row * columns + column], buffer.row(row) + column * format.result_bytes,
                        format.result_bytes);
    return cells;
}

Cells Cells::slice(Range row_range, Range column_range) const {
    Cells part{format,
               std::min(row_range.end, rows) - row_range.begin,
               std::min(column_range.end, columns) - column_range.begin,
               {}};
    for (std::size_t row = 0; row != part.rows; ++row)
        for (std::size_t column = 0; column != part.columns; ++column)
            part.bits.push_back(at(row_range.begin + row, column_range.begin + column));
    return part;
}

Reference::Reference(Operand const &a, Operand const &b, Values values) : format_(a.format), columns_(b.rows) {
    std::vector<double> const left = decode(a), right = decode(b);
    double const unit = values == Values::exact ? 0 : format_->result_bytes == 8 ? 0x1p-51 : 0x1p-22;
    for (std::size_t row = 0; row != a.rows; ++row)
        for (std::size_t column = 0; column != b.rows; ++column) {
            double dot = 0, magnitude = 0;
            for (std::size_t index = 0; index != a.depth; ++index) {
                double const term = left[row * a.depth + index] * right[column * a.depth + index];
                dot += term;
                magnitude += std::abs(term);
            }
            dots_.push_back(dot);
            tolerances_.push_back(std::isfinite(dot) ? static_cast<double>(a.depth + 1) * unit * magnitude : 0);
        }
}

std::string Reference::judge_cell(std::uint64_t got, std::size_t row, std::size_t column) const {
    double const wanted = dots_[row * columns_ + column], tolerance = tolerances_[row * columns_ + column];
    if (!format_->is_float()) {
        std::uint64_t const wrapped = static_cast<std::uint32_t>(static_cast<std::int64_t>(wanted));
        return got == wrapped ? "" : mismatch(row, column, got, wrapped);
    }
    double const value =
        format_->result_bytes == 8 ? std::bit_cast<double>(got) : std::bit_cast<float>(static_cast<std::uint32_t>(got));
    bool const is_right = std::isnan(wanted) ? std::isnan(value)
                          : tolerance == 0 ? std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(wanted)
                                           : std::abs(value - wanted) <= tolerance;
    return is_right ? "" : mismatch(row, column, value, wanted);
}

std::string Reference::judge(Cells const &got, std::size_t first_column) const {
    for (std::size_t row = 0; row != got.rows; ++row)
        for (std::size_t column = 0; column != got.columns; ++column)
            if (std::string fault = judge_cell(got.at(row, column), row, first_column + column); !fault.empty())
                return fault;
    return "";
}

std::string Reference::judge_triangle(Cells const &got, Range rows) const {
    std::uint64_t const blank = UINT64_MAX >> (64 - 8 * format_->result_bytes);
    for (std::size_t row = 0; row != got.rows; ++row)
        for (std::size_t column = 0; column != got.columns; ++column) {
            std::uint64_t const cell = got.at(row, column);
            if (rows.holds(row) && column >= row) {
                if (std::string fault = judge_cell(cell, row, column); !fault.empty()) return fault;
            } else if (cell != blank) {
                return mismatch<std::string>(row, column, "written", "left alone");
            }
        }
    return "";
}

std::string difference(Cells const &first, Cells const &second) {
    if (first.rows != second.rows || first.columns != second.columns) return "the shapes differ";
    auto const [left, right] = std::ranges::mismatch(first.bits, second.bits);
    if (left == first.bits.end()) return "";
    std::size_t const index = left - first.bits.begin();
    return mismatch(index / first.columns, index % first.columns, *left, *right);
}

} // namespace nkjit::test
