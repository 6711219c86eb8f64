#include "compiler/passes/simt/unpack.hpp"

#include "compiler/passes/decode.hpp"
#include "ir/dialect/tile.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt {
namespace {

/// A word as several lanes, each with a code at its bottom. No step carries from one lane into the next.
class Lanes {
  public:
    Lanes(Int word, spec::Dtype const &dtype, spec::Dtype const &wanted)
        : word_(word), dtype_(dtype), wanted_(wanted), sign_position_(dtype.code_bits() - 1),
          sign_bit_(std::int64_t{1} << sign_position_), top_bit_(std::int64_t{1} << (wanted.bits - 1)) {}

    Int integers() const {
        Int const codes = word_ & in_each(2 * sign_bit_ - 1);
        return dtype_.is_signed_integer() ? codes | signs() * (2 * (top_bit_ - sign_bit_)) : codes;
    }

    /// spec::Dtype::whole_of. As the fields count up, the step between numbers doubles at each exponent from 2 on.
    Int wholes() const {
        Int magnitudes = fields();
        for (std::int64_t exponent = 2; exponent != 1 << dtype_.exponent_bits; ++exponent) {
            Int const past = fields() + in_each(top_bit_ - (exponent << dtype_.mantissa_bits));
            Int const reached = past & in_each(top_bit_);
            magnitudes = magnitudes + ((past & (reached - (reached >> (wanted_.bits - 1)))) << (exponent - 2));
        }
        return ((magnitudes ^ signs() * (top_bit_ - 1)) + signs()) ^ signs() * top_bit_;
    }

    /// The fields move as they are, with no new bias, so subnormals stay subnormals and need no case of their own.
    Int floats() const {
        auto const top_exponent = [](spec::Dtype const &dtype) {
            return ((std::int64_t{1} << dtype.exponent_bits) - 1) << dtype.mantissa_bits;
        };
        Int const moved = fields() << (wanted_.mantissa_bits - dtype_.mantissa_bits) | signs() * top_bit_;
        bool const is_ieee = dtype_.encoding == spec::Encoding::ieee_float;
        if (dtype_.is_whole() || (is_ieee && dtype_.exponent_bits == wanted_.exponent_bits)) return moved;
        std::int64_t const first_special = is_ieee ? top_exponent(dtype_) : sign_bit_ - 1;
        Int const is_special = (fields() + in_each(sign_bit_ - first_special)) >> sign_position_ & in_each(1);
        return moved | is_special * top_exponent(wanted_);
    }

  private:
    std::int64_t in_each(std::int64_t value) const { return 0xFFFFFFFF / (2 * top_bit_ - 1) * value; }
    Int signs() const { return word_ >> sign_position_ & in_each(1); }
    Int fields() const { return word_ & in_each(sign_bit_ - 1); }

    Int word_;
    spec::Dtype const &dtype_, &wanted_;
    std::int64_t sign_position_, sign_bit_, top_bit_;
};

void add_words(Values &words, Int packed, spec::Dtype const &dtype, spec::Dtype const &wanted) {
    for (std::int64_t shift = 0; shift != wanted.bits; shift += dtype.bits) {
        Lanes const lanes(packed >> shift, dtype, wanted);
        if (wanted.is_float())
            words.push_back(lanes.floats());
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
        if (wanted.bits >= 32)
            add_numbers(operands, emitter.integer(word), dtype, wanted, target.widens(dtype));
        else if (wanted == dtype)
            operands.push_back(word);
        else
            add_words(operands, emitter.integer(word), dtype, wanted);
    }
    return operands;
}

} // namespace nkjit::simt
