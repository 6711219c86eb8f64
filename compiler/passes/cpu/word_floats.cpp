#include "compiler/passes/cpu/word_floats.hpp"

#include "compiler/passes/cpu/unpack.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"
#include "compiler/passes/decode.hpp"
#include "compiler/passes/encode.hpp"
#include "ir/spec/cpu_instructions.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <cmath>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;

constexpr std::int64_t word_bytes = 4;

/// Where one look-up gives the whole number of each code in a byte, that byte only has to be raised and converted.
bool raises_wholes(spec::Dtype const &codes, CpuTarget const &target) {
    if (!codes.block || !codes.is_whole() || codes.most_whole() > spec::i8.most_whole()) return false;
    unsigned const entries = 1U << codes.code_bits();
    ByteLookup const *const lookup = target.byte_lookup(target.registers().vector_bits, entries);
    return lookup && lookup->entries >= entries;
}

} // namespace

double WordFloats::unit(spec::Dtype const &codes, CpuTarget const &target) {
    // A raised byte is 2^24 times its whole number.
    return raises_wholes(codes, target) ? std::ldexp(1.0, -24 - static_cast<int>(codes.whole_shift())) : 1;
}

WordFloats::WordFloats(CpuEmitter &emitter, Int words, spec::Dtype const &codes)
    : emitter_(&emitter), words_(words), codes_(&codes) {
    std::int64_t const lanes = emitter.vector_bytes() / word_bytes;
    if (raises_wholes(codes, emitter.target())) {
        for (mlir::Value const bytes : unpack(emitter, words, codes, instruction_taking(spec::u8), 0))
            shared_.push_back({emitter.bitcast(bytes, emitter.integers(8, emitter.vector_bytes()))});
    } else if (codes.is_narrow() && codes.is_float()) {
        // Each nibble of a byte is read as a code that takes the whole byte, and ignores the bits above it.
        spec::Dtype in_bytes = codes;
        in_bytes.bits = 8;
        for (std::int64_t shift = 0; shift != 8; shift += codes.bits)
            shared_.push_back(unpack(emitter, words >> shift, in_bytes, instruction_taking(spec::f32), 0));
    } else if (codes.is_float() && emitter.target().widens(codes)) {
        // Straight from memory a conversion needs no shuffle of its own, so the codes are parted after it.
        mlir::Value const both =
            emitter.decode(emitter.bitcast(words, emitter.integers(codes.bits, 2 * lanes)), codes, spec::f32);
        shared_.push_back(
            {emitter.pinned(lanes_of(emitter, both, 0, lanes)), emitter.pinned(lanes_of(emitter, both, lanes, lanes))});
    }
}

mlir::Value WordFloats::at(std::int64_t bit) const {
    CpuEmitter &emitter = *emitter_;
    spec::Dtype const &codes = *codes_;
    std::int64_t const count = emitter.vector_bytes(), lanes = count / word_bytes;
    mlir::VectorType const type = emitter.numbers(spec::f32, lanes);
    if (!codes.is_float()) return arith::SIToFPOp::create(emitter, type, integer_field(words_, bit, codes));
    if (shared_.empty()) return emit_decode(words_ >> bit, codes, spec::f32, /*widens=*/false);

    Values const &shared = shared_[bit % 8 / codes.bits];
    if (raises_wholes(codes, emitter.target())) {
        auto const raising = llvm::map_to_vector(llvm::seq(count), [&](std::int64_t byte) {
            return byte % word_bytes == word_bytes - 1 ? byte / word_bytes * word_bytes + bit / 8 : count;
        });
        mlir::Value const raised =
            mlir::vector::ShuffleOp::create(emitter, shared[0], emitter.zero(shared[0].getType()), raising);
        return arith::SIToFPOp::create(emitter, type, emitter.bitcast(raised, words_.value().getType()));
    }
    if (codes.is_narrow()) return emitter.bitcast(shared[bit / 8], type);
    auto const parting =
        llvm::map_to_vector(llvm::seq(lanes), [&](std::int64_t lane) { return 2 * lane + bit / codes.bits; });
    return mlir::vector::ShuffleOp::create(emitter, shared[0], shared[1], parting);
}

mlir::Value narrowed(CpuEmitter &emitter, mlir::Value floats, spec::Dtype const &operand) {
    if (operand == spec::f32) return floats;
    std::int64_t const lanes = mlir::cast<mlir::VectorType>(floats.getType()).getNumElements();
    mlir::Type const type = emitter.numbers(operand, lanes);
    mlir::Value rounded;
    if (std::string_view const rounding = emitter.target().bf16_rounding(); !rounding.empty() && operand == spec::bf16)
        rounded = emitter.intrinsic(rounding, type, floats);
    else if (emitter.target().capability().features & (spec::feature::arm_bf16 | spec::feature::zvfbfwma))
        rounded = mlir::LLVM::FPTruncOp::create(emitter, type, floats);
    else // This one becomes integer arithmetic, where LLVM's would call a library.
        rounded = arith::TruncFOp::create(emitter, type, floats);
    return emitter.bitcast(rounded, emitter.integers(operand.bits, lanes));
}

Int integer_field(Int slots, std::int64_t bit, spec::Dtype const &dtype) {
    if (!dtype.is_signed_integer()) return (slots >> bit) & ((1 << dtype.bits) - 1);
    std::int64_t const spare_bits = mlir::getElementTypeOrSelf(slots.value()).getIntOrFloatBitWidth() - dtype.bits;
    Int const raised = slots << (spare_bits - bit);
    return slots.emitter().integer(arith::ShRSIOp::create(slots.emitter(), raised, slots.like(spare_bits)));
}

spec::Instruction const &instruction_taking(spec::Dtype const &operand) {
    return *std::ranges::find(spec::instructions, operand.code,
                              [](spec::Instruction const &it) { return it.left->code; });
}

} // namespace nkjit::cpu
