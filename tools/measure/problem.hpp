// A product to time, on built-in data, and the check of its results.
#pragma once

#include "tools/common/shape.hpp"
#include "tools/measure/matrix.hpp"
#include "tools/measure/turns.hpp"

#include <string>

namespace nkjit::measure {

using common::Shape;

/// Each row of A against each row of B, into C. Every metric's cells are as wide as the dots', so one C serves them
/// all.
class Problem {
  public:
    /// With `Form::symmetric` B is A, and a contender may compute the triangle or the whole.
    Problem(spec::Dtype const &operand_dtype, Shape sizes, spec::Capability const &target,
            spec::Form form = spec::Form::packed);
    /// For a completed formula with no epilogue.
    Problem(spec::Formula const &chosen, Shape sizes, spec::Capability const &target,
            spec::Form form = spec::Form::packed);

    spec::Formula const formula;
    spec::Dtype const &dtype; // B's.
    Shape const shape;
    spec::Capability const &capability;
    Matrix const a, b;
    Buffer const c;

    std::uint64_t result_stride() const {
        return common::least_stride(formula.result->bytes(shape.columns), capability);
    }
    double multiply_adds(spec::Form form = spec::Form::packed) const;

    /// Whether a metric's cells are whole numbers, which must be exact. The others have docs/dtypes.md's bounds.
    static bool is_exact(spec::Metric metric) {
        return metric == spec::Metric::dots || metric == spec::Metric::hammings;
    }

    /// Runs `contender` once and describes the first cell that it leaves in C and `verb` would not. Empty if none.
    std::string first_mistake(Contender const &contender, spec::Verb verb = spec::Verb::dots_packed) const;

    /// Returns `contender` if it makes no mistake, and throws if it does.
    Contender checked(Contender contender, spec::Verb verb = spec::Verb::dots_packed) const;

    /// Describes the first wrong place among `places` for each row, which the formula's search has filled.
    std::string first_mistake(std::uint64_t places, nk_i64_t const *indices, std::byte const *values) const;

  private:
    /// A cell's true value, and the least and the most that it may hold.
    struct Truth {
        double value, least = value, most = value;
    };

    static Truth truth_of(spec::Metric metric, double dot, double a_norm, double b_norm, double slack);
    spec::Dtype const &result_of(spec::Metric metric) const;
    std::vector<Truth> truths_of(spec::Metric metric) const;
    std::size_t truth_index(std::uint64_t row, std::uint64_t column) const {
        return row % Matrix::period * b_norms_.size() + column % Matrix::period;
    }

    std::vector<std::int64_t> dots_, a_norms_, b_norms_; // Of the distinct rows. The norms are squared.
};

} // namespace nkjit::measure
