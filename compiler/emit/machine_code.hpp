// From the LLVM dialect to LLVM IR, assembly and an object file, for any CPU target on any host.
#pragma once

#include "compiler/targets/cpu_target.hpp"

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/IR/BuiltinOps.h>

namespace nkjit {

/// Code generation consumes the module, so call only one of these methods.
class MachineCode {
  public:
    /// Lets `context` translate its LLVM dialect.
    static void prepare(mlir::MLIRContext &context);

    static llvm::Expected<MachineCode> translate(mlir::ModuleOp module, CpuTarget const &target);

    std::string llvm_ir() const;
    llvm::Expected<std::string> assembly();
    llvm::Expected<std::string> object();

  private:
    std::unique_ptr<llvm::LLVMContext> context_;
    std::unique_ptr<llvm::TargetMachine> machine_;
    std::unique_ptr<llvm::Module> module_;
};

} // namespace nkjit
