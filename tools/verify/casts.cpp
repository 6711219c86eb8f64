#include "tools/verify/casts.hpp"

#include "ir/spec/cast.hpp"
#include "tools/measure/codes.hpp"
#include "tools/measure/kernels.hpp"

#include <cmath>
#include <random>
#include <sstream>

namespace nkjit::verify {
namespace {

using measure::value_of;
using spec::Dtype;

constexpr std::byte filler{0x5A};
constexpr float tensor_scale = 0.37F;

/// The largest finite value of an element.
double largest_of(Dtype const &dtype) {
    std::uint64_t code = UINT64_MAX >> (64 - dtype.code_bits() + (dtype.encoding != spec::Encoding::unsigned_integer));
    if (dtype.encoding == spec::Encoding::ieee_float) code -= std::uint64_t{1} << dtype.mantissa_bits;
    if (dtype.encoding == spec::Encoding::one_nan_float) --code;
    return value_of(dtype, code);
}

/// To the nearest element, and the even one at a tie. It saturates.
double rounded(Dtype const &dtype, double value) {
    double const most = largest_of(dtype);
    if (dtype == spec::u1) return value > 0;
    if (!dtype.is_float()) return std::clamp(std::nearbyint(value), dtype.is_signed_integer() ? -most - 1 : 0, most);
    int const place = std::max(std::ilogb(value), 1 - dtype.exponent_bias()) - static_cast<int>(dtype.mantissa_bits);
    return std::clamp(std::ldexp(std::nearbyint(std::ldexp(value, -place)), place), -most, most);
}

/// That of a block whose largest magnitude is `most`.
double scale_for(Dtype const &dtype, double most) {
    if (!dtype.has_tensor_scale) return std::ldexp(1, std::ilogb(most) - std::ilogb(largest_of(dtype)));
    return rounded(*dtype.scale, static_cast<float>(most) / (static_cast<float>(largest_of(dtype)) * tensor_scale));
}

/// One matrix of a cast. Its rows have padding after them, which must keep the filler.
class Side {
  public:
    Side(Dtype const &type, spec::Capability const &capability, std::uint64_t rows, std::uint64_t depth,
         bool is_low_first)
        : dtype(type), block(dtype.block ? dtype.block : depth), stride((dtype.bytes(depth) / 32 + 1) * 32),
          scale_stride_(dtype.block ? stride / dtype.bytes(block) : 0), depth_(depth), flip_(is_low_first),
          codes_(filled(rows * stride, capability)), scales_(filled(rows * scale_stride_, capability)),
          tensor_scale_(filled(sizeof(float), capability)) {
        *tensor_scale_address() = tensor_scale;
    }

    Dtype const &dtype;
    std::uint64_t const block, stride; // Without scales, a row is one block.

    float *tensor_scale_address() const { return reinterpret_cast<float *>(tensor_scale_.get()); }
    common::Operand operand() const { return common::Operand(codes_.get(), scales_.get(), tensor_scale_address()); }

    void set(std::uint64_t row, std::uint64_t index, std::uint64_t code) const {
        measure::store_code(dtype, codes_.get() + row * stride, index ^ flip_, code);
    }
    double element(std::uint64_t row, std::uint64_t index) const {
        return value_of(dtype, measure::load_code(dtype, codes_.get() + row * stride, index ^ flip_));
    }

    std::byte &scale_code(std::uint64_t row, std::uint64_t index) const {
        return scales_.get()[row * scale_stride_ + index / block];
    }
    double scale(std::uint64_t row, std::uint64_t index) const {
        return dtype.block ? value_of(*dtype.scale, std::to_integer<unsigned>(scale_code(row, index))) : 1;
    }

    double value(std::uint64_t row, std::uint64_t index) const {
        if (!dtype.block) return element(row, index);
        return rounded(spec::f32, element(row, index) * scale(row, index) * common_factor());
    }
    float common_factor() const { return dtype.has_tensor_scale ? tensor_scale : 1; }

    bool keeps_padding(std::uint64_t row) const {
        std::byte const *const start = codes_.get() + row * stride;
        return std::all_of(start + dtype.bytes(depth_), start + stride, [](std::byte byte) { return byte == filler; });
    }

  private:
    static measure::Buffer filled(std::uint64_t bytes, spec::Capability const &capability) {
        measure::Buffer buffer = measure::allocate(bytes, capability.mask());
        std::fill_n(buffer.get(), bytes, filler);
        return buffer;
    }

    std::uint64_t scale_stride_, depth_, flip_;
    measure::Buffer codes_, scales_, tensor_scale_;
};

/// Finite inputs that are no subnormal f32, since a GPU need not keep the others.
class Dice {
  public:
    explicit Dice(std::uint64_t seed) : random_(seed) {}

    void fill(Side const &from, Dtype const &to, std::uint64_t rows, std::uint64_t depth) {
        bool const is_wide = from.dtype.exponent_bits >= spec::f32.exponent_bits;
        // The exponents reach past both ends of a narrow result's range, and each block has a range of its own.
        int most = std::min(std::ilogb(largest_of(to)) + 1, 40);
        int least = to.is_float() ? std::max(-to.exponent_bias() - static_cast<int>(to.mantissa_bits) - 2, -40) : -3;
        for (std::uint64_t row = 0; row != rows; ++row) {
            for (std::uint64_t index = 0; index != depth; ++index) {
                if (to.block && index % to.block == 0) {
                    most = between(-8, 10);
                    least = most - 12;
                }
                from.set(row, index, is_wide ? wide_code(from.dtype, between(least, most)) : any_code(from.dtype));
                if (from.dtype.block && index % from.block == 0)
                    from.scale_code(row, index) =
                        static_cast<std::byte>(from.dtype.has_tensor_scale ? between(1, 126) : between(100, 150));
            }
        }
    }

