#include "compiler/passes/cpu/page_reader.hpp"

#include "compiler/passes/cpu/unpack.hpp"
#include "compiler/passes/decode.hpp"
#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;

constexpr std::int64_t word_bytes = 4, scale_row_bytes = spec::page_keys * word_bytes;
constexpr std::int64_t quiet_nan = 0x7FC00000, high_half = 0xFFFF0000;

/// The signed byte that starts at `bit` of each slot.
Int signed_byte(Int slots, std::int64_t bit) {
    std::int64_t const spare_bits = mlir::getElementTypeOrSelf(slots.value()).getIntOrFloatBitWidth() - 8;
    Int const raised = slots << (spare_bits - bit);
    return slots.emitter().integer(arith::ShRSIOp::create(slots.emitter(), raised, slots.like(spare_bits)));
}

/// unpack() asks an instruction only for its operand and its depth.
spec::Instruction const &instruction_taking(spec::Dtype const &operand) {
    return *std::ranges::find(spec::instructions, operand.code,
                              [](spec::Instruction const &it) { return it.left->code; });
}

} // namespace

mlir::Value scale_values(Int codes, spec::Dtype const &dtype) {
    spec::Dtype const &scale = *dtype.scale;
    std::int64_t const nan_code = (std::int64_t{1} << (scale.exponent_bits + scale.mantissa_bits)) - 1;
    Int const fields = codes & nan_code;
    Int const bits = bits_of(codes.emitter(), emit_decode(fields, scale, spec::f32, /*widens=*/false));
    return floats_of(select(equal(fields, nan_code), bits.like(quiet_nan), bits));
}

mlir::Value narrowed(CpuEmitter &emitter, mlir::Value floats, spec::Dtype const &operand) {
    if (operand == spec::f32) return floats;
    std::int64_t const lanes = mlir::cast<mlir::VectorType>(floats.getType()).getNumElements();
    mlir::Value const rounded =
        emitter.intrinsic(emitter.target().bf16_rounding(), emitter.numbers(operand, lanes), floats);
    return emitter.bitcast(rounded, emitter.integers(operand.bits, lanes));
}

PageReader::PageReader(CpuEmitter &emitter, ReadingAttr reading, Address page, Address ahead, Int depth, Interval words,
                       Interval columns, Address spare)
    : emitter_(emitter), from_(*reading.getFrom()), to_(*reading.getTo()), is_values_(reading.getValues()),
      is_tensor_scaled_(reading.getTensorScaled()), lanes_(emitter.vector_bytes() / word_bytes), form_(from_, depth),
      plane_(is_values_ ? form_.values : form_.keys),
      pitch_((is_values_ ? form_.channels : depth.like(spec::page_keys)) * word_bytes), words_(words),
      columns_(columns), codes_(page + (plane_.codes + words.begin * pitch_)),
      ahead_(ahead + (plane_.codes + words.begin * pitch_)), spare_(spare) {
    if (from_.block) prepare_scales(page, ahead);
}

void PageReader::prepare_scales(Address page, Address ahead) const {
    std::int64_t const codes = spec::word_codes(from_);
    Interval const in_words{words_.begin * codes, words_.end * codes};
    Interval const &keys = is_values_ ? in_words : columns_;
    Interval const &channels = is_values_ ? columns_ : in_words;
    Int const first_block = channels.begin / from_.block;
    emitter_.loop("block", ceil_div(channels.end, from_.block) - first_block, 1, [&](Int block) {
        Int const row = plane_.scales + (first_block + block) * spec::page_keys;
        emitter_.prefetch(ahead + row, CpuEmitter::Cache::second);
        emitter_.loop("key", round_down(keys.begin, lanes_), keys.end, row.like(lanes_), [&](Int key) {
            mlir::Value const stored = emitter_.load(emitter_.integers(8, lanes_), page + (row + key));
            mlir::Value scales = scale_values(emitter_.integer(emitter_.decode(stored, spec::u8, spec::i32)), from_);
            if (is_tensor_scaled_) {
                Int const place = plane_.tensor_scales + key * word_bytes;
                emitter_.prefetch(ahead + place, CpuEmitter::Cache::second);
                Int const bits =
                    bits_of(emitter_, emitter_.multiply(scales, emitter_.load(scales.getType(), page + place)));
                // Rounding a product to bf16 must not carry out of a NaN's payload.
                scales = floats_of(select(magnitude_of(bits) > quiet_nan, bits.like(quiet_nan), bits));
            }
            emitter_.store(scales, spare_ + (block * scale_row_bytes + key * word_bytes));
        });
    });
}

