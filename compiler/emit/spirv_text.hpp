// A SPIR-V module as the assembly text that `spirv-as` reads. Debian 12's SPIRV-Tools predates cooperative matrices,
// so the few forms that kernels use are printed here, with MLIR's names for opcodes and enumerants.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <string>

namespace nkjit {

/// `words` is a module that MLIR serialised.
std::string disassemble_spirv(llvm::ArrayRef<std::uint32_t> words);

} // namespace nkjit
