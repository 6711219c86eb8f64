#include "compiler/passes/cpu/unpack.hpp"

#include "compiler/passes/decode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <bit>
#include <cmath>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;
using Table = llvm::SmallVector<std::uint8_t, 128>;

std::int64_t bits_in(mlir::Value vector) {
    auto const type = mlir::cast<mlir::VectorType>(vector.getType());
    return type.getNumElements() * type.getElementTypeBitWidth();
}

/// The same bits, in integers of another width.
Int in_slots(CpuEmitter &emitter, mlir::Value vector, unsigned slot_bits) {
    return emitter.integer(emitter.bitcast(vector, emitter.integers(slot_bits, bits_in(vector) / slot_bits)));
}

Int shift_signed(Int value, std::int64_t count) {
    return value.emitter().integer(
        value.emitter().createOrFold<arith::ShRSIOp>(value.value(), value.like(count).value()));
}

/// The bits of the bf16 that a code of a narrower float stands for.
std::int64_t bf16_bits(spec::Dtype const &dtype, std::int64_t code) {
    std::int64_t const sign_bit = std::int64_t{1} << (dtype.code_bits() - 1);
    std::int64_t const magnitude = code % sign_bit;
    std::int64_t const infinity = sign_bit - (std::int64_t{1} << dtype.mantissa_bits);
    float value = std::ldexp(static_cast<float>(dtype.whole_of(magnitude)), -static_cast<int>(dtype.whole_shift()));
    if (dtype.encoding == spec::Encoding::ieee_float && magnitude >= infinity)
        value = magnitude == infinity ? HUGE_VALF : std::nanf("");
    if (dtype.encoding == spec::Encoding::one_nan_float && magnitude == sign_bit - 1) value = std::nanf("");
    return std::bit_cast<std::uint32_t>(code & sign_bit ? -value : value) >> 16;
}

class Unpacker {
  public:
    Unpacker(CpuEmitter &emitter, Int words, spec::Dtype const &codes, spec::Instruction const &instruction, int bias)
        : emitter_(emitter), words_(words), codes_(codes), operand_(*instruction.left), bias_(bias),
          slot_bits_(instruction.counts_bits() ? 8 : operand_.bits), parts_(32 / codes.bits / instruction.shape.depth),
          field_bits_(slot_bits_ / parts_) {}

    Values parts() const {
        if (!codes_.is_float()) return integer_parts();
        if (operand_.bits == 32)
            return widens_halves() ? through_halves() : each_part(words_, [&](Int slots) {
                return emit_decode(slots, codes_, operand_, /*widens=*/false);
            });
        if (!emitter_.target().byte_lookup(bits_in(words_), 0) || slot_bits_ > 2 * codes_.bits)
            return each_part(words_, [&](Int slots) { return emit_whole(slots, codes_) + bias_; });
        if (slot_bits_ == 16) return in_two_bytes();
        return each_part(words_, [&](Int slots) { return look_up(emitter_, slots, table(0)); });
    }

  private:
    /// `decode` gets slots whose low bits are one code. Shifting whole words is the cheapest, and leaves others above
    /// it.
    Values each_part(Int words, llvm::function_ref<mlir::Value(Int)> decode) const {
        Values all;
        for (std::int64_t part = 0; part != parts_; ++part)
            all.push_back(decode(in_slots(emitter_, words >> part * field_bits_, slot_bits_)));
        return all;
    }

    Values integer_parts() const {
        if (parts_ == 1) return {words_};
        std::int64_t const sign_bit = codes_.is_signed_integer() ? 1 << (field_bits_ - 1) : 0;
        // Flipping every sign bit adds its weight to each code, which is often the very bias that is wanted.
        Int const flipped = words_ ^ sign_bit * (0xFFFFFFFF / ((1U << field_bits_) - 1));
        return each_part(flipped, [&](Int slots) { return (slots & ((1 << field_bits_) - 1)) + (bias_ - sign_bit); });
    }

    /// One byte of the operand, for each code. A table of 256 would take two look-ups, so it leaves the sign out.
    Table table(unsigned byte) const {
        Table entries;
        for (std::int64_t code = 0; code != 1 << std::min(codes_.code_bits(), 7U); ++code)
            entries.push_back((operand_.is_float() ? bf16_bits(codes_, code) : codes_.whole_of(code) + bias_) >>
                              8 * byte);
        return entries;
    }

    Values in_two_bytes() const {
        Int const low = in_slots(emitter_, look_up(emitter_, words_, table(0)), 16);
        if (!operand_.is_float() && codes_.most_whole() <= spec::i8.most_whole())
            return {shift_signed(low << 8, 8), shift_signed(low, 8)};
        Int high = in_slots(emitter_, look_up(emitter_, words_, table(1)), 16);
        if (codes_.code_bits() == 8) high = high | (in_slots(emitter_, words_, 16) & 0x8080);
        return {(low & 0x00FF) | (high << 8), (low >> 8) | (high & 0xFF00)};
    }

    bool widens_halves() const { return codes_.bits == 8 && emitter_.target().widens(spec::f16); }

    Int shuffled(Int first, Int second, llvm::ArrayRef<std::int64_t> order) const {
        return emitter_.integer(mlir::vector::ShuffleOp::create(emitter_, first.value(), second.value(), order));
    }

