// Lowers the grids of attention that have no schedule: those that fill a cache, and those that rotate heads.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/fill_form.hpp"
#include "compiler/passes/rope_form.hpp"
#include "compiler/targets/cpu_target.hpp"

namespace nkjit::cpu {

/// Each emits the loops of a grid in front of it.
void block_fill(FillForm const &form, CpuTarget const &target, Arguments const &arguments);
void block_rope(RopeForm const &form, CpuTarget const &target, Arguments const &arguments);

} // namespace nkjit::cpu
