#include "compiler/passes/llvm_gpu/speller.hpp"

#include "compiler/passes/llvm_gpu/calls.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::llvm_gpu {

namespace LLVM = mlir::LLVM;
using mlir::Value;

Speller::Speller(mlir::Operation *op, Names const &names, unsigned lanes)
    : Emitter(op), kernel_(op->getParentOfType<mlir::func::FuncOp>()), names_(names), lanes_(lanes) {}

Values Speller::spell(simt::PositionOp op) {
    using enum simt::Dispatch;
    switch (op.getWhich()) {
    case simt::Position::tile_x: return {special(names_.workgroup_x) + parameter(first_x)};
    case simt::Position::tile_y: return {special(names_.workgroup_y) + parameter(first_y)};
    case simt::Position::span: return {parameter(span)};
    case simt::Position::subgroup: return {subgroup()};
    case simt::Position::workgroups: return {workgroups()};
    case simt::Position::invocation: break;
    }
    return {invocation()};
}

Values Speller::spell(simt::LoadOp op) {
    if (!op.getByte()) return {load(integer(op.getAddress()), op.getType())};
    return {mlir::arith::ExtUIOp::create(*this, op.getType(), load(integer(op.getAddress()), getI8Type()))};
}

Values Speller::spell(simt::LoadOrOp op) {
    auto const there = [&] { return Values{load(integer(op.getAddress()), op.getType())}; };
    return either(integer(op.getExists()), there, [&] { return Values{op.getOtherwise()}; });
}

Values Speller::spell(simt::StoreOp op) {
    Value const value = op.getValue();
    return store(op.getByte() ? mlir::arith::TruncIOp::create(*this, getI8Type(), value) : value,
                 integer(op.getAddress()));
}

Values Speller::spell(simt::AtomicMaxOp op) {
    LLVM::AtomicRMWOp::create(*this, LLVM::AtomicBinOp::umax, pointer_to(integer(op.getAddress())), op.getValue(),
                              LLVM::AtomicOrdering::monotonic, names_.device_scope);
    return {};
}

Values Speller::spell(simt::AtomicAddOp op) {
    return {LLVM::AtomicRMWOp::create(*this, LLVM::AtomicBinOp::add, pointer_to(integer(op.getAddress())),
                                      op.getValue(), LLVM::AtomicOrdering::monotonic, names_.device_scope)};
}

Int Speller::special(llvm::StringRef intrinsic_name) {
    return integer(call_intrinsic(*this, intrinsic_name, getI32Type(), {})[0]);
}

unsigned Speller::size_of(mlir::Type type) {
    auto const vector = mlir::dyn_cast<mlir::VectorType>(type);
    return mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8 * (vector ? vector.getNumElements() : 1);
}

Value Speller::load(Int address, mlir::Type type) {
    return LLVM::LoadOp::create(*this, type, pointer_to(address), size_of(type));
}

Values Speller::store(Value value, Int address) {
    LLVM::StoreOp::create(*this, value, pointer_to(address), size_of(value.getType()));
    return {};
}

} // namespace nkjit::llvm_gpu
