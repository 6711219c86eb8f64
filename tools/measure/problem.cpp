#include "tools/measure/problem.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <sstream>

namespace nkjit::measure {
namespace {

/// The code of a whole number that `dtype` holds exactly.
std::uint64_t encode(spec::Dtype const &dtype, int value) {
    if (!dtype.is_float() || value == 0) return static_cast<std::uint64_t>(value);
    auto const magnitude = static_cast<std::uint64_t>(std::abs(value));
    int const exponent = static_cast<int>(std::bit_width(magnitude)) - 1;
    std::uint64_t const fraction = (magnitude - std::bit_floor(magnitude)) << dtype.mantissa_bits >> exponent;
    std::uint64_t const sign = value < 0;
    return (sign << dtype.exponent_bits | (exponent + dtype.exponent_bias())) << dtype.mantissa_bits | fraction;
}

/// Draws rows of elements, as numbers and as codes. Each random byte picks one element from a table.
class Source {
  public:
    Source(spec::Dtype const &dtype, std::uint64_t depth) : element_bytes_(dtype.bytes()) {
        int least = dtype.is_signed_integer() ? -128 : 0, count = 256;
        if (dtype.is_float()) {
            // f32 counts exactly to 2^24.
            int const most = std::clamp(static_cast<int>(std::sqrt(0x1p24 / static_cast<double>(depth))), 1, 127);
            least = -most;
            count = 2 * most + 1;
        }
        for (int index = 0; index != 256; ++index) {
            // Repeats alternate between the two ends, which keeps the mean near zero.
            int const offset = index < count || index % 2 ? index % count : count - 1 - index % count;
            values_[index] = static_cast<std::int16_t>(least + offset);
            codes_[index] = encode(dtype, values_[index]);
        }
    }

    void draw(std::span<std::int16_t> values, std::byte *codes) {
        switch (element_bytes_) {
        case 1: draw_as<std::uint8_t>(values, codes); break;
        case 2: draw_as<std::uint16_t>(values, codes); break;
        case 4: draw_as<std::uint32_t>(values, codes); break;
        default: draw_as<std::uint64_t>(values, codes); break;
        }
    }

  private:
    template <typename Code>
    void draw_as(std::span<std::int16_t> values, std::byte *codes) {
        std::uint64_t state = state_;
        for (std::size_t index = 0; index != values.size(); ++index) {
            state = state * 6364136223846793005U + 1442695040888963407U; // Knuth's; its top bits are the good ones.
            auto const code = static_cast<Code>(codes_[state >> 56]);
            values[index] = values_[state >> 56];
            std::memcpy(codes + index * sizeof code, &code, sizeof code);
        }
        state_ = state;
    }

    std::uint64_t element_bytes_;
    std::uint64_t state_ = 1;
    std::array<std::int16_t, 256> values_{};
    std::array<std::uint64_t, 256> codes_{};
};

std::uint32_t dot(std::span<std::int16_t const> first, std::span<std::int16_t const> second) {
    std::uint32_t sum = 0;
    for (std::size_t index = 0; index != first.size(); ++index)
        sum += static_cast<std::uint32_t>(first[index] * second[index]);
    return sum;
}

template <typename Cell>
double read_as(std::byte const *address) {
    Cell cell;
    std::memcpy(&cell, address, sizeof cell);
    return cell;
}

double read_cell(spec::Dtype const &sum, std::byte const *address) {
    if (sum.is_float()) return sum.bits == 64 ? read_as<double>(address) : read_as<float>(address);
    return sum.is_signed_integer() ? read_as<std::int32_t>(address) : read_as<std::uint32_t>(address);
}

/// The system would grant more than it has, and end the process when the pages are touched.
void require_memory(spec::Dtype const &dtype, Shape shape) {
    auto const rows = static_cast<double>(shape.rows), columns = static_cast<double>(shape.columns);
    double const operands = (rows + columns) * static_cast<double>(shape.depth) * dtype.bits / 8;
    double const needed = 3 * operands + rows * columns * (dtype.sum->bits + 32) / 8; // With packs and the truth.
    double const present = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    if (needed <= present) return;
    std::ostringstream text;
    text.precision(3);
    text << "shape " << shape.rows << 'x' << shape.columns << 'x' << shape.depth << " needs about " << needed / 0x1p30
         << " GiB of memory, and this machine has " << present / 0x1p30;
    throw std::runtime_error(text.str());
}

} // namespace

Problem::Problem(spec::Dtype const &operand_dtype, Shape sizes, spec::Capability const &target, Cells cells)
    : dtype(operand_dtype), shape(sizes), capability(target) {
    bool const symmetric = cells == Cells::upper_triangle;
    if (symmetric && shape.rows != shape.columns)
        throw std::runtime_error("a symmetric product has as many columns as rows, but the shape has " +
                                 std::to_string(shape.rows) + " rows and " + std::to_string(shape.columns) +
                                 " columns");
    require_memory(dtype, shape);
    a = allocate(shape.rows * operand_stride(), capability.mask());
    b = symmetric ? a : allocate(shape.columns * operand_stride(), capability.mask());
    c = allocate(shape.rows * result_stride(), capability.mask());
    truth_.resize(shape.rows * shape.columns);

    Source source(dtype, shape.depth);
    std::vector<std::int16_t> a_values(shape.rows * shape.depth), b_row(shape.depth);
    auto const a_row = [&](std::uint64_t row) { return std::span(a_values).subspan(row * shape.depth, shape.depth); };
    for (std::uint64_t row = 0; row != shape.rows; ++row) source.draw(a_row(row), a.get() + row * operand_stride());
    // B may be hundreds of megabytes, so its numbers are kept for one row at a time.
    for (std::uint64_t column = 0; column != shape.columns; ++column) {
        if (!symmetric) source.draw(b_row, b.get() + column * operand_stride());
        for (std::uint64_t row = 0; row != shape.rows; ++row)
            truth_[row * shape.columns + column] = dot(a_row(row), symmetric ? a_row(column) : std::span(b_row));
    }
}

double Problem::multiply_adds(Cells cells) const {
    auto const columns = static_cast<double>(shape.columns);
    return static_cast<double>(shape.rows * shape.depth) * (cells == Cells::all ? columns : (columns + 1) / 2);
}

std::string Problem::first_mistake(Contender const &contender, Cells cells) const {
    std::memset(c.get(), 0x7F, shape.rows * result_stride()); // So that no contender passes on another's work.
    contender.run(1);
    spec::Dtype const &sum = *dtype.sum;
    for (std::uint64_t row = 0; row != shape.rows; ++row) {
        for (std::uint64_t column = cells == Cells::all ? 0 : row; column != shape.columns; ++column) {
            std::uint64_t const index = row * shape.columns + column;
            double const found = read_cell(sum, c.get() + row * result_stride() + sum.bytes(column));
            double const wanted = sum.encoding == spec::Encoding::unsigned_integer
                                      ? static_cast<double>(truth_[index])
                                      : static_cast<std::int32_t>(truth_[index]);
            if (found == wanted) continue;
            std::ostringstream text;
            text.precision(12);
            text << "row " << row << ", column " << column << " is " << found << " and should be " << wanted;
            return text.str();
        }
    }
    return {};
}

Contender Problem::checked(Contender contender, Cells cells) const {
    if (std::string const mistake = first_mistake(contender, cells); !mistake.empty())
        throw std::runtime_error(contender.name + " gave a wrong result: " + mistake);
    return contender;
}

} // namespace nkjit::measure
