#include "compiler/passes/cpu/mixed_codes.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/cpu/unpack.hpp"
#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <bit>
#include <cmath>

namespace nkjit::cpu {
namespace {

/// The bf16 of each nibble over WordFloats::unit(), repeated to fill a vector.
mlir::Value nibble_table(CpuEmitter &emitter, spec::Dtype const &dtype) {
    double const least =
        std::ldexp(1 / WordFloats::unit(dtype, emitter.target()), -static_cast<int>(dtype.whole_shift()));
    llvm::SmallVector<std::uint16_t, 32> entries;
    while (std::ssize(entries) != emitter.vector_bytes() / 2) {
        auto const value = static_cast<float>(static_cast<double>(dtype.whole_of(std::ssize(entries) % 16)) * least);
        entries.push_back(std::bit_cast<std::uint32_t>(value) >> 16);
    }
    return mlir::arith::ConstantOp::create(
        emitter, mlir::DenseElementsAttr::get(emitter.integers(16, std::ssize(entries)), llvm::ArrayRef(entries)));
}

} // namespace

MixedCodes::MixedCodes(CpuEmitter &emitter, spec::Selection const &selection, Address codes, mlir::Value factors)
    : emitter_(&emitter), selection_(&selection), factors_(factors) {
    spec::Dtype const &dtype = *selection.b;
    std::int64_t const lanes = selection.instruction->shape.columns;
    Int const words =
        resized(emitter.integer(emitter.load(emitter.integers(dtype.bits * selection.group(), lanes), codes)), 32);
    if (selection.b_operand() == spec::bf16 && dtype.bits == 4 && !factors && !emitter.target().slot_lookup().empty()) {
        mlir::VectorType const bytes = emitter.integers(8, 4 * lanes);
        nibbles_ = {emitter.bitcast(words >> 4, bytes), emitter.bitcast(words, bytes)};
        return;
    }
    if (selection.b_operand() != spec::bf16 || dtype.bits != 8 || !dtype.is_float() || dtype.block) {
        floats_.emplace(emitter, words, dtype);
        return;
    }
    // The tables pair a word's first byte with its third, so the middle two change places.
    mlir::Value const bytes = emitter.bitcast(words, emitter.integers(8, 4 * lanes));
    auto const order = llvm::map_to_vector(
        llvm::seq(4 * lanes), [](std::int64_t byte) { return byte / 4 * 4 + byte % 2 * 2 + byte % 4 / 2; });
    mlir::Value const swapped = mlir::vector::ShuffleOp::create(emitter, bytes, bytes, order);
    looked_up_ = unpack(emitter, emitter.integer(emitter.bitcast(swapped, words.value().getType())), dtype,
                        *selection.instruction, 0);
}

mlir::Value MixedCodes::load_factors(CpuEmitter &emitter, spec::Dtype const &dtype, Address scales) {
    mlir::Value const codes = emitter.load(emitter.integers(8, emitter.vector_bytes() / 4), scales);
    mlir::Value const values = scale_values(resized(emitter.integer(codes), 32), dtype);
    double const unit = WordFloats::unit(dtype, emitter.target());
    return unit == 1 ? values : emitter.multiply(values, emitter.real(values.getType(), unit));
}

mlir::Value MixedCodes::element(std::int64_t index) const {
    std::int64_t const bits = selection_->b->bits;
    std::int64_t const field = bits == 4 ? index ^ 1 : index; // The even element is the high nibble.
    mlir::Value const value = floats_ ? floats_->at(field * bits) : nullptr;
    return factors_ ? emitter_->multiply(value, factors_) : value;
}

mlir::Value MixedCodes::look_up_pair(std::int64_t byte) const {
    CpuEmitter &emitter = *emitter_;
    std::int64_t const count = emitter.vector_bytes();
    auto const order = llvm::map_to_vector(
        llvm::seq(count), [&](std::int64_t place) { return place % 4 / 2 * count + place / 4 * 4 + byte; });
    mlir::Value const table = nibble_table(emitter, *selection_->b);
    mlir::Value const slots = mlir::vector::ShuffleOp::create(emitter, nibbles_[0], nibbles_[1], order);
    mlir::Value const pairs = emitter.intrinsic(emitter.target().slot_lookup(), table.getType(),
                                                {table, emitter.bitcast(slots, table.getType())});
    return emitter.bitcast(pairs, emitter.integers(32, count / 4));
}

mlir::Value MixedCodes::part(std::int64_t index) const {
    if (!nibbles_.empty()) return look_up_pair(index);
    if (!looked_up_.empty()) return looked_up_[index];
    if (selection_->b_operand() == spec::f32) return element(index);
    Int const even = bits_of(*emitter_, element(2 * index));
    return bf16_pairs(even, bits_of(*emitter_, element(2 * index + 1)));
}

} // namespace nkjit::cpu
