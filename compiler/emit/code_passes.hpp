// The passes of LLVM's code generator, with what AMD's and WebAssembly's kernels need changed among them.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Target/TargetMachine.h>

namespace nkjit {

/// Whether it declares a function whose name starts so.
bool calls_any(llvm::Module const &module, llvm::StringRef prefix);

class CodePasses : public llvm::legacy::PassManager {
  public:
    CodePasses(llvm::Module const &module, llvm::TargetMachine const &machine);

    void add(llvm::Pass *pass) override;

  private:
    llvm::TargetMachine const &machine_;
    bool is_for_wasm_, is_for_amd_, is_for_gfx125_, may_sink_;
};

} // namespace nkjit
