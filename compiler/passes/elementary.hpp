// The elementary functions in f32 and f64, for every device: each is straight code of the four basic operations, bits
// and selections, and needs no FMA. They are within 4 ulp, and give C's results for zeros, infinities and NaN.
#pragma once

#include "compiler/passes/real.hpp"

namespace nkjit {

Real exp(Real x);
Real expm1(Real x);
Real log(Real x);
Real log1p(Real x);
Real tanh(Real x);
Real erf(Real x);
Real pow(Real x, Real y);
/// Not every processor has an instruction for these.
Real floor(Real x);
Real ceil(Real x);

/// One of those above that takes one operand, with its name in `math` and about how many instructions it takes.
struct Elementary {
    llvm::StringLiteral name;
    Real (*emit)(Real);
    unsigned weight;
};

/// Null if the operation is none of them.
Elementary const *elementary_function(mlir::Operation &op);

} // namespace nkjit
