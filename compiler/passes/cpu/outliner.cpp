#include "compiler/passes/cpu/outliner.hpp"

#include <mlir/IR/Matchers.h>

namespace nkjit::cpu {

void Outliner::call(Emitter &emitter, mlir::Operation *op, llvm::Twine const &name,
                    llvm::function_ref<void(mlir::ValueRange)> body) {
    namespace func = mlir::func;
    Values arguments;
    llvm::SmallVector<mlir::Attribute> identity{emitter.getStringAttr(name), op->getAttrDictionary()};
    for (mlir::Value const operand : op->getOperands()) {
        mlir::Attribute constant = emitter.getUnitAttr();
        if (!mlir::matchPattern(operand, mlir::m_Constant(&constant))) arguments.push_back(operand);
        identity.push_back(constant);
    }

    func::FuncOp &function = functions_[emitter.getArrayAttr(identity)];
    if (!function) {
        mlir::FunctionType const type = emitter.getFunctionType(mlir::ValueRange(arguments).getTypes(), {});
        function = func::FuncOp::create(emitter.getLoc(), name.str(), type);
        function.setPrivate();
        mlir::SymbolTable(op->getParentOfType<mlir::ModuleOp>()).insert(function); // Renames it if it must.

        mlir::OpBuilder::InsertionGuard const guard(emitter);
        emitter.setInsertionPointToStart(function.addEntryBlock());
        Values inside;
        unsigned passed = 0;
        for (mlir::Value const operand : op->getOperands()) {
            if (mlir::matchPattern(operand, mlir::m_Constant()))
                inside.push_back(emitter.clone(*operand.getDefiningOp())->getResult(0));
            else
                inside.push_back(function.getArgument(passed++));
        }
        body(inside);
        func::ReturnOp::create(emitter);
    }
    func::CallOp::create(emitter, function, arguments);
}

} // namespace nkjit::cpu
