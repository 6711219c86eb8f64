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

/// The code that starts at `bit` of a word, as an f32.
mlir::Value float_at(Int word, std::int64_t bit, spec::Dtype const &dtype, GpuTarget const &target);

/// Where a code starts in a word of a matrix's row. The even element of a byte is its high nibble.
constexpr std::int64_t bit_in_row(spec::Dtype const &dtype, unsigned code) {
    return std::int64_t{dtype.bits < 8 ? code ^ 1 : code} * dtype.bits;
}

} // namespace nkjit::simt
