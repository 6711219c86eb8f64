// Lowers one operation of arithmetic on tiles, for sweeps and epilogues alike.
#pragma once

#include "compiler/passes/emitter.hpp"

#include <mlir/IR/IRMapping.h>

namespace nkjit {

/// Emits `op` on its operands in `lowered`, which are vectors if `shape` is one, and adds its results there. If `fuses`
/// says whether the target has an FMA that rounds once, elementary functions are our own, which any device can run.
void emit_elementwise(Emitter &emitter, mlir::Operation &op, mlir::Type shape, std::optional<bool> fuses,
                      mlir::IRMapping &lowered);

} // namespace nkjit
