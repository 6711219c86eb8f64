#include "compiler/passes/cpu/vector_moves.hpp"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <numeric>

namespace nkjit::cpu {
namespace {

mlir::Value concatenate(CpuEmitter &emitter, llvm::ArrayRef<mlir::Value> pieces) {
    if (pieces.size() == 1) return pieces.front();
    mlir::Value const low = concatenate(emitter, pieces.take_front(pieces.size() / 2));
    mlir::Value const high = concatenate(emitter, pieces.drop_front(pieces.size() / 2));
    llvm::SmallVector<std::int64_t> both(2 * mlir::cast<mlir::VectorType>(low.getType()).getNumElements());
    std::iota(both.begin(), both.end(), 0);
    return mlir::vector::ShuffleOp::create(emitter, low, high, both);
}

/// Zipping n vectors log2(n) times interleaves them, in each piece of `piece_lanes`.
Values interleave_pieces(CpuEmitter &emitter, Values vectors, std::int64_t piece_lanes) {
    std::int64_t const count = std::ssize(vectors);
    std::int64_t const lanes = mlir::cast<mlir::VectorType>(vectors.front().getType()).getNumElements();
    auto const zip = [&](mlir::Value first, mlir::Value second, std::int64_t half) {
        llvm::SmallVector<std::int64_t> order;
        for (std::int64_t lane = 0; lane != lanes; ++lane) {
            std::int64_t const in_piece = lane % piece_lanes;
            order.push_back(lane - in_piece + (half * piece_lanes + in_piece) / 2 + lane % 2 * lanes);
        }
        return mlir::vector::ShuffleOp::create(emitter, first, second, order);
    };
    for (std::int64_t done = 1; done != count; done *= 2) {
        Values zipped;
        for (std::int64_t index = 0; index != count; ++index)
            zipped.push_back(zip(vectors[index / 2], vectors[(index + count) / 2], index % 2));
        vectors = zipped;
    }
    return vectors;
}

} // namespace

/// Zips within a piece are the cheapest shuffle that any processor has.
Values transpose_pieces(CpuEmitter &emitter, Values const &vectors) {
    return interleave_pieces(emitter, vectors, std::ssize(vectors));
}

Values interleaved(CpuEmitter &emitter, Values const &vectors) {
    return interleave_pieces(emitter, vectors,
                             mlir::cast<mlir::VectorType>(vectors.front().getType()).getNumElements());
}

/// Loads do the part of the transposition that crosses pieces.
Values load_transposed(CpuEmitter &emitter, std::int64_t lane_bytes, llvm::function_ref<Address(std::int64_t)> row) {
    std::int64_t const piece_lanes = piece_bytes / lane_bytes;
    std::int64_t const lanes = emitter.vector_bytes() / lane_bytes;
    Values vectors;
    for (std::int64_t first_row = 0; first_row != piece_lanes; ++first_row) {
        Values pieces;
        for (std::int64_t index = first_row; index < lanes; index += piece_lanes)
            pieces.push_back(emitter.load(emitter.integers(8 * lane_bytes, piece_lanes), row(index)));
        vectors.push_back(concatenate(emitter, pieces));
    }
    return transpose_pieces(emitter, vectors);
}

void for_each_run(Int count, std::int64_t lanes, llvm::function_ref<void(Int, std::int64_t)> body,
                  std::int64_t least_lanes) {
    Emitter &emitter = count.emitter();
    emitter.loop("first", round_down(count, lanes), lanes, [&](Int first) { body(first, lanes); });
    for (std::int64_t part = lanes / 2; part >= least_lanes; part /= 2)
        emitter.when((count & part) > 0, [&] { body(round_down(count, 2 * part), part); });
}

mlir::Value lanes_of(Emitter &emitter, mlir::Value vector, std::int64_t first, std::int64_t count) {
    return mlir::vector::ShuffleOp::create(emitter, vector, vector, llvm::to_vector(llvm::seq(first, first + count)));
}

Int any_of(Int flags) {
    Emitter &emitter = flags.emitter();
    return emitter.integer(mlir::vector::ReductionOp::create(emitter, mlir::vector::CombiningKind::OR, flags.value()));
}

} // namespace nkjit::cpu
