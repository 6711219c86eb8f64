// A product to time, on built-in data. The data are random whole numbers small enough that every partial sum is exact,
// so any correct kernel gives the same bits in any order of summing, and checking needs no tolerance.
#pragma once

#include "ir/spec/dtype.hpp"
#include "tools/common/shape.hpp"
#include "tools/measure/buffer.hpp"
#include "tools/measure/turns.hpp"

#include <string>
#include <vector>

namespace nkjit::measure {

using common::Shape;

enum class Cells : std::uint8_t { all, upper_triangle };

/// C = A x B^T, in memory that `capability` reaches, with rows as close together as it takes them.
class Problem {
  public:
    /// With `Cells::upper_triangle` B is A, and a contender may compute the triangle or the whole.
    Problem(spec::Dtype const &operand_dtype, Shape sizes, spec::Capability const &target, Cells cells = Cells::all);

    spec::Dtype const &dtype;
    Shape const shape;
    spec::Capability const &capability;
    Buffer a, b, c;

    std::uint64_t operand_stride() const { return common::least_stride(dtype.bytes(shape.depth), capability); }
    std::uint64_t result_stride() const { return common::least_stride(dtype.sum->bytes(shape.columns), capability); }
    double multiply_adds(Cells cells = Cells::all) const;

    /// Runs `contender` once and describes the first wrong cell that it leaves in C. Empty if there is none.
    std::string first_mistake(Contender const &contender, Cells cells = Cells::all) const;

    /// Returns `contender` if it makes no mistake, and throws if it does.
    Contender checked(Contender contender, Cells cells = Cells::all) const;

  private:
    std::vector<std::uint32_t> truth_; // Modulo 2^32, as integer results are.
};

} // namespace nkjit::measure
