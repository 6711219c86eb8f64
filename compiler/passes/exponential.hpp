// The exponential and the logarithm of a softmax, in plain arithmetic on f32 numbers or vectors, for every device.
#pragma once

#include "compiler/passes/emitter.hpp"

namespace nkjit {

/// Each is one instruction on a CPU, and so keeps a NaN only on the right.
mlir::Value emit_greater(Emitter &emitter, mlir::Value left, mlir::Value right);
mlir::Value emit_lesser(Emitter &emitter, mlir::Value left, mlir::Value right);

/// What turns a difference of logits into a power of two: `gain` x log2(e), kept finite.
mlir::Value emit_binary_gain(Emitter &emitter, mlir::Value gain);

enum class Precision : std::uint8_t {
    bf16, // Within 2^-13.
    f32,  // Within 2^-18.
};

/// 2 to a power of at most 0. It is exactly 1 at 0, exactly 0 below -126.5, and NaN for NaN.
mlir::Value emit_power_of_two(Emitter &emitter, mlir::Value power, Precision precision, bool fused);

/// The natural logarithm of a positive normal number, within 2^-22 of it or of 1. NaN for NaN.
mlir::Value emit_logarithm(Emitter &emitter, mlir::Value number, bool fused);

} // namespace nkjit
