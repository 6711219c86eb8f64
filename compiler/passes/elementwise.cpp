#include "compiler/passes/elementwise.hpp"

#include "compiler/passes/elementary.hpp"
#include "ir/dialect/tile.hpp"

#include <mlir/Dialect/Math/IR/Math.h>

namespace nkjit {
namespace {

/// Null for an operation that is no elementary function.
mlir::Value emit_elementary(Emitter &emitter, mlir::Operation &op, bool fuses, mlir::IRMapping const &lowered) {
    Elementary const *const function = elementary_function(op);
    if (!function && !mlir::isa<mlir::math::PowFOp>(op)) return nullptr;
    mlir::Type const element = mlir::getElementTypeOrSelf(op.getResult(0));
    if (!element.isF32() && !element.isF64()) return nullptr;

    auto const real = [&](mlir::Value value) { return Real(emitter, lowered.lookupOrDefault(value), fuses); };
    Real const x = real(op.getOperand(0));
    if (function) return function->emit(x);

    // A square is by far the most common power, and the exponent is no part of a kernel's structure.
    auto const general = [&] { return Values{pow(x, real(op.getOperand(1)))}; };
    auto splat = op.getOperand(1).getDefiningOp<tile::SplatOp>();
    if (!splat) return general().front();
    return emitter.either(equal(real(splat.getScalar()), 2), [&] { return Values{x * x}; }, general).front();
}

} // namespace

void emit_elementwise(Emitter &emitter, mlir::Operation &op, mlir::Type shape, std::optional<bool> fuses,
                      mlir::IRMapping &lowered) {
    if (mlir::Value const own = fuses ? emit_elementary(emitter, op, *fuses, lowered) : nullptr) {
        lowered.map(op.getResult(0), own);
        return;
    }
    for (mlir::Value result : emitter.clone(op, lowered)->getResults())
        if (auto const tile = mlir::dyn_cast<mlir::TensorType>(result.getType()))
            result.setType(shaped_like(shape, tile.getElementType()));
}

} // namespace nkjit
