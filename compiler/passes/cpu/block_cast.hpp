// A cast on a CPU: loops over rows, and along each in vectors.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/cast_form.hpp"
#include "compiler/targets/cpu_target.hpp"

namespace nkjit::cpu {

/// Emits them before the form's grid.
void block_cast(CastForm const &form, CpuTarget const &target, Arguments const &arguments, mlir::Value scratch);

} // namespace nkjit::cpu