Values PageReader::floats(Int words) const {
    mlir::VectorType const type = emitter_.numbers(spec::f32, lanes_);
    Values values;
    if (from_.is_narrow()) {
        // Each nibble of a byte is read as a code that takes the whole byte, and ignores the bits above it.
        spec::Dtype in_bytes = from_;
        in_bytes.bits = 8;
        llvm::SmallVector<Values> by_shift;
        for (std::int64_t shift = 0; shift != 8; shift += from_.bits)
            by_shift.push_back(unpack(emitter_, words >> shift, in_bytes, instruction_taking(spec::f32), 0));
        for (std::int64_t code = 0; code != spec::word_codes(from_); ++code) {
            std::int64_t const bit = spec::bit_in_word(from_, code);
            values.push_back(emitter_.bitcast(by_shift[bit % 8 / from_.bits][bit / 8], type));
        }
        return values;
    }
    for (std::int64_t code = 0; code != spec::word_codes(from_); ++code) {
        std::int64_t const bit = spec::bit_in_word(from_, code);
        if (!from_.is_float()) {
            values.push_back(arith::SIToFPOp::create(emitter_, type, signed_byte(words, bit)));
        } else if (emitter_.target().widens(from_)) {
            mlir::Value const codes =
                arith::TruncIOp::create(emitter_, emitter_.integers(from_.bits, lanes_), words >> bit);
            values.push_back(emitter_.decode(codes, from_, spec::f32));
        } else {
            values.push_back(emit_decode(words >> bit, from_, spec::f32, /*widens=*/false));
        }
    }
    return values;
}

Values PageReader::operands(Int words, llvm::function_ref<mlir::Value(std::int64_t code)> scale) const {
    if (from_ == to_) return {words};
    if (to_ == spec::u8) return {words ^ 0x80808080};
    if (to_ == spec::i16) {
        Int const slots = emitter_.integer(emitter_.bitcast(words, emitter_.integers(16, 2 * lanes_)));
        return {signed_byte(slots, 0), signed_byte(slots, 8)};
    }
    if (to_ == spec::bf16 && from_.is_narrow() && !from_.block)
        return unpack(emitter_, words, from_, instruction_taking(to_), 0);

    Values values = floats(words);
    if (from_.block)
        for (auto [code, value] : llvm::enumerate(values))
            value = emitter_.multiply(value, scale(static_cast<std::int64_t>(code)));
    if (to_ == spec::f32) return values;
    // Only a tensor scale can give a value more digits than a bf16 has.
    auto const rounded = [&](mlir::Value value) { return bits_of(emitter_, value) + (is_tensor_scaled_ ? 0x8000 : 0); };
    Values pairs;
    for (std::size_t even = 0; even != values.size(); even += 2)
        pairs.push_back((rounded(values[even]) >> 16) | (rounded(values[even + 1]) & high_half));
    return pairs;
}

Values PageReader::walk(Int column, std::int64_t vectors, mlir::ValueRange initial, Visit visit) const {
    std::int64_t const strip_bytes = vectors * lanes_ * word_bytes, codes = spec::word_codes(from_);
    Int const first = columns_.begin + column;
    Address const strip = codes_ + first * word_bytes;
    Address const ahead = ahead_ + first * word_bytes * words_.size();
    mlir::VectorType const type = emitter_.numbers(spec::f32, lanes_);

    // A key's scales lie across the lanes, and change with the row. A channel's are the same in all lanes.
    auto const scale = [&](Int row, std::int64_t vector, std::int64_t code) {
        auto const scale_row = [&](Int channel, Int first_channel) {
            return spare_ + (channel / from_.block - first_channel / from_.block) * scale_row_bytes;
        };
        Int const in_words = (words_.begin + row) * codes;
        if (!is_values_)
            return emitter_.load(type, scale_row(in_words, words_.begin * codes) + first * word_bytes +
                                           vector * lanes_ * word_bytes);
        Address const of_keys = scale_row(first, columns_.begin) + vector * lanes_ / from_.block * scale_row_bytes;
        return emitter_.splat(emitter_.load(type.getElementType(), of_keys + in_words * word_bytes + code * word_bytes),
                              type);
    };
    return emitter_.fold("word", words_.size(), 1, initial, [&](Int row, mlir::ValueRange before) {
        for (std::int64_t byte = 0; byte < strip_bytes; byte += cache_line_bytes)
            emitter_.prefetch(ahead + row * strip_bytes + byte, CpuEmitter::Cache::second);
        llvm::SmallVector<Values> decoded;
        for (std::int64_t vector = 0; vector != vectors; ++vector) {
            mlir::Value const words =
                emitter_.load(emitter_.integers(32, lanes_), strip + row * pitch_ + vector * lanes_ * word_bytes);
            decoded.push_back(
                operands(emitter_.integer(words), [&](std::int64_t code) { return scale(row, vector, code); }));
        }
        return visit(row, decoded, before);
    });
}

} // namespace nkjit::cpu
