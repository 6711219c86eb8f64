#include "compiler/passes/cpu/page_reader.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/cpu/unpack.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/schedule/cpu_forms.hpp"

namespace nkjit::cpu {
namespace {

constexpr std::int64_t word_bytes = 4, scale_row_bytes = spec::page_keys * word_bytes;
constexpr std::int64_t quiet_nan = 0x7FC00000;

} // namespace

PageReader::PageReader(CpuEmitter &emitter, ReadingAttr reading, Address page, Int depth, Interval words,
                       Interval columns, Address spare)
    : emitter_(emitter), from_(*reading.getFrom()), to_(*reading.getTo()), is_values_(reading.getValues()),
      is_tensor_scaled_(reading.getTensorScaled()), lanes_(emitter.vector_bytes() / word_bytes), form_(from_, depth),
      plane_(is_values_ ? form_.values : form_.keys),
      pitch_((is_values_ ? form_.channels : depth.like(spec::page_keys)) * word_bytes), words_(words),
      columns_(columns), codes_(page + (plane_.codes + words.begin * pitch_)), spare_(spare) {
    if (from_.block) prepare_scales(page);
}

void PageReader::prepare_scales(Address page) const {
    std::int64_t const codes = spec::word_codes(from_);
    Interval const in_words{words_.begin * codes, words_.end * codes};
    Interval const &keys = is_values_ ? in_words : columns_;
    Interval const &channels = is_values_ ? columns_ : in_words;
    Int const first_block = channels.begin / from_.block;
    emitter_.loop("block", ceil_div(channels.end, from_.block) - first_block, 1, [&](Int block) {
        Int const row = plane_.scales + (first_block + block) * spec::page_keys;
        emitter_.loop("key", round_down(keys.begin, lanes_), keys.end, row.like(lanes_), [&](Int key) {
            mlir::Value const stored = emitter_.load(emitter_.integers(8, lanes_), page + (row + key));
            mlir::Value scales = scale_values(emitter_.integer(emitter_.decode(stored, spec::u8, spec::i32)), from_);
            if (is_tensor_scaled_) {
                Int const place = plane_.tensor_scales + key * word_bytes;
                Int const bits =
                    bits_of(emitter_, emitter_.multiply(scales, emitter_.load(scales.getType(), page + place)));
                // Rounding a product to bf16 must not carry out of a NaN's payload.
                scales = floats_of(select(magnitude_of(bits) > quiet_nan, bits.like(quiet_nan), bits));
            }
            if (double const unit = WordFloats::unit(from_, emitter_.target()); unit != 1)
                scales = emitter_.multiply(scales, emitter_.real(scales.getType(), unit));
            emitter_.store(scales, spare_ + (block * scale_row_bytes + key * word_bytes));
        });
    });
}

bool PageReader::keeps_to_lanes() const {
    if (from_.block) return false;
    return from_ == to_ || (!decodes_by_table(from_, emitter_.target()) && !emitter_.target().widens(from_));
}

PageReader::Parts PageReader::operands(Int words, Parts const &scale) const {
    auto const listed = [](Values const &parts) { return [parts](std::int64_t part) { return parts[part]; }; };
    if (from_ == to_) return listed({words});
    if (to_ == spec::u8) return listed({words ^ 0x80808080});
    if (to_ == spec::i16) {
        Int const slots = emitter_.integer(emitter_.bitcast(words, emitter_.integers(16, 2 * lanes_)));
        return listed({integer_field(slots, 0, from_), integer_field(slots, 8, from_)});
    }
    if (to_ == spec::bf16 && from_.is_narrow() && !from_.block)
        return listed(unpack(emitter_, words, from_, instruction_taking(to_), 0));

    Parts values = [this, scale, unscaled = WordFloats(emitter_, words, from_)](std::int64_t code) {
        mlir::Value const value = unscaled.at(spec::bit_in_word(from_, code));
        return from_.block ? emitter_.multiply(value, scale(code)) : value;
    };
    if (to_ == spec::f32) return values;
    return [this, values](std::int64_t part) -> mlir::Value {
        // Only a tensor scale can give a value more digits than a bf16 has.
        auto const rounded = [&](std::int64_t code) {
            return bits_of(emitter_, values(code)) + (is_tensor_scaled_ ? 0x8000 : 0);
        };
        Int const even = rounded(2 * part);
        return bf16_pairs(even, rounded(2 * part + 1));
    };
}

/// A key's scales lie across the lanes, and change with the row. A channel's are the same in all lanes.
mlir::Value PageReader::scale(Int row, Int column, std::int64_t vector, std::int64_t code) const {
    mlir::VectorType const type = emitter_.numbers(spec::f32, lanes_);
    auto const scale_row = [&](Int channel, Int first_channel) {
        return spare_ + (channel / from_.block - first_channel / from_.block) * scale_row_bytes;
    };
    std::int64_t const codes = spec::word_codes(from_);
    Int const first = columns_.begin + column, in_words = (words_.begin + row) * codes;
    if (!is_values_)
        return emitter_.load(type, scale_row(in_words, words_.begin * codes) + first * word_bytes +
                                       vector * emitter_.vector_bytes());
    Address const of_keys = scale_row(first, columns_.begin) + vector * lanes_ / from_.block * scale_row_bytes;
    return emitter_.splat(emitter_.load(type.getElementType(), of_keys + in_words * word_bytes + code * word_bytes),
                          type);
}

llvm::SmallVector<PageReader::Parts> PageReader::read(Int row, Int column, std::int64_t vectors) const {
    Address const first = codes_ + (columns_.begin + column) * word_bytes + row * pitch_;
    llvm::SmallVector<Parts> decoded;
    for (std::int64_t vector = 0; vector != vectors; ++vector) {
        mlir::Value const words =
            emitter_.load(emitter_.integers(32, lanes_), first + emitter_.across(vector * emitter_.vector_bytes()));
        decoded.push_back(operands(emitter_.integer(words),
                                   [=, this](std::int64_t code) { return scale(row, column, vector, code); }));
    }
    return decoded;
}

} // namespace nkjit::cpu
