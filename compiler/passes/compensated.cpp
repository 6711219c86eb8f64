#include "compiler/passes/compensated.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit {
namespace {

namespace arith = mlir::arith;

/// Two halves of 26 bits, whose products are exact. Rounding the bits cannot overflow early, as Veltkamp's product
/// does.
std::pair<mlir::Value, mlir::Value> split(Emitter &emitter, mlir::Value value) {
    constexpr std::int64_t dropped = std::int64_t{1} << 27;
    Int const bits = emitter.integer(emitter.bitcast(value, shaped_like(value.getType(), emitter.getI64Type())));
    mlir::Value const high = emitter.bitcast((bits + dropped / 2) & -dropped, value.getType());
    return {high, emitter.subtract(value, high)};
}

/// a x b - product, exactly, with no FMA.
mlir::Value product_error(Emitter &emitter, mlir::Value a, mlir::Value b, mlir::Value product) {
    auto const [a_high, a_low] = split(emitter, a);
    auto const [b_high, b_low] = split(emitter, b);
    mlir::Value error = emitter.subtract(emitter.multiply(a_high, b_high), product);
    for (auto const &[left, right] : {std::pair{a_high, b_low}, {a_low, b_high}, {a_low, b_low}})
        error = emitter.add(error, emitter.multiply(left, right));
    return error;
}

/// Knuth's TwoSum, all but its last steps.
struct TwoSum {
    TwoSum(Emitter &emitter, mlir::Value before, mlir::Value addend)
        : sum(emitter.add(before, addend)), taken(emitter.subtract(sum, before)),
          lost(emitter.subtract(before, emitter.subtract(sum, taken))) {}

    mlir::Value sum;
    mlir::Value taken; // How much of the addend reached the sum.
    mlir::Value lost;  // How much of what was there before did not.
};

} // namespace

Compensated add_product(Emitter &emitter, Compensated total, mlir::Value a, mlir::Value b, bool fused) {
    mlir::Value const product = emitter.multiply(a, b);
    TwoSum const step(emitter, total.sum, product);
    // One FMA gives the product's own error and its share of the sum's at once.
    mlir::Value const left_out =
        fused ? emitter.multiply_add(a, b, arith::NegFOp::create(emitter, step.taken), true)
              : emitter.add(emitter.subtract(product, step.taken), product_error(emitter, a, b, product));
    mlir::Value const two = emitter.real(product.getType(), 2);
    return {step.sum,
            emitter.multiply_add(step.lost, two, emitter.multiply_add(left_out, two, total.errors, fused), fused)};
}

Compensated add_compensated(Emitter &emitter, Compensated total, Compensated other) {
    TwoSum const step(emitter, total.sum, other.sum);
    mlir::Value const error = emitter.add(step.lost, emitter.subtract(other.sum, step.taken));
    return {step.sum, emitter.add(emitter.add(total.errors, other.errors), emitter.add(error, error))};
}

mlir::Value rounded(Emitter &emitter, Compensated total) {
    mlir::Value const half = emitter.real(total.sum.getType(), 0.5);
    mlir::Value const corrected = emitter.add(total.sum, emitter.multiply(total.errors, half));
    // The error of an infinite sum is NaN.
    mlir::Value const is_nan = arith::CmpFOp::create(emitter, arith::CmpFPredicate::UNO, corrected, corrected);
    return arith::SelectOp::create(emitter, is_nan, total.sum, corrected);
}

} // namespace nkjit
