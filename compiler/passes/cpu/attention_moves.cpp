// Brings queries, keys and values into the forms that attention's tiles multiply.
#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/cpu/attention_pieces.hpp"
#include "compiler/passes/cpu/page_reader.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;

constexpr std::int64_t word_bytes = 4, channel_multiple = spec::PageForm<Int>::channel_multiple;

mlir::Value shuffled(CpuEmitter &emitter, mlir::Value first, mlir::Value second, std::int64_t count,
                     llvm::function_ref<std::int64_t(std::int64_t)> source) {
    return mlir::vector::ShuffleOp::create(emitter, first, second, llvm::map_to_vector(llvm::seq(count), source));
}

/// One code in each lane's lowest bits, from a matrix's row.
mlir::Value load_codes(CpuEmitter &emitter, Address at, spec::Dtype const &dtype, std::int64_t lanes) {
    if (dtype.bits >= 8) return emitter.load(emitter.integers(dtype.bits, lanes), at);
    Int const bytes = emitter.integer(emitter.load(emitter.integers(8, lanes / 2), at));
    return shuffled(emitter, bytes >> 4, bytes, lanes,
                    [&](std::int64_t lane) { return lane / 2 + lane % 2 * lanes / 2; });
}

void lower_read_row(CpuEmitter &emitter, ReadRowOp::Adaptor op) {
    spec::Dtype const &from = *op.getConversion().getFrom(), &to = *op.getConversion().getTo();
    std::int64_t const lanes = emitter.vector_bytes() / word_bytes;
    auto const operands = [&](mlir::Value codes, Int element) -> mlir::Value {
        if (from == to && from.bits == 8) // They meet a page's words as those are.
            return shuffled(emitter, codes, codes, lanes,
                            [&](std::int64_t lane) { return lane / 4 * 4 + spec::bit_in_word(from, lane % 4) / 8; });
        if (from == to) return codes;
        if (!to.is_float()) return emitter.decode(codes, from, to);
        mlir::VectorType const type = emitter.numbers(spec::f32, lanes);
        mlir::Value values =
            from.is_float() ? emitter.decode(codes, from, spec::f32) : arith::SIToFPOp::create(emitter, type, codes);
        if (from.block) {
            mlir::Value const code =
                emitter.load(emitter.getI8Type(), emitter.address(op.getScales()) + element / from.block);
            mlir::Value const scale = scale_values(emitter.integer(emitter.decode(code, spec::u8, spec::i32)), from);
            values = emitter.multiply(values, emitter.splat(scale, type));
        }
        return narrowed(emitter, values, to);
    };
    auto const convert = [&](Address source, Int first, Int count) {
        emitter.loop("element", count, lanes, [&](Int element) {
            emitter.store(operands(load_codes(emitter, source + bytes_of(element, from), from, lanes), first + element),
                          emitter.address(op.getDestination()) + bytes_of(first + element, to));
        });
    };

    Address const source = emitter.address(op.getSource()), spare = emitter.address(op.getSpare());
    Int const depth = emitter.integer(op.getDepth()), whole = round_down(depth, channel_multiple);
    convert(source, depth.like(0), whole);
    if (from.block) return; // Whole blocks need no padding.
    emitter.when(whole < depth, [&] {
        emitter.clear(spare, bytes_of(depth.like(channel_multiple), from));
        CopyOp::create(emitter, source + bytes_of(whole, from), spare, bytes_of(depth - whole, from));
        convert(spare, whole, depth.like(channel_multiple));
    });
}

void lower_read_chunk(CpuEmitter &emitter, ReadChunkOp::Adaptor op) {
    Int const first_word = emitter.integer(op.getFirstWord()), first_column = emitter.integer(op.getFirstColumn());
    Int const words = emitter.integer(op.getWords()), columns = emitter.integer(op.getColumns());
    PageReader const reader(emitter, op.getReading(), emitter.address(op.getPage()), emitter.integer(op.getDepth()),
                            {first_word, first_word + words}, {first_column, first_column + columns},
                            emitter.address(op.getSpare()));
    auto const pitch = static_cast<std::int64_t>(op.getPitch());
    std::int64_t const vectors = channel_multiple * word_bytes / emitter.vector_bytes();
    emitter.loop("word", words, 1, [&](Int row) {
        emitter.loop("column", columns, channel_multiple, [&](Int column) {
            Address const first =
                emitter.address(op.getDestination()) + row * (reader.parts() * pitch) + column * word_bytes;
            auto const decoded = reader.read(row, column, vectors);
            for (std::int64_t part = 0; part != reader.parts(); ++part)
                for (std::int64_t vector = 0; vector != vectors; ++vector)
                    emitter.store(decoded[vector](part), first + (part * pitch + vector * emitter.vector_bytes()));
        });
    });
}

void lower_prefetch(CpuEmitter &emitter, PrefetchOp::Adaptor op) {
    // The bytes may start anywhere in a line.
    emitter.loop("byte", emitter.integer(op.getBytes()) + (cache_line_bytes - 1), cache_line_bytes,
                 [&](Int byte) { emitter.prefetch(emitter.address(op.getSource()) + byte, CpuEmitter::Cache::first); });
}

void lower_pair_rows(CpuEmitter &emitter, PairRowsOp::Adaptor op) {
    std::int64_t const lanes = emitter.vector_bytes() / word_bytes;
    Int const rows = emitter.integer(op.getRows()), source_pitch = emitter.integer(op.getSourcePitch());
    auto const pair = [&](Int row, bool has_partner) {
        Address const even = emitter.address(op.getSource()) + row * source_pitch;
        Address const words = emitter.address(op.getDestination()) + row / 2 * static_cast<std::int64_t>(op.getPitch());
        emitter.loop("column", emitter.integer(op.getColumns()), lanes, [&](Int column) {
            auto const widened = [&](Address from) {
                return emitter.integer(
                    emitter.decode(emitter.load(emitter.integers(16, lanes), from + column * 2), spec::u16, spec::i32));
            };
            emitter.store(has_partner ? widened(even) | (widened(even + source_pitch) << 16) : widened(even),
                          words + column * word_bytes);
        });
    };
    emitter.loop("row", round_down(rows, 2), 2, [&](Int row) { pair(row, true); });
    emitter.when(equal(rows & 1, 1), [&] { pair(rows - 1, false); });
}

} // namespace

void lower_attention_moves(mlir::ModuleOp module, CpuTarget const &target) {
    outline_each<ReadRowOp>(module, target, lower_read_row);
    outline_each<ReadChunkOp>(module, target, lower_read_chunk);
    outline_each<PrefetchOp>(module, target, lower_prefetch);
    outline_each<PairRowsOp>(module, target, lower_pair_rows);
}

} // namespace nkjit::cpu
