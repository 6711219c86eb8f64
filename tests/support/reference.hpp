// Test matrices, and the plain triple loop that every product is held against.
#pragma once

#include "tests/support/buffer.hpp"
#include "tests/support/format.hpp"

namespace nkjit::test {

enum class Values : std::uint8_t {
    exact,   // Every partial sum is representable, so there is one right answer whatever the order.
    rounded, // Floats of many magnitudes, whose sums depend on the order.
};

struct Operand {
    Format const *format;
    std::size_t rows, depth;
    std::vector<std::uint32_t> codes = std::vector<std::uint32_t>(rows * depth);

    static Operand random(Format const &format, std::size_t rows, std::size_t depth, Values values, unsigned seed);

    /// Row i repeats `levels[i]`.
    static Operand constant_rows(Format const &format, std::vector<double> const &levels, std::size_t depth);

    std::uint32_t &at(std::size_t row, std::size_t index) { return codes[row * depth + index]; }
    std::uint32_t at(std::size_t row, std::size_t index) const { return codes[row * depth + index]; }
    Operand slice(std::size_t begin, std::size_t end) const;

    /// Read-only, with blanks between the rows.
    Buffer place(Placement placement = {}) const;
};

struct Range {
    std::size_t begin = 0, end = SIZE_MAX;

    bool holds(std::size_t index) const { return begin <= index && index < end; }
};

/// The bits of a result.
struct Cells {
    Format const *format;
    std::size_t rows, columns;
    std::vector<std::uint64_t> bits;

    static Cells read(Format const &format, Buffer const &buffer, std::size_t rows, std::size_t columns);

    std::uint64_t at(std::size_t row, std::size_t column) const { return bits[row * columns + column]; }
    Cells slice(Range row_range, Range column_range) const;
};

/// The true A x B^T. Its judgements are empty when all is well, and otherwise describe the first wrong cell.
class Reference {
  public:
    Reference(Operand const &a, Operand const &b, Values values);

    /// `got` holds the columns from `first_column` on.
    std::string judge(Cells const &got, std::size_t first_column = 0) const;

    /// Cells outside the upper triangle of `rows` must still be blank.
    std::string judge_triangle(Cells const &got, Range rows = {}) const;

  private:
    std::string judge_cell(std::uint64_t got, std::size_t row, std::size_t column) const;

    Format const *format_;
    std::size_t columns_;
    std::vector<double> dots_, tolerances_;
};

/// Empty if the two have the same bits.
std::string difference(Cells const &first, Cells const &second);

} // namespace nkjit::test
