// Lowers the operations that move and convert data to vector code.
#include "compiler/passes/cpu/attention_pieces.hpp"
#include "compiler/passes/cpu/lane_dot.hpp"
#include "compiler/passes/cpu/passes.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace nkjit::cpu {
namespace {

namespace LLVM = mlir::LLVM;

/// A mask of the first `count` lanes, where `count` is less than 64.
mlir::Value first_lanes(CpuEmitter &emitter, Int count, unsigned lanes) {
    mlir::Value const bits = (count.like(1) << count) - 1;
    mlir::Value const narrow = lanes == 64 ? bits : LLVM::TruncOp::create(emitter, emitter.getIntegerType(lanes), bits);
    return LLVM::BitcastOp::create(emitter, emitter.integers(1, lanes), narrow);
}

/// Reads `count` lanes, fewer than all, and gives zeros in the rest.
mlir::Value masked_load(CpuEmitter &emitter, mlir::VectorType type, Address from, Int count) {
    mlir::Value const mask = first_lanes(emitter, count, type.getNumElements());
    return LLVM::MaskedLoadOp::create(emitter, type, from, mask, emitter.zero(type), /*alignment=*/1);
}

void lower_copy(CpuEmitter &emitter, CopyOp::Adaptor op) {
    Address const from = emitter.address(op.getSource());
    Address const to = emitter.address(op.getDestination());
    Int const bytes = max(emitter.integer(op.getBytes()), 0);
    Int done = emitter.constant(0);
    auto const copy_whole = [&](mlir::Type piece, std::int64_t size) {
        Int const end = round_down(bytes, size);
        emitter.loop("byte", done, end, end.like(size),
                     [&](Int byte) { emitter.store(emitter.load(piece, from + byte), to + byte); });
        done = end;
    };
    mlir::VectorType const vector = emitter.integers(8, emitter.vector_bytes());
    copy_whole(vector, emitter.vector_bytes());
    if (!emitter.target().registers().masks_bytes) {
        copy_whole(emitter.getI32Type(), 4);
        copy_whole(emitter.getI8Type(), 1);
        return;
    }
    emitter.when(done < bytes, [&] {
        LLVM::MaskedStoreOp::create(emitter, masked_load(emitter, vector, from + done, bytes - done), to + done,
                                    first_lanes(emitter, bytes - done, vector.getNumElements()), /*alignment=*/1);
    });
}

void lower_stage(CpuEmitter &emitter, StageOp::Adaptor op) {
    spec::Dtype const &from = *op.getConversion().getFrom();
    spec::Dtype const &to = *op.getConversion().getTo();
    std::int64_t const lanes = emitter.target().registers().vector_bits / to.bits;
    mlir::VectorType const code_vector = emitter.integers(from.bits, lanes);
    auto const convert = [&](mlir::Value codes, Address destination) {
        mlir::Value values = emitter.decode(codes, from, to);
        if (int const bias = op.getConversion().getBias()) values = emitter.integer(values) + bias;
        emitter.store(values, destination);
    };

    Int const count = emitter.integer(op.getCount());
    Int const stride = emitter.integer(op.getStride());
    Int const whole = round_down(count, lanes);
    emitter.loop("row", emitter.integer(op.getRows()), 1, [&](Int row) {
        Address const source = emitter.address(op.getSource()) + row * stride;
        Address const destination =
            emitter.address(op.getDestination()) + row * static_cast<std::int64_t>(op.getPitch());
        // A piece of a row is too short for the hardware's prefetcher to get going.
        Address const ahead = source + stride * 8;
        emitter.loop("element", whole, lanes, [&](Int element) {
            emitter.prefetch(ahead + bytes_of(element, from), CpuEmitter::Cache::second);
            convert(emitter.load(code_vector, source + bytes_of(element, from)), destination + bytes_of(element, to));
        });
        emitter.when(whole < count, [&] {
            Address const tail = source + bytes_of(whole, from);
            Address const last = destination + bytes_of(whole, to);
            if (emitter.target().registers().masks_bytes) {
                convert(masked_load(emitter, code_vector, tail, count - whole), last);
                return;
            }
            // With no masks, the vector is put together where its converted form will go.
            emitter.store(emitter.zero(code_vector), last);
            CopyOp::create(emitter, tail, last, bytes_of(count - whole, from));
            convert(emitter.load(code_vector, last), last);
        });
    });
}

void lower_transpose(CpuEmitter &emitter, TransposeOp::Adaptor op) {
    ChunkForm const form(op.getMultiplier().selection(), emitter.target(), /*decoded=*/false);
    std::int64_t const lane_bytes = form.column_bytes;
    auto const pitch = static_cast<std::int64_t>(op.getPitch());
    std::int64_t const piece_lanes = piece_bytes / lane_bytes;

    emitter.loop("step", emitter.integer(op.getSteps()), piece_lanes, [&](Int step) {
        Address const source = emitter.address(op.getSource()) + step * lane_bytes;
        Values const vectors =
            load_transposed(emitter, lane_bytes, [&](std::int64_t row) { return source + row * pitch; });
        Address const destination = emitter.address(op.getDestination()) + step_offset(form, step);
        for (std::int64_t index = 0; index != piece_lanes; ++index) {
            std::int64_t const scales = form.block_steps ? index / form.block_steps * form.block_scale_bytes : 0;
            emitter.store(vectors[index], destination + (index * form.step_bytes + scales));
        }
    });
}

} // namespace

mlir::LogicalResult lower_moves(mlir::ModuleOp module, CpuTarget const &target) {
    lower_attention_moves(module, target);
    outline_each<StageOp>(module, target, lower_stage);
    outline_each<TransposeOp>(module, target, lower_transpose);
    outline_each<CopyOp>(module, target, lower_copy); // Last, since staging may copy.
    return mlir::success();
}

} // namespace nkjit::cpu
