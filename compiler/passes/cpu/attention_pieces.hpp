// The lowerings of attention's operations of the cpu dialect.
#pragma once

#include "compiler/passes/cpu/passes.hpp"

namespace nkjit::cpu {

/// Those that convert and move data. They may copy, so they come before cpu.copy is lowered.
void lower_attention_moves(mlir::ModuleOp module, CpuTarget const &target);

/// Those that multiply.
void lower_attention_tiles(mlir::ModuleOp module, CpuTarget const &target);

} // namespace nkjit::cpu
