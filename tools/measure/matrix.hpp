// Built-in data: random whole numbers, small enough that every partial sum of a dot is exact. So any correct kernel
// gives the same bits in any order of summing.
#pragma once

#include "ir/spec/dtype.hpp"
#include "tools/common/kernels.hpp"
#include "tools/measure/buffer.hpp"

#include <span>
#include <vector>

namespace nkjit::measure {

/// In memory that `capability` reaches, with rows as close together as it takes them.
class Matrix {
  public:
    /// Rows repeat after this many, so that making and checking a large product takes no longer than timing it. It is
    /// a prime, which no kernel's tile or block is a multiple of.
    static constexpr std::uint64_t period = 251;

    /// `partner` is the dtype of the other operand, where that is another.
    Matrix(spec::Dtype const &dtype, std::uint64_t rows, std::uint64_t depth, spec::Capability const &capability,
           std::uint64_t seed, spec::Dtype const *partner = nullptr);

    std::uint64_t stride;
    Buffer codes, scales, tensor_scale; // The last two are null where the dtype has none.

    common::Operand operand(std::uint64_t first_row = 0) const {
        return common::Operand(codes.get() + first_row * stride, scales.get() + first_row * scale_stride_,
                               reinterpret_cast<float const *>(tensor_scale.get()));
    }

    std::uint64_t distinct_rows() const { return values_.size() / depth_; }

    /// The numbers that a row stands for, with every scale applied.
    std::span<std::int16_t const> values(std::uint64_t row) const {
        return std::span(values_).subspan(row % period * depth_, depth_);
    }

  private:
    std::uint64_t depth_, scale_stride_ = 0;
    std::vector<std::int16_t> values_;
};

} // namespace nkjit::measure
