// A sum of f64 products that carries its own rounding error: Dot2, of Ogita, Rump and Oishi.
#pragma once

#include "compiler/passes/emitter.hpp"

namespace nkjit {

struct Compensated {
    mlir::Value sum;
    /// Twice the error. Doubling makes two of the additions FMAs, which spreads the work over both kinds of pipe.
    mlir::Value errors;
};

/// total + a x b. `fused` says whether the target's FMA is sure to round once.
Compensated add_product(Emitter &emitter, Compensated total, mlir::Value a, mlir::Value b, bool fused);

Compensated add_compensated(Emitter &emitter, Compensated total, Compensated other);

/// The nearest f64.
mlir::Value rounded(Emitter &emitter, Compensated total);

} // namespace nkjit
