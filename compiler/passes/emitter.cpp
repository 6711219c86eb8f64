#include "compiler/passes/emitter.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using Predicate = arith::CmpIPredicate;

template <typename Op, typename... Operands>
Int make(Emitter &emitter, Operands... operands) {
    return emitter.integer(emitter.createOrFold<Op>(operands...));
}

Int compare(Predicate predicate, Int left, Int right) {
    return make<arith::CmpIOp>(left.emitter(), predicate, left.value(), right.value());
}

/// The printer shows a value's location in place of its number.
Int named(Emitter &emitter, mlir::Value argument, llvm::StringRef name) {
    argument.setLoc(mlir::NameLoc::get(emitter.getStringAttr(name)));
    return emitter.integer(argument);
}

} // namespace

Int Int::like(std::int64_t constant) const { return emitter_->constant(value_.getType(), constant); }

#define NKJIT_DEFINE(name, Op)                                                                                         \
    Int name(Int left, Int right) { return make<arith::Op>(left.emitter(), left.value(), right.value()); }
NKJIT_DEFINE(operator+, AddIOp)
NKJIT_DEFINE(operator-, SubIOp)
NKJIT_DEFINE(operator*, MulIOp)
NKJIT_DEFINE(operator/, DivUIOp)
NKJIT_DEFINE(operator%, RemUIOp)
NKJIT_DEFINE(operator&, AndIOp)
NKJIT_DEFINE(operator|, OrIOp)
NKJIT_DEFINE(operator^, XOrIOp)
NKJIT_DEFINE(operator<<, ShLIOp)
NKJIT_DEFINE(operator>>, ShRUIOp)
NKJIT_DEFINE(min, MinSIOp)
NKJIT_DEFINE(max, MaxSIOp)
#undef NKJIT_DEFINE

Int operator<(Int left, Int right) { return compare(Predicate::slt, left, right); }
Int operator<=(Int left, Int right) { return compare(Predicate::sle, left, right); }
Int operator>(Int left, Int right) { return compare(Predicate::sgt, left, right); }
Int operator>=(Int left, Int right) { return compare(Predicate::sge, left, right); }
Int equal(Int left, Int right) { return compare(Predicate::eq, left, right); }
Int ceil_div(Int left, Int right) { return (left + (right - 1)) / right; }
Int round_down(Int left, Int right) { return left & ~(right - 1); }
Int round_up(Int left, Int right) { return round_down(left + (right - 1), right); }
Int operator~(Int value) { return value ^ -1; }

Int select(Int condition, Int when_true, Int when_false) {
    return make<arith::SelectOp>(condition.emitter(), condition.value(), when_true.value(), when_false.value());
}

mlir::Type shaped_like(mlir::Type shape, mlir::Type element) {
    auto vector = mlir::dyn_cast<mlir::VectorType>(shape);
    return vector ? vector.clone(element) : element;
}

Emitter::Emitter(mlir::Operation *op) : ImplicitLocOpBuilder(mlir::UnknownLoc::get(op->getContext()), op) {}

namespace {

mlir::Value uniform(Emitter &emitter, mlir::Type type, mlir::TypedAttr element) {
    auto const vector = mlir::dyn_cast<mlir::VectorType>(type);
    return arith::ConstantOp::create(emitter, vector ? mlir::DenseElementsAttr::get(vector, element) : element);
}

} // namespace

Int Emitter::constant(mlir::Type type, std::int64_t value) {
    mlir::Type const element = mlir::getElementTypeOrSelf(type);
    llvm::APInt const bits = llvm::APInt(64, value, /*isSigned=*/true).trunc(element.getIntOrFloatBitWidth());
    return integer(uniform(*this, type, getIntegerAttr(element, bits)));
}

mlir::Value Emitter::real(mlir::Type type, double value) {
    return uniform(*this, type, getFloatAttr(mlir::getElementTypeOrSelf(type), value));
}

mlir::Value Emitter::zero(mlir::Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }

mlir::Value Emitter::bitcast(mlir::Value value, mlir::Type type) {
    if (value.getType() == type) return value;
    if (mlir::isa<mlir::VectorType>(type)) return mlir::vector::BitCastOp::create(*this, type, value);
    return arith::BitcastOp::create(*this, type, value);
}

mlir::Value Emitter::splat(mlir::Value scalar, mlir::Type type) {
    if (!mlir::isa<mlir::VectorType>(type)) return scalar;
    return mlir::vector::BroadcastOp::create(*this, shaped_like(type, scalar.getType()), scalar);
}

mlir::Value Emitter::vector_of(mlir::ValueRange elements) {
    auto const type = mlir::VectorType::get(std::ssize(elements), elements.front().getType());
    return mlir::vector::FromElementsOp::create(*this, type, elements);
}

