#include "tools/measure/casts.hpp"

#include "tools/measure/limits.hpp"

#include <algorithm>
#include <cstring>

namespace nkjit::measure {
namespace {

/// One side of a cast. It keeps its memory alive.
struct Side {
    spec::Dtype const &dtype;
    std::uint64_t stride;
    Buffer codes, scales = {}, tensor_scale = {};
};

Contender casting(std::string name, Problem const &problem, Side const &from, Side const &to) {
    auto const operand = [](Side const &side) {
        return common::Operand(side.codes.get(), side.scales.get(),
                               reinterpret_cast<float const *>(side.tensor_scale.get()));
    };
    return repeating(std::move(name), [&problem, from, to, source = operand(from), target = operand(to)] {
        // A reference that is written through has the layout of one that is read.
        check(nk_jit_cast(common::code_of(from.dtype), source.pointer(), common::code_of(to.dtype),
                          const_cast<void *>(target.pointer()), problem.shape.columns, problem.shape.depth, from.stride,
                          to.stride, 0, problem.capability.mask(), nullptr));
    });
}

/// Throws unless `widen` leaves B's values in `floats`, each to within `slack` of the largest in its block.
void check_floats(Problem const &problem, Contender const &widen, Side const &floats, float slack) {
    std::memset(floats.codes.get(), 0x7F, problem.shape.columns * floats.stride);
    widen.run(1);
    std::uint64_t const block = std::max(problem.dtype.block, 1U);
    for (std::uint64_t row = 0; row != problem.shape.columns; ++row) {
        auto const *const found = reinterpret_cast<float const *>(floats.codes.get() + row * floats.stride);
        auto const wanted = problem.b.values(row);
        for (std::uint64_t first = 0; first != wanted.size(); first += block) {
            auto const [least, most] = std::ranges::minmax(wanted.subspan(first, block));
            float const bound = slack * static_cast<float>(std::max<int>(-least, most));
            for (std::uint64_t index = first; index != first + block; ++index)
                if (!(std::abs(found[index] - static_cast<float>(wanted[index])) <= bound))
                    throw std::runtime_error(widen.name + " gave a wrong result: row " + std::to_string(row) +
                                             ", element " + std::to_string(index) + " is " +
                                             std::to_string(found[index]) + " and should be " +
                                             std::to_string(wanted[index]));
        }
    }
}

} // namespace

Casts casts_of(Problem const &problem, std::string to_name, std::string from_name, std::string copy_name) {
    spec::Dtype const &dtype = problem.dtype;
    Matrix const &b = problem.b;
    std::uint64_t const bytes = problem.shape.columns * b.stride, float_stride = spec::f32.bytes(problem.shape.depth);
    std::uint64_t const float_bytes = problem.shape.columns * float_stride;
    Side const floats{spec::f32, float_stride, allocate(float_bytes)};
    Side const narrowed{dtype, b.stride, allocate(bytes), allocate(dtype.block ? bytes / dtype.bytes(dtype.block) : 0),
                        b.tensor_scale};

    Casts casts{casting(std::move(to_name), problem, {dtype, b.stride, b.codes, b.scales, b.tensor_scale}, floats),
                casting(std::move(from_name), problem, floats, narrowed),
                copy_limit(std::move(copy_name), {floats.codes}, float_bytes)};
    check_floats(problem, casts.to_f32, floats, 0);
    casts.from_f32.run(1);
    // A block may get another scale than it had, and its elements then round or saturate.
    check_floats(problem, casting(casts.from_f32.name, problem, narrowed, floats), floats, dtype.block ? 0.25F : 0);
    return casts;
}

} // namespace nkjit::measure