    /// Two vectors of 16-bit slots with a code in each top byte: all the lanes of parts 0 and 1, and of parts 2 and 3.
    /// Only one shuffle crosses 16-byte pieces, which is slow; zips within the pieces do the rest.
    std::array<Int, 2> gather_parts() const {
        std::int64_t const lanes = bits_in(words_) / 32;
        llvm::SmallVector<std::int64_t> order(4 * lanes);
        std::array<llvm::SmallVector<std::int64_t>, 2> zips;
        for (std::int64_t pair = 0; pair != 2; ++pair)
            for (std::int64_t slot = 0; slot != 2 * lanes; ++slot) {
                std::int64_t const place = slot / 8 * 16 + pair * 8 + slot % 8;
                order[place] = slot % lanes * 4 + 2 * pair + slot / lanes;
                zips[pair].append({4 * lanes + place, place});
            }
        Int const bytes = in_slots(emitter_, words_, 8);
        Int const placed = emitter_.integer(emitter_.pinned(shuffled(bytes, bytes, order)));
        auto const zip = [&](std::size_t pair) {
            return in_slots(emitter_, shuffled(placed, placed.like(0), zips[pair]), 16);
        };
        return {zip(0), zip(1)};
    }

    /// A code's fields, moved to those of an f16, are its value times a constant. The target widens that, subnormals
    /// and all, but only from consecutive halves.
    Values through_halves() const {
        std::int64_t const lanes = bits_in(words_) / 32;
        std::int64_t const spare_bits = spec::f16.exponent_bits - codes_.exponent_bits;
        std::int64_t const spare = 0x8000 - (0x8000 >> spare_bits);
        std::int64_t const one = std::int64_t{1} << (spec::f16.mantissa_bits - codes_.mantissa_bits);
        double const factor = std::ldexp(1.0, spec::f16.exponent_bias() - codes_.exponent_bias());
        Values all;
        for (Int halves : gather_parts()) {
            halves = shift_signed(halves << (8 - codes_.code_bits()), spare_bits);
            // The spare bits are copies of the sign. A NaN, and nothing else, carries into them when it goes up by one.
            halves =
                codes_.encoding == spec::Encoding::one_nan_float ? halves ^ ((halves + one) & spare) : halves & ~spare;
            for (std::int64_t const first : {std::int64_t{0}, lanes}) {
                Int const part = shuffled(halves, halves, llvm::to_vector(llvm::seq(first, first + lanes)));
                mlir::Value const wide = emitter_.decode(part, spec::f16, operand_);
                all.push_back(factor == 1 ? wide : emitter_.multiply(wide, emitter_.real(wide.getType(), factor)));
            }
        }
        return all;
    }

    CpuEmitter &emitter_;
    Int words_;
    spec::Dtype const &codes_, &operand_;
    std::int64_t bias_;
    unsigned slot_bits_, parts_, field_bits_;
};

/// `count` of the table's entries from `first`, repeated to fill a vector like `bytes`.
mlir::Value table_vector(Int bytes, llvm::ArrayRef<std::uint8_t> table, std::size_t first, std::size_t count) {
    auto const type = mlir::cast<mlir::VectorType>(bytes.value().getType());
    Table entries;
    while (std::ssize(entries) != type.getNumElements())
        entries.push_back(table[(first + entries.size() % count) % table.size()]);
    return arith::ConstantOp::create(bytes.emitter(), mlir::DenseElementsAttr::get(type, llvm::ArrayRef(entries)));
}

} // namespace

Values unpack(CpuEmitter &emitter, Int words, spec::Dtype const &codes, spec::Instruction const &instruction,
              int bias) {
    Values parts = Unpacker(emitter, words, codes, instruction, bias).parts();
    for (mlir::Value &part : parts) part = emitter.bitcast(part, words.value().getType());
    return parts;
}

Int look_up(CpuEmitter &emitter, mlir::Value indices, llvm::ArrayRef<std::uint8_t> table, bool in_range) {
    Int const bytes = in_slots(emitter, indices, 8);
    ByteLookup const &unit = *emitter.target().byte_lookup(bits_in(bytes), table.size());
    Int const safe = in_range || unit.ignores_high_bits ? bytes : bytes & 0x7F;
    auto const vector_bytes = static_cast<std::size_t>(bits_in(bytes) / 8);
    llvm::SmallVector<Int> pieces;
    for (std::size_t first = 0; first < table.size(); first += unit.entries) {
        Values operands{table_vector(bytes, table, first, unit.entries), safe};
        if (unit.entries > vector_bytes)
            operands.push_back(table_vector(bytes, table, first + vector_bytes, vector_bytes));
        pieces.push_back(emitter.integer(emitter.intrinsic(unit.intrinsic, bytes.value().getType(), operands)));
    }
    // Each further bit of the index chooses between pieces, once it is moved to the top of its byte.
    for (int bit = std::countr_zero(unit.entries); pieces.size() != 1; ++bit) {
        Int const is_set = in_slots(emitter, in_slots(emitter, bytes, 16) << (7 - bit), 8) < 0;
        for (std::size_t pair = 0; pair != pieces.size() / 2; ++pair)
            pieces[pair] = select(is_set, pieces[2 * pair + 1], pieces[2 * pair]);
        pieces.truncate(pieces.size() / 2);
    }
    return pieces.front();
}

} // namespace nkjit::cpu
