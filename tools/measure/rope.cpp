#include "tools/measure/rope.hpp"

#include "tools/measure/codes.hpp"
#include "tools/measure/kernels.hpp"

#include <cmath>
#include <sstream>

namespace nkjit::measure {
namespace {

/// One angle for each token and pair of channels.
struct Angles {
    Floats cos, sin;
};

Angles make_angles(std::uint64_t count, spec::Capability const &capability) {
    Angles angles{{1, count, capability}, {1, count, capability}};
    for (std::uint64_t index = 0; index != count; ++index) {
        angles.cos.row(0)[index] = static_cast<float>(std::cos(index));
        angles.sin.row(0)[index] = static_cast<float>(std::sin(index));
    }
    return angles;
}

std::string first_mistake(spec::Dtype const &dtype, Matrix const &x, Buffer const &y, Angles const &angles,
                          AttentionShape const &shape) {
    std::uint64_t const half = shape.depth / 2, width = shape.heads * shape.depth;
    double const rounding = std::ldexp(1, -1 - static_cast<int>(dtype.mantissa_bits));
    double const least_normal = std::ldexp(1, 1 - dtype.exponent_bias());
    double const summing = nk_attention_rope_error_bound(common::code_of(dtype));
    for (std::uint64_t token = 0; token != shape.segments * shape.queries; ++token) {
        std::byte const *const row = y.get() + token * x.stride;
        for (std::uint64_t column = 0; column != width; ++column) {
            double const found = value_of(dtype, load_code(dtype, row, column));
            bool const is_low = column % shape.depth < half;
            double const own = x.values(token)[column];
            double const other = is_low ? -x.values(token)[column + half] : x.values(token)[column - half];
            std::uint64_t const angle = token * half + column % half;
            double const first = own * angles.cos.row(0)[angle], second = other * angles.sin.row(0)[angle];
            double const truth = first + second, error = std::abs(found - truth);
            if (error <= rounding * (std::abs(truth) + least_normal) + summing * (std::abs(first) + std::abs(second)))
                continue;
            std::ostringstream text;
            text << "token " << token << ", column " << column << " is " << found << " and should be " << truth;
            return text.str();
        }
    }
    return {};
}

} // namespace

Rotation rotation_of(std::string name, spec::Dtype const &dtype, AttentionShape const &shape,
                     spec::Capability const &capability) {
    std::uint64_t const tokens = shape.segments * shape.queries, width = shape.heads * shape.depth;
    require_memory(static_cast<double>(tokens) *
                       static_cast<double>(3 * dtype.bytes(width) + spec::f32.bytes(shape.depth)),
                   "this shape");
    Matrix const x(dtype, tokens, width, capability, /*seed=*/1);
    Buffer const y = allocate(tokens * x.stride, capability.mask());
    std::fill_n(y.get(), tokens * x.stride, std::byte{0xFF});
    Angles const angles = make_angles(tokens * shape.depth / 2, capability);
    auto call = [=, kernel = common::find_attention_kernels(dtype, capability).rope] {
        return kernel(x.codes.get(), angles.cos.row(0), angles.sin.row(0), y.get(), tokens, shape.heads, shape.depth,
                      x.stride, x.stride, stream());
    };
    Contender const contender = calling(std::move(name), capability, std::move(call));
    contender.run(1);
    require_right(contender, first_mistake(dtype, x, y, angles, shape));
    return {x, contender};
}

} // namespace nkjit::measure
