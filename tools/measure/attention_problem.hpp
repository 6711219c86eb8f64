// Attention to time, on built-in data, and the check of its results against a plain sum in f64.
#pragma once

#include "tools/common/attention.hpp"
#include "tools/measure/matrix.hpp"
#include "tools/measure/turns.hpp"

namespace nkjit::measure {

using common::AttentionShape;

/// Rows of f32, as close together as `capability` takes them.
struct Floats {
    Floats(std::uint64_t row_count, std::uint64_t columns, spec::Capability const &capability);

    std::uint64_t rows, stride;
    Buffer buffer;

    float *row(std::uint64_t index) const { return reinterpret_cast<float *>(buffer.get() + index * stride); }

    /// Fills them with NaN, so that no contender passes on another's work.
    void spoil() const;
};

/// Which rows of the results are checked.
enum class Coverage : std::uint8_t { sample, whole };

/// Every matrix has a row for each token, with the heads side by side.
class AttentionProblem {
  public:
    /// The gradients have rows only if `verb` computes them. The queries have the keys' dtype unless another is given.
    AttentionProblem(spec::Verb verb, spec::Dtype const &operand_dtype, AttentionShape const &sizes,
                     spec::Capability const &target, Coverage checked = Coverage::sample,
                     spec::Dtype const *of_queries = nullptr);

    spec::Dtype const &dtype, &query_dtype;
    AttentionShape const shape;
    spec::Capability const &capability;
    Coverage const coverage;
    Matrix const queries, keys, values;
    std::shared_ptr<nk_u32_t> const query_offsets, key_offsets;
    float const scale;
    Floats const output, log_sum_exp, output_gradient, query_gradient, key_gradient, value_gradient;

    std::uint64_t query_tokens() const { return shape.segments * shape.queries; }
    std::uint64_t key_tokens() const { return shape.segments * shape.keys; }
    double multiply_adds(spec::Verb verb) const;

    // Each describes the first covered cell that is outside the bound of docs/attention.md, or is empty.
    std::string output_mistake() const;
    std::string log_sum_exp_mistake() const;
    /// Like the library, it takes the output and the log-sum-exp as given.
    std::string gradient_mistake() const;
};

} // namespace nkjit::measure
