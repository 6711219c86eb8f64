#include "compiler/passes/simt/arithmetic.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/compensated.hpp"
#include "compiler/passes/simt/folded_scales.hpp"
#include "compiler/passes/simt/unpack.hpp"
#include "compiler/schedule/staged_matrix.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>

#include <cmath>

namespace nkjit::simt {
namespace {

/// No Vulkan device promises to round an FMA once, and Mesa 22's lavapipe does not.
bool fuses(Workgroup const &group) { return group.target.has(spec::gpu_unit::fused); }

Compensated compensated(Sum const &sum) { return {sum[0], sum[1]}; }
Sum as_sum(Compensated const &sum) { return {sum.sum, sum.errors}; }

} // namespace

Values flatten(llvm::ArrayRef<Sum> sums) {
    Values values;
    for (Sum const &sum : sums) llvm::append_range(values, sum);
    return values;
}

Sums Arithmetic::regroup(mlir::ValueRange values) const {
    unsigned const width = sum_width(group_.problem);
    Sums sums;
    for (; !values.empty(); values = values.drop_front(width)) sums.emplace_back(values.take_front(width));
    return sums;
}

Decoded Arithmetic::decode(mlir::ValueRange piece, spec::Dtype const &dtype) const {
    if (group_.problem.is_mixed()) return {decode_in_order(group_, piece, dtype, *instruction_.left), {}};
    if (folds_scales(instruction_, dtype)) return {fold_scales(group_, piece, dtype), {}};
    Decoded decoded{unpack(group_.emitter, piece.front(), dtype, *instruction_.left, group_.target), {}};
    for (mlir::Value const code : piece.drop_front())
        decoded.scales.push_back(
            emit_scale(group_.emitter.integer(code), dtype, gpu_scale_form(dtype), operand_shift(instruction_, dtype)));
    return decoded;
}

Sum Arithmetic::multiply_add(Sum const &raw, mlir::Value a, mlir::Value b) const {
    Emitter &emitter = group_.emitter;
    if (is_compensated(group_.problem)) return as_sum(add_product(emitter, compensated(raw), a, b, fuses(group_)));
    if (instruction_.accumulates) return {mlir::math::FmaOp::create(emitter, a, b, raw[0])};
    if (instruction_.counts_bits())
        return {emitter.add(raw[0],
                            mlir::math::CtPopOp::create(emitter, (emitter.integer(a) & emitter.integer(b)).value()))};
    if (instruction_.shape.depth == 1) return {emitter.add(raw[0], emitter.multiply(a, b))};
    return {emitter.add(raw[0], Dot4Op::create(emitter, raw_type(), a, b, instruction_.left->is_signed_integer()))};
}

mlir::Value Arithmetic::as_real(mlir::Value raw) const {
    if (raw.getType() == group_.sum_type()) return raw;
    return mlir::arith::SIToFPOp::create(group_.emitter, group_.sum_type(), raw);
}

Sum Arithmetic::add_block(Sum const &total, Sum const &raw, mlir::ValueRange a_scale, mlir::ValueRange b_scale) const {
    return {add_scaled(group_.emitter, total[0], as_real(raw[0]), a_scale, b_scale, fuses(group_))};
}

mlir::Value Arithmetic::from_raw(Sum const &raw) const {
    if (group_.problem.is_mixed()) return raw.front();
    int const shift = operand_shift(instruction_, *group_.problem.a) + operand_shift(instruction_, *group_.problem.b);
    if (takes_integers_as_floats(instruction_, *group_.problem.b))
        return mlir::arith::FPToSIOp::create(group_.emitter, group_.sum_type(), raw.front());
    mlir::Value const sum = as_real(round(raw));
    return shift ? group_.emitter.multiply(sum, group_.emitter.real(sum.getType(), std::ldexp(1.0, -shift))) : sum;
}

Sum Arithmetic::add_dot(Sum total, Decoded const &a, Decoded const &b) const {
    auto const add_products = [&](Sum raw, std::size_t first, std::size_t count) {
        for (std::size_t index = first; index != first + count; ++index)
            raw = multiply_add(raw, a.operands[index], b.operands[index]);
        return raw;
    };
    if (a.scales.empty()) {
        if (raw_type() == group_.sum_type()) return add_products(total, 0, a.operands.size());
        return add(total, {from_raw(add_products(zero(raw_type()), 0, a.operands.size()))});
    }
    std::size_t const count = a.operands.size() / a.scales.size();
    for (std::size_t block = 0; block != a.scales.size(); ++block)
        total =
            add_block(total, add_products(zero(raw_type()), block * count, count), a.scales[block], b.scales[block]);
    return total;
}

Sum Arithmetic::add(Sum const &total, Sum const &other) const {
    if (!is_compensated(group_.problem)) return {group_.emitter.add(total[0], other[0])};
    return as_sum(add_compensated(group_.emitter, compensated(total), compensated(other)));
}

mlir::Value Arithmetic::round(Sum const &total) const {
    return is_compensated(group_.problem) ? rounded(group_.emitter, compensated(total)) : total[0];
}

} // namespace nkjit::simt
