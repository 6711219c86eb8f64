// The operations of the simt dialect that plain LLVM can say. A maker's speller adds those that take intrinsics.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/passes/simt/parameters.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace nkjit::llvm_gpu {

/// Builds what takes the place of one operation. Each `spell` returns its results.
class Speller : public Emitter {
  public:
    /// What a maker calls the things that differ in name alone.
    struct Names {
        llvm::StringLiteral invocation, workgroup_x, workgroup_y; // Intrinsics.
        llvm::StringLiteral device_scope;
    };

    Speller(mlir::Operation *op, Names const &names, unsigned lanes);
    virtual ~Speller() = default;

    Values spell(simt::CarryOp /*op*/) { return {parameter(simt::Dispatch::carry)}; }
    Values spell(simt::PositionOp op);
    Values spell(simt::LoadOp op);
    Values spell(simt::LoadOrOp op);
    Values spell(simt::StoreOp op);
    Values spell(simt::AtomicMaxOp op);
    Values spell(simt::AtomicAddOp op);
    Values spell(simt::SharedAddressOp /*op*/) { return {shared_start()}; }
    Values spell(simt::SharedReadOp op) { return {load(integer(op.getAddress()), op.getType())}; }
    Values spell(simt::SharedWriteOp op) { return store(op.getValue(), integer(op.getAddress())); }
    Values spell(simt::SharedLoadOp op) { return {load(element(op), op.getType())}; }
    Values spell(simt::SharedStoreOp op) { return store(op.getValue(), element(op)); }
    Values spell(simt::SharedLoadLaneOp op) { return {load(lane(op), op.getType())}; }
    Values spell(simt::SharedStoreLaneOp op) { return store(op.getValue(), lane(op)); }

  protected:
    virtual mlir::Value pointer_to(Int address) = 0;
    virtual Int shared_start() = 0;
    virtual Int subgroup() { return invocation() / lanes(); }
    virtual Int workgroups() = 0;

    unsigned lanes() const { return lanes_; }
    Int word(std::int64_t value) { return constant(getI32Type(), value); }
    Int invocation() { return special(names_.invocation); }
    Int special(llvm::StringRef intrinsic_name);

  private:
    static unsigned size_of(mlir::Type type);

    Int parameter(simt::Dispatch which) { return integer(kernel_.getArgument(llvm::to_underlying(which))); }
    mlir::Value load(Int address, mlir::Type type);
    Values store(mlir::Value value, Int address);
    Int element(auto op) {
        return shared_start() + integer(op.getIndex()) * size_of(op.getShared().getType().getElementType());
    }
    Int lane(auto op) { return element(op) + integer(op.getLane()) * size_of(getF32Type()); }

    mlir::func::FuncOp kernel_;
    Names const &names_;
    unsigned lanes_;
};

/// Replaces `op` if it is one of the operations above or of `Own`, which the maker's speller adds.
template <typename... Own>
mlir::LogicalResult replace(mlir::Operation *op, auto &&speller) {
    using namespace simt;
    return llvm::TypeSwitch<mlir::Operation *, mlir::LogicalResult>(op)
        .Case<CarryOp, PositionOp, LoadOp, LoadOrOp, StoreOp, AtomicMaxOp, AtomicAddOp, SharedAddressOp, SharedReadOp,
              SharedWriteOp, SharedLoadOp, SharedStoreOp, SharedLoadLaneOp, SharedStoreLaneOp, Own...>([&](auto known) {
            op->replaceAllUsesWith(speller.spell(known));
            op->erase();
            return mlir::success();
        })
        .Default(mlir::failure());
}

} // namespace nkjit::llvm_gpu
