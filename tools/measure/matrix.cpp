#include "tools/measure/matrix.hpp"

#include "ir/spec/nvidia.hpp"
#include "tools/measure/codes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

namespace nkjit::measure {
namespace {

constexpr int most_block_scale = 4;
constexpr int whole_tensor_scale = 2;

/// A whole number that a dtype holds exactly.
struct Element {
    int value;
    std::uint64_t code;
};

std::uint64_t float_code(spec::Dtype const &dtype, int value) {
    if (value == 0) return 0;
    auto const magnitude = static_cast<std::uint64_t>(std::abs(value));
    int const exponent = static_cast<int>(std::bit_width(magnitude)) - 1;
    std::uint64_t const fraction = (magnitude - std::bit_floor(magnitude)) << dtype.mantissa_bits >> exponent;
    std::uint64_t const sign = value < 0;
    return (sign << dtype.exponent_bits | (exponent + dtype.exponent_bias())) << dtype.mantissa_bits | fraction;
}

/// Those from `least` to `most` that a float's mantissa has room for.
std::vector<Element> floats_between(spec::Dtype const &dtype, int least, int most) {
    std::vector<Element> elements;
    for (int value = least; value <= most; ++value) {
        auto const magnitude = static_cast<unsigned>(std::abs(value));
        if (value == 0 ||
            std::cmp_less_equal(std::bit_width(magnitude >> std::countr_zero(magnitude)), dtype.mantissa_bits + 1))
            elements.push_back({value, float_code(dtype, value)});
    }
    return elements;
}

/// FP8 tensor cores count exactly only to 2^13, and kernels leave at most 128 products to them at a time.
int most_for_short_sums(spec::Dtype const &dtype, spec::Capability const &capability) {
    spec::NvidiaChip const *const chip = spec::nvidia_chip_of(capability);
    return dtype.bits == 8 && chip && spec::includes(chip->units, spec::gpu_unit::fp8) ? 7 : 127;
}

std::vector<Element> elements_for(spec::Dtype const &dtype, std::uint64_t depth, spec::Capability const &capability,
                                  spec::Dtype const *partner) {
    if (!dtype.is_float()) {
        std::vector<Element> elements;
        for (unsigned code = 0; code != 1U << dtype.bits; ++code)
            elements.push_back({static_cast<int>(dtype.whole_of(code)), code});
        return elements;
    }
    // f32 counts exactly to 2^24.
    int most = static_cast<int>(std::sqrt(0x1p24 / static_cast<double>(depth))) / (dtype.block ? most_block_scale : 1);
    if (dtype.is_whole()) most = std::min(most, static_cast<int>(dtype.most_whole() >> dtype.whole_shift()));
    if (partner && !partner->is_float()) most = std::min<std::int64_t>(most, (1 << (24 - partner->bits)) / depth);
    most = std::clamp(most, 1, most_for_short_sums(dtype, capability));
    return floats_between(dtype, -most, most);
}

class Dice {
  public:
    explicit Dice(std::uint64_t seed) : state_(seed) {}

    Element pick(std::vector<Element> const &elements) {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U; // Knuth's; its top bits are the good ones.
        return elements[(state_ >> 32) * elements.size() >> 32];
    }

  private:
    std::uint64_t state_;
};

void repeat_rows(Buffer const &buffer, std::uint64_t rows, std::uint64_t stride) {
    for (std::uint64_t row = Matrix::period; row < rows; ++row)
        std::memcpy(buffer.get() + row * stride, buffer.get() + row % Matrix::period * stride, stride);
}

} // namespace

Matrix::Matrix(spec::Dtype const &dtype, std::uint64_t rows, std::uint64_t depth, spec::Capability const &capability,
               std::uint64_t seed, spec::Dtype const *partner)
    : stride(common::least_stride(dtype.bytes(depth), capability)), codes(allocate(rows * stride, capability.mask())),
      depth_(depth), values_(std::min(rows, period) * depth) {
    Dice dice(seed);
    std::vector<Element> const elements = elements_for(dtype, depth, capability, partner);
    std::memset(codes.get(), 0, distinct_rows() * stride);
    for (std::uint64_t row = 0; row != distinct_rows(); ++row) {
        for (std::uint64_t index = 0; index != depth; ++index) {
            Element const element = dice.pick(elements);
            values_[row * depth + index] = static_cast<std::int16_t>(element.value);
            store_code(dtype, codes.get() + row * stride, index, element.code);
        }
    }
    repeat_rows(codes, rows, stride);
    if (!dtype.block) return;

    int const common_factor = dtype.has_tensor_scale ? whole_tensor_scale : 1;
    if (dtype.has_tensor_scale) {
        tensor_scale = allocate(sizeof(float), capability.mask());
        *reinterpret_cast<float *>(tensor_scale.get()) = whole_tensor_scale;
    }
    std::vector<Element> const factors = floats_between(*dtype.scale, 1, most_block_scale);
    scale_stride_ = stride / dtype.bytes(dtype.block);
    scales = allocate(rows * scale_stride_, capability.mask());
    for (std::uint64_t row = 0; row != distinct_rows(); ++row) {
        for (std::uint64_t block = 0; block != depth / dtype.block; ++block) {
            Element const factor = dice.pick(factors);
            store_code(*dtype.scale, scales.get() + row * scale_stride_, block, factor.code);
            for (std::int16_t &value : std::span(values_).subspan(row * depth + block * dtype.block, dtype.block))
                value = static_cast<std::int16_t>(value * factor.value * common_factor);
        }
    }
    repeat_rows(scales, rows, scale_stride_);
}

} // namespace nkjit::measure
