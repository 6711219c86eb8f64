// Test matrices, as numbers and as a caller's memory.
#pragma once

#include "tests/support/buffer.hpp"
#include "tests/support/format.hpp"

#include <optional>

namespace nkjit::test {

enum class Values : std::uint8_t {
    exact,      // Every partial sum is representable, so there is one right answer whatever the order.
    rounded,    // Floats of many magnitudes, whose sums depend on the order.
    cancelling, // f64 whose sums only compensation gets right.
};

struct Operand {
    Format const *format;
    std::size_t rows, depth;
    std::vector<std::uint64_t> codes = std::vector<std::uint64_t>(rows * depth);
    std::vector<std::uint8_t> scales = std::vector<std::uint8_t>(rows * format->blocks(depth), format->encode_scale(0));
    std::optional<float> tensor_scale{};

    static Operand random(Format const &format, std::size_t rows, std::size_t depth, Values values, unsigned seed);

    /// Row i repeats `levels[i]`.
    static Operand constant_rows(Format const &format, std::vector<double> const &levels, std::size_t depth);

    std::uint64_t &at(std::size_t row, std::size_t index) { return codes[row * depth + index]; }
    std::uint64_t at(std::size_t row, std::size_t index) const { return codes[row * depth + index]; }
    std::uint8_t &scale(std::size_t row, std::size_t block) { return scales[row * format->blocks(depth) + block]; }
    std::uint8_t scale(std::size_t row, std::size_t block) const { return scales[row * format->blocks(depth) + block]; }
    Operand slice(std::size_t begin, std::size_t end) const;

    /// What the codes stand for, with every scale applied.
    std::vector<double> values() const;

    /// The codes alone: read-only, with blanks between the rows.
    Buffer place(Placement placement = {}) const;

    /// Likewise the scales.
    Buffer place_scales(Placement placement) const;
};

/// An operand as a verb takes it. Each part lies against a guard page, a block-scaled operand's reference too.
class Placed {
  public:
    /// For a block-scaled dtype, the padding counts blocks.
    explicit Placed(Operand const &operand, Placement placement = {});

    void const *data() const { return reference_ ? reference_->data() : codes.data(); }
    std::size_t stride() const { return codes.stride(); }

    Buffer codes, scales, tensor_scale; // The last two may be empty.

  private:
    std::optional<Buffer> reference_;
};

} // namespace nkjit::test
