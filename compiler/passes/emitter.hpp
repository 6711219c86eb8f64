// Lets a lowering write index arithmetic and loops as it would write them in C++, and get `arith` and `scf`.
#pragma once

#include <mlir/IR/Builders.h>

namespace nkjit {

class Emitter;

/// An integer of the kernel being built: a count, a flag or a vector. Operations on constants fold as they are made.
class Int {
  public:
    Int(Emitter &emitter, mlir::Value value) : emitter_(&emitter), value_(value) {}

    operator mlir::Value() const { return value_; } // NOLINT(google-explicit-constructor)
    mlir::Value value() const { return value_; }
    Emitter &emitter() const { return *emitter_; }

    /// A constant of this one's type.
    Int like(std::int64_t constant) const;

  private:
    Emitter *emitter_;
    mlir::Value value_;
};

// Division and `>>` are unsigned; comparisons, `min` and `max` are signed.
#define NKJIT_INT_OPERATION(name)                                                                                      \
    Int name(Int left, Int right);                                                                                     \
    inline Int name(Int left, std::int64_t right) { return name(left, left.like(right)); }
NKJIT_INT_OPERATION(operator+)
NKJIT_INT_OPERATION(operator-)
NKJIT_INT_OPERATION(operator*)
NKJIT_INT_OPERATION(operator/)
NKJIT_INT_OPERATION(operator%)
NKJIT_INT_OPERATION(operator&)
NKJIT_INT_OPERATION(operator|)
NKJIT_INT_OPERATION(operator^)
NKJIT_INT_OPERATION(operator<<)
NKJIT_INT_OPERATION(operator>>)
NKJIT_INT_OPERATION(operator<)
NKJIT_INT_OPERATION(operator<=)
NKJIT_INT_OPERATION(operator>)
NKJIT_INT_OPERATION(operator>=)
NKJIT_INT_OPERATION(equal)
NKJIT_INT_OPERATION(min)
NKJIT_INT_OPERATION(max)
NKJIT_INT_OPERATION(ceil_div)
NKJIT_INT_OPERATION(round_down) // To a power of two.
NKJIT_INT_OPERATION(round_up)   // To a power of two.
#undef NKJIT_INT_OPERATION

Int operator~(Int value);
Int select(Int condition, Int when_true, Int when_false);

using Values = llvm::SmallVector<mlir::Value>;

class Emitter : public mlir::ImplicitLocOpBuilder {
  public:
    /// Inserts before `op`.
    explicit Emitter(mlir::Operation *op);

    Int integer(mlir::Value value) { return {*this, value}; }
    Int constant(std::int64_t value) { return constant(getI64Type(), value); }
    Int constant(mlir::Type type, std::int64_t value);
    Int flag(bool value) { return constant(getI1Type(), value); }
    mlir::Value real(mlir::Type type, double value);
    mlir::Value zero(mlir::Type type);

    /// The same bits as another type. A vector may change its length.
    mlir::Value bitcast(mlir::Value value, mlir::Type type);
    /// `scalar` in every lane if `type` is a vector.
    mlir::Value splat(mlir::Value scalar, mlir::Type type);
    mlir::Value vector_of(mlir::ValueRange elements);
    Values elements_of(mlir::Value vector);
    /// Floating-point or integer, as its operands are.
    mlir::Value add(mlir::Value left, mlir::Value right);
    mlir::Value subtract(mlir::Value left, mlir::Value right);
    mlir::Value multiply(mlir::Value left, mlir::Value right);
    /// left x right + addend in floats, rounded once if `fused`.
    mlir::Value multiply_add(mlir::Value left, mlir::Value right, mlir::Value addend, bool fused);

    /// for (name = begin; name < end; name += step) body(name)
    void loop(llvm::StringRef name, Int begin, Int end, Int step, llvm::function_ref<void(Int)> body);
    void loop(llvm::StringRef name, Int end, std::int64_t step, llvm::function_ref<void(Int)> body);
    /// The same, with values that each pass hands to the next.
    Values fold(llvm::StringRef name, Int begin, Int end, std::int64_t step, mlir::ValueRange initial,
                llvm::function_ref<Values(Int, mlir::ValueRange)> body);
    Values fold(llvm::StringRef name, Int end, std::int64_t step, mlir::ValueRange initial,
                llvm::function_ref<Values(Int, mlir::ValueRange)> body);
    /// A loop whose body chooses its own step: it returns the next index, then the next carried values.
    Values walk(llvm::StringRef name, Int begin, Int end, mlir::ValueRange initial,
                llvm::function_ref<Values(Int, mlir::ValueRange)> body);

    void when(Int condition, llvm::function_ref<void()> body);
    Values either(Int condition, llvm::function_ref<Values()> when_true, llvm::function_ref<Values()> when_false);
};

/// `element`, as a vector if `shape` is one.
mlir::Type shaped_like(mlir::Type shape, mlir::Type element);

} // namespace nkjit
