// Takes 16 bytes of codes apart into an instruction's operands.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/schedule/gpu_schedule.hpp"

namespace nkjit::simt {

/// Numbers of `wanted`, or words of several if it is narrower than a word. Each is its code's value times 2 to the
/// power of operand_shift.
///
/// Narrow codes come out of order within their word. Both operands of a dot are cut alike, so it does not matter.
Values unpack(Emitter &emitter, mlir::Value codes, spec::Dtype const &dtype, spec::Dtype const &wanted,
              GpuTarget const &target);

} // namespace nkjit::simt
