#include "compiler/passes/simt/unpack.hpp"

#include "compiler/passes/decode.hpp"
#include "compiler/passes/rocdl/calls.hpp"
#include "compiler/passes/simt/code_lanes.hpp"
#include "compiler/passes/simt/halves.hpp"
#include "ir/dialect/tile.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt {
namespace {

/// The signed byte for the code at the bottom of each byte. AMD's `perm` looks four bytes up in a table of eight.
Int looked_up(Int codes, spec::Dtype const &dtype) {
    auto const look_up = [](Int low, Int high, Int places) {
        Emitter &emitter = places.emitter();
        return emitter.integer(rocdl::intrinsic(emitter, "perm", emitter.getI32Type(), {high, low, places})[0]);
    };
    auto const four_from = [&](int first) {
        std::uint32_t bytes = 0;
        for (int code = first + 3; code >= first; --code) bytes = bytes << 8 | (dtype.whole_of(code) & 0xFF);
        return codes.like(bytes);
    };
    Int const places = codes & 0x07070707;
    Int const positive = look_up(four_from(0), four_from(4), places);
    Int const negative = look_up(four_from(8), four_from(12), places);
    return look_up(positive, negative, (codes >> 1 & 0x04040404) | 0x03020100);
}

void add_words(Values &words, Int packed, spec::Dtype const &dtype, spec::Dtype const &wanted,
               GpuTarget const &target) {
    bool const is_signed_nibble = dtype.bits == 4 && (dtype.is_float() || dtype.is_signed_integer());
    for (std::int64_t shift = 0; shift != wanted.bits; shift += dtype.bits) {
        CodeLanes const lanes(packed >> shift, dtype, wanted);
        if (wanted.is_float())
            words.push_back(lanes.floats());
        else if (is_signed_nibble && wanted.bits == 8 && rocdl::is_for(target))
            words.push_back(looked_up(packed >> shift, dtype));
        else
            words.push_back(dtype.is_float() ? lanes.wholes() : lanes.integers());
    }
}

void add_numbers(Values &numbers, Int packed, spec::Dtype const &dtype, spec::Dtype const &wanted, bool widens) {
    Emitter &emitter = packed.emitter();
    if (widens && dtype.bits < 32) {
        // There may be no integers this narrow, so the word becomes a vector of floats directly.
        auto const floats = mlir::VectorType::get(32 / dtype.bits, tile::number_type(emitter.getContext(), dtype));
        for (mlir::Value const number : emitter.elements_of(emitter.bitcast(emitter.vector_of(packed.value()), floats)))
            numbers.push_back(
                mlir::arith::ExtFOp::create(emitter, tile::number_type(emitter.getContext(), wanted), number));
        return;
    }
    for (std::int64_t shift = 0; shift != 32; shift += dtype.bits)
        numbers.push_back(emit_decode(packed >> shift & ((std::int64_t{1} << dtype.bits) - 1), dtype, wanted, widens));
}

} // namespace

Values unpack(Emitter &emitter, mlir::Value codes, spec::Dtype const &dtype, spec::Dtype const &wanted,
              GpuTarget const &target) {
    if (dtype.bits > 32) {
        mlir::Type const number = tile::number_type(emitter.getContext(), dtype);
        return emitter.elements_of(emitter.bitcast(codes, mlir::VectorType::get(piece_depth(dtype), number)));
    }
    Values operands;
    for (mlir::Value const word : emitter.elements_of(codes)) {
        if (wanted == spec::f32 && dtype.is_narrow() && has_known_floats(target))
            operands.append(to_floats(emitter.integer(word), dtype, target));
        else if (wanted == spec::f16 && converts_pairs(dtype, target))
            operands.append(to_halves(emitter.integer(word), dtype, wanted, target,
                                      dtype.exponent_bias() - wanted.exponent_bias()));
        else if (wanted == spec::f16 && !dtype.is_float())
            operands.append(to_halves(emitter.integer(word), dtype, wanted, target));
        else if (wanted.bits >= 32)
            add_numbers(operands, emitter.integer(word), dtype, wanted, target.widens(dtype));
        else if (wanted == dtype)
            operands.push_back(word);
        else
            add_words(operands, emitter.integer(word), dtype, wanted, target);
    }
    return operands;
}

mlir::Value float_at(Int word, std::int64_t bit, spec::Dtype const &dtype, GpuTarget const &target) {
    if (dtype.is_float() && dtype.bits < 32 && has_known_floats(target)) {
        bool const is_in_order = converts_pairs(dtype, target);
        return to_floats(word, dtype, target)[is_in_order ? bit / dtype.bits : bit % 16 / dtype.bits * 2 + bit / 16];
    }
    Int const code = word >> bit & ((std::int64_t{1} << dtype.bits) - 1);
    mlir::Value const value = emit_decode(code, dtype, dtype.is_float() ? spec::f32 : spec::i32, /*widens=*/false);
    return dtype.is_float() ? value : mlir::arith::SIToFPOp::create(word.emitter(), word.emitter().getF32Type(), value);
}

} // namespace nkjit::simt
