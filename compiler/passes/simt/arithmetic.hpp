// How one instruction turns pieces into sums: its operands, their scales, and the way back to the problem's sum type.
#pragma once

#include "compiler/passes/simt/workgroup.hpp"

namespace nkjit::simt {

/// One running sum: a number, and after it its error if the problem is compensated.
using Sum = Values;
using Sums = llvm::SmallVector<Sum>;

Values flatten(llvm::ArrayRef<Sum> sums);

/// One or more pieces of a row, ready to be multiplied.
struct Decoded {
    Values operands;
    llvm::SmallVector<Values> scales; // Each covers an equal share of the operands.
};

class Arithmetic {
  public:
    Arithmetic(Workgroup &group, spec::Instruction const &instruction) : group_(group), instruction_(instruction) {}

    /// What the instruction sums in.
    mlir::Type raw_type() const { return tile::number_type(group_.emitter.getContext(), *instruction_.sum); }
    Sum zero(mlir::Type type) const { return Sum(sum_width(group_.problem), group_.emitter.zero(type)); }
    /// The inverse of `flatten`.
    Sums regroup(mlir::ValueRange values) const;

    Decoded decode(mlir::ValueRange piece, spec::Dtype const &dtype) const;

    /// One lane instruction: raw + a x b.
    Sum multiply_add(Sum const &raw, mlir::Value a, mlir::Value b) const;
    /// Adds the raw sum over a block, or over a part of one, to a total of the problem's sum type.
    Sum add_block(Sum const &total, Sum const &raw, mlir::ValueRange a_scale, mlir::ValueRange b_scale) const;
    /// A raw sum with no scales, in the problem's sum type.
    mlir::Value from_raw(Sum const &raw) const;

    /// These three are for totals, which have the problem's sum type.
    Sum add_dot(Sum total, Decoded const &a, Decoded const &b) const;
    Sum add(Sum const &total, Sum const &other) const;
    mlir::Value round(Sum const &total) const;

  private:
    mlir::Value as_real(mlir::Value raw) const;

    Workgroup &group_;
    spec::Instruction const &instruction_;
};

} // namespace nkjit::simt
