// Pairs of 16-bit floats in a word, which is how tensor cores take their operands. `type` is f16 or bf16.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/targets/gpu_target.hpp"

namespace nkjit::simt::attention::tensor {

/// Each two neighbours among some f32 values, rounded to nearest. A tie may go either way.
Values round_to_pairs(Emitter &emitter, mlir::ValueRange values, spec::Dtype const &type, GpuTarget const &target);

/// The exact values of narrow codes, in order and as `operand`. `words` are arranged as a page's are.
/// If the dtype has blocks, `scales_at` gives those of an even element and the next, from decode_scales().
Values decode_to_pairs(Emitter &emitter, mlir::ValueRange words, spec::Dtype const &dtype, spec::Dtype const &operand,
                       GpuTarget const &target, llvm::function_ref<Int(unsigned)> scales_at);

/// The values of two block scales, whose codes are bytes `low` and `high` of `word`.
Int decode_scales(Int word, unsigned low, unsigned high, spec::Dtype const &dtype, GpuTarget const &target);

/// The sign bit of each half that is a NaN or an infinity, and no other.
Int mark_specials(Int pair, spec::Dtype const &type);

} // namespace nkjit::simt::attention::tensor
