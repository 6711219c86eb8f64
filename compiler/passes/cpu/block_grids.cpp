// Turns each kernel into a spec::CpuKernel, and its grids into loops over cache-sized pieces.
#include "compiler/passes/cpu/blocking.hpp"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace nkjit::cpu {
namespace {

/// Adds the parameters of spec::CpuKernel, and reads the old ones from the first of them, a word each.
KernelFrame read_arguments(mlir::func::FuncOp kernel, CpuTarget const &target) {
    mlir::Block &entry = kernel.front();
    CpuEmitter emitter(&entry.front(), target);
    auto const add = [&](llvm::StringRef name, mlir::Type type) {
        return entry.addArgument(type, mlir::NameLoc::get(emitter.getStringAttr(name)));
    };
    Values const parameters(entry.getArguments());
    Address const arguments = emitter.address(add("arguments", emitter.address_type()));
    KernelFrame frame;
    frame.scratch = add("scratch", emitter.address_type());
    frame.scratch_bytes = add("scratch_bytes", emitter.getI64Type());

    std::int64_t words = 0;
    for (mlir::Value parameter : parameters) {
        auto const next = [&](mlir::Type type, llvm::StringRef suffix) {
            mlir::Value word = emitter.load(type, arguments + 8 * words++);
            if (auto const name = mlir::dyn_cast<mlir::NameLoc>(parameter.getLoc()))
                word.setLoc(mlir::NameLoc::get(emitter.getStringAttr(name.getName().strref() + suffix)));
            return word;
        };
        if (mlir::isa<tile::MatrixType, tile::PackType>(parameter.getType()))
            frame.operand_words[parameter] = {next(emitter.address_type(), ""), next(emitter.getI64Type(), "_stride"),
                                              next(emitter.getI64Type(), "_rows")};
        else
            parameter.replaceAllUsesWith(next(parameter.getType(), ""));
    }
    return frame;
}

} // namespace

mlir::LogicalResult block_grids(mlir::ModuleOp module, CpuTarget const &target) {
    for (auto kernel : module.getOps<mlir::func::FuncOp>()) {
        unsigned const old_parameters = kernel.getNumArguments();
        KernelFrame const frame = read_arguments(kernel, target);
        for (tile::GridOp grid : llvm::make_early_inc_range(kernel.getOps<tile::GridOp>())) {
            auto const form = match_grid(grid);
            auto const schedule = form ? schedule_of(*form, target) : std::nullopt;
            if (!schedule) return mlir::failure();
            (form->problem.kind == Problem::Kind::product ? block_product : block_pack)(*form, *schedule, target,
                                                                                        frame);
            grid.erase();
        }
        for (tile::RangeOp range : llvm::make_early_inc_range(kernel.getOps<tile::RangeOp>())) range.erase();
        kernel.front().eraseArguments(0, old_parameters);
        kernel.setType(mlir::FunctionType::get(module.getContext(), kernel.front().getArgumentTypes(), {}));
    }
    return mlir::success();
}

} // namespace nkjit::cpu
