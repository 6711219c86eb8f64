// The property that every device must have: whatever the shapes and windows, each cell is right.
#pragma once

#include "tests/support/scenarios.hpp"

#include <random>

namespace nkjit::test {

/// A seeded series of calls. Each depth costs compiles and each shape seldom does, so they all share one depth.
class RandomCalls {
  public:
    RandomCalls(Format const &format, unsigned seed) : format_(format), generator_(seed) {
        std::size_t const limit = below(2) ? 40 : 400;
        depth_ = format.depth(1 + below(limit));
    }

    std::size_t below(std::size_t limit) { return generator_() % limit; }

    /// Empty if a Caller or a Gpu packs in windows, and gets a packed and a symmetric window right.
    template <typename Device>
    std::string judge_next(Device const &device) {
        Values const values = below(2) ? Values::exact : Values::rounded;
        Operand const a = operand(below(4) ? 100 : 8, values), b = operand(200, values);
        Range const columns = window_in(b.rows), rows = window_in(a.rows);

        auto const pack = device.pack(b, {columns, {columns.end, b.rows}, {0, columns.begin}});
        std::string fault = Reference(a, b, values).judge(device.packed(a, pack, columns), columns.begin);
        if (!fault.empty()) return describe(a, "columns", columns) + " of " + std::to_string(b.rows) + ": " + fault;
        fault = Reference(a, a, values).judge_triangle(device.symmetric(a, rows), rows);
        return fault.empty() ? "" : describe(a, "symmetric rows", rows) + ": " + fault;
    }

  private:
    Operand operand(std::size_t most_rows, Values values) {
        std::size_t const rows = 1 + below(most_rows);
        return Operand::random(format_, rows, depth_, values, generator_());
    }

    Range window_in(std::size_t count) {
        std::size_t const begin = below(count);
        return {begin, begin + 1 + below(count - begin)};
    }

    static std::string describe(Operand const &a, char const *axis, Range window) {
        return std::to_string(a.rows) + " rows of depth " + std::to_string(a.depth) + ", " + axis + " " +
               std::to_string(window.begin) + " to " + std::to_string(window.end);
    }

    Format const &format_;
    std::mt19937 generator_;
    std::size_t depth_ = 0;
};

} // namespace nkjit::test