Values Emitter::elements_of(mlir::Value vector) {
    Values elements;
    for (std::int64_t index = 0; index != mlir::cast<mlir::VectorType>(vector.getType()).getNumElements(); ++index)
        elements.push_back(mlir::vector::ExtractOp::create(*this, vector, index));
    return elements;
}

mlir::Value Emitter::add(mlir::Value left, mlir::Value right) {
    if (mlir::getElementTypeOrSelf(left).isInteger()) return integer(left) + integer(right);
    return arith::AddFOp::create(*this, left, right);
}

mlir::Value Emitter::subtract(mlir::Value left, mlir::Value right) {
    if (mlir::getElementTypeOrSelf(left).isInteger()) return integer(left) - integer(right);
    return arith::SubFOp::create(*this, left, right);
}

mlir::Value Emitter::multiply(mlir::Value left, mlir::Value right) {
    if (mlir::getElementTypeOrSelf(left).isInteger()) return integer(left) * integer(right);
    return arith::MulFOp::create(*this, left, right);
}

mlir::Value Emitter::multiply_add(mlir::Value left, mlir::Value right, mlir::Value addend, bool fused) {
    return fused ? mlir::math::FmaOp::create(*this, left, right, addend) : add(addend, multiply(left, right));
}

void Emitter::loop(llvm::StringRef name, Int begin, Int end, Int step, llvm::function_ref<void(Int)> body) {
    auto loop = scf::ForOp::create(*this, begin.value(), end.value(), step.value());
    InsertionGuard const guard(*this);
    setInsertionPointToStart(loop.getBody());
    body(named(*this, loop.getInductionVar(), name));
}

void Emitter::loop(llvm::StringRef name, Int end, std::int64_t step, llvm::function_ref<void(Int)> body) {
    Int const begin = end.like(0);
    loop(name, begin, end, end.like(step), body);
}

Values Emitter::fold(llvm::StringRef name, Int end, std::int64_t step, mlir::ValueRange initial,
                     llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
    return fold(name, end.like(0), end, step, initial, body);
}

Values Emitter::fold(llvm::StringRef name, Int begin, Int end, std::int64_t step, mlir::ValueRange initial,
                     llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
    if (mlir::isEqualConstantIntOrValue(begin.value(), end.value())) return initial;
    auto loop = scf::ForOp::create(*this, begin.value(), end.value(), end.like(step).value(), initial);
    InsertionGuard const guard(*this);
    setInsertionPointToStart(loop.getBody());
    Values const after = body(named(*this, loop.getInductionVar(), name), loop.getRegionIterArgs());
    if (!initial.empty()) scf::YieldOp::create(*this, after); // Otherwise the loop came with one.
    return loop.getResults();
}

Values Emitter::walk(llvm::StringRef name, Int begin, Int end, mlir::ValueRange initial,
                     llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
    Values state{begin.value()};
    llvm::append_range(state, initial);
    mlir::TypeRange const types = mlir::ValueRange(state).getTypes();
    llvm::SmallVector<mlir::Location> const locations(state.size(), getLoc());
    auto loop = scf::WhileOp::create(*this, types, state);
    InsertionGuard const guard(*this);
    mlir::ValueRange const tested = createBlock(&loop.getBefore(), {}, types, locations)->getArguments();
    scf::ConditionOp::create(*this, (named(*this, tested.front(), name) < end).value(), tested);
    mlir::ValueRange const current = createBlock(&loop.getAfter(), {}, types, locations)->getArguments();
    scf::YieldOp::create(*this, body(named(*this, current.front(), name), current.drop_front()));
    return loop.getResults().drop_front();
}

void Emitter::when(Int condition, llvm::function_ref<void()> body) {
    if (auto const known = mlir::getConstantIntValue(condition.value())) {
        if (*known != 0) body();
        return;
    }
    auto branch = scf::IfOp::create(*this, condition.value(), /*withElseRegion=*/false);
    InsertionGuard const guard(*this);
    setInsertionPointToStart(branch.thenBlock());
    body();
}

Values Emitter::either(Int condition, llvm::function_ref<Values()> when_true, llvm::function_ref<Values()> when_false) {
    if (auto const known = mlir::getConstantIntValue(condition.value()))
        return *known != 0 ? when_true() : when_false();
    // The builder that scf::IfOp hands to an arm is this one, already moved there.
    auto const arm = [this](llvm::function_ref<Values()> body) {
        return [this, body](mlir::OpBuilder &, mlir::Location) { scf::YieldOp::create(*this, body()); };
    };
    return scf::IfOp::create(*this, condition.value(), arm(when_true), arm(when_false)).getResults();
}

} // namespace nkjit