  private:
    int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

    std::uint64_t any_code(Dtype const &dtype) {
        for (;;)
            if (std::uint64_t const code = random_() >> (64 - dtype.code_bits()); std::isfinite(value_of(dtype, code)))
                return code;
    }

    /// Its fraction ends anywhere, so that many lie halfway between two results.
    std::uint64_t wide_code(Dtype const &dtype, int exponent) {
        int const zeros = between(0, static_cast<int>(dtype.mantissa_bits));
        std::uint64_t const fraction = random_() >> (64 - dtype.mantissa_bits) >> zeros << zeros;
        std::uint64_t const head = random_() % 2 << dtype.exponent_bits | (exponent + dtype.exponent_bias());
        return head << dtype.mantissa_bits | fraction;
    }

    std::mt19937_64 random_;
};

/// Of the block that starts at `first`.
double largest_in(Side const &side, std::uint64_t row, std::uint64_t first, std::uint64_t count) {
    double most = 0;
    for (std::uint64_t index = first; index != first + count; ++index)
        most = std::max(most, std::abs(side.value(row, index)));
    return most;
}

std::string mismatch(std::string const &what, double found, double truth) {
    std::ostringstream text;
    text.precision(12);
    text << what << " is " << found << " and should be " << truth;
    return text.str();
}

std::string block_mistake(Side const &from, Side const &to, std::uint64_t row, std::uint64_t first) {
    auto const place = [&](std::uint64_t index) {
        return "row " + std::to_string(row) + ", element " + std::to_string(index);
    };
    bool const copies = spec::copies_codes(from.dtype, to.dtype), chooses = to.dtype.block && !copies;
    double const scale = chooses  ? scale_for(to.dtype, largest_in(from, row, first, to.block))
                         : copies ? from.scale(row, first)
                                  : 1;
    if (to.scale(row, first) != scale) return mismatch("the scale of " + place(first), to.scale(row, first), scale);

    float const divisor = static_cast<float>(scale) * to.common_factor();
    for (std::uint64_t index = first; index != first + to.block; ++index) {
        double value = copies ? from.element(row, index) : from.value(row, index);
        if (chooses) value = divisor == 0 ? 0 : static_cast<float>(value) / divisor;
        if (double const truth = rounded(to.dtype, value); to.element(row, index) != truth)
            return mismatch(place(index), to.element(row, index), truth);
    }
    return {};
}

std::string tensor_scale_mistake(Side const &from, Side const &to, std::uint64_t rows, std::uint64_t depth) {
    double most = 0;
    for (std::uint64_t row = 0; row != rows; ++row) most = std::max(most, largest_in(from, row, 0, depth));
    float const found = *to.tensor_scale_address();
    float const truth =
        static_cast<float>(most) / static_cast<float>(largest_of(to.dtype) * largest_of(*to.dtype.scale));
    return found == truth ? "" : mismatch("the tensor scale", found, truth);
}

} // namespace

std::string cast_mistake(spec::Key const &key, std::uint64_t rows, std::uint64_t depth) {
    spec::Capability const &capability = *spec::capability_with_bit(key.capability);
    Dtype const &from_dtype = *spec::dtype_with_code(key.a_dtype), &to_dtype = *spec::dtype_with_code(key.b_dtype);
    nk_jit_cast_flags_t flags = 0;
    if (key.verb == spec::Verb::swapped_cast)
        flags = spec::has_nibbles(from_dtype) ? nk_jit_from_low_nibble_first_k : nk_jit_to_low_nibble_first_k;
    Side const from(from_dtype, capability, rows, depth, flags == nk_jit_from_low_nibble_first_k);
    Side const to(to_dtype, capability, rows, depth, flags == nk_jit_to_low_nibble_first_k);
    Dice(/*seed=*/depth).fill(from, to_dtype, rows, depth);

    bool const finds_scale = key.verb == spec::Verb::tensor_scale;
    auto const call = [&, source = from.operand(), target = to.operand()] {
        nk_dtype_t const from_code = common::code_of(from_dtype), to_code = common::code_of(to_dtype);
        if (finds_scale)
            return nk_jit_tensor_scale(from_code, source.pointer(), to_code, to.tensor_scale_address(), rows, depth,
                                       from.stride, capability.mask(), measure::stream());
        // A reference that is written through has the layout of one that is read.
        return nk_jit_cast(from_code, source.pointer(), to_code, const_cast<void *>(target.pointer()), rows, depth,
                           from.stride, to.stride, flags, capability.mask(), measure::stream());
    };
    measure::calling({}, capability, call).run(1);
    if (finds_scale) return tensor_scale_mistake(from, to, rows, depth);

    for (std::uint64_t row = 0; row != rows; ++row) {
        for (std::uint64_t first = 0; first != depth; first += to.block)
            if (std::string mistake = block_mistake(from, to, row, first); !mistake.empty()) return mistake;
        if (!to.keeps_padding(row)) return "the bytes after row " + std::to_string(row) + " were written to";
    }
    return {};
}

} // namespace nkjit::verify
