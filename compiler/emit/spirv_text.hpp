// A SPIR-V module as the assembly text that `spirv-as` reads. Debian 12's SPIRV-Tools predates cooperative matrices,
// so the few forms that kernels use are printed here, with MLIR's names for opcodes and enumerants.
#pragma once

#include <llvm/Support/Error.h>

#include <string>

namespace nkjit {

/// `bytes` may come from a file, so it fails if they do not split into instructions.
llvm::Expected<std::string> disassemble_spirv(llvm::StringRef bytes);

} // namespace nkjit
