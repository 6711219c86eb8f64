// Gives the lowering of an operation a function of its own. Small functions compile faster than one large one, and
// each has all the registers to itself.
#pragma once

#include "compiler/passes/emitter.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace nkjit::cpu {

class Outliner {
  public:
    /// Emits a call with `op`'s operands. Unless a like operation came before, `body` first builds the function from
    /// those operands as they are seen inside it, where the constants among them are still constants.
    void call(Emitter &emitter, mlir::Operation *op, llvm::Twine const &name,
              llvm::function_ref<void(mlir::ValueRange)> body);

  private:
    llvm::DenseMap<mlir::Attribute, mlir::func::FuncOp> functions_;
};

} // namespace nkjit::cpu
