// Ways of moving vectors that several lowerings share.
#pragma once

#include "compiler/passes/cpu/cpu_emitter.hpp"

namespace nkjit::cpu {

/// What a shuffle can reach cheaply on any processor.
inline constexpr std::int64_t piece_bytes = 16;

mlir::Value lanes_of(Emitter &emitter, mlir::Value vector, std::int64_t first, std::int64_t count);

/// Whether any lane of `flags` is set.
Int any_of(Int flags);

/// Transposes each piece of as many vectors as a piece has lanes.
Values transpose_pieces(CpuEmitter &emitter, Values const &vectors);

/// The first lane of each vector in turn, then the second of each, and so on, in as many vectors.
Values interleaved(CpuEmitter &emitter, Values const &vectors);

/// Transposes one piece of each of a vector's worth of rows: vector i has lane i of every row.
Values load_transposed(CpuEmitter &emitter, std::int64_t lane_bytes, llvm::function_ref<Address(std::int64_t)> row);

/// Covers `count` exactly: with runs of `lanes`, a power of two, and then with at most one of each smaller power.
void for_each_run(Int count, std::int64_t lanes, llvm::function_ref<void(Int first, std::int64_t lanes)> body,
                  std::int64_t least_lanes = 1);

} // namespace nkjit::cpu
