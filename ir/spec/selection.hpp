// Joins a record of an instruction with those of dtypes: how it multiplies them exactly, if it can.
#pragma once

#include "ir/spec/capability.hpp"
#include "ir/spec/instruction.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace nkjit::spec {

/// An instruction, with the way that the operands of A x B^T reach it. A step is one load of B: a `group` of codes for
/// each column, which the instruction takes in `parts`.
struct Selection {
    Instruction const *instruction = nullptr;
    Dtype const *a = nullptr, *b = nullptr, *sum = nullptr;
    bool swapped = false;     // A is the instruction's right operand.
    int a_bias = 0;           // Added to each element of A to change its signedness. B's column sums take it out again.
    int b_bias = 0;           // The same for a narrow B, which has to be decoded anyway. A's sums take it out.
    bool is_plain = false;    // Even sums of f64 carry no error.
    unsigned mixed_group = 0; // If set, so many codes of B become parts in their own order, times their block's scale.

    constexpr Dtype const &a_operand() const { return swapped ? *instruction->right : *instruction->left; }
    constexpr Dtype const &b_operand() const { return swapped ? *instruction->left : *instruction->right; }
    constexpr unsigned group() const {
        if (mixed_group) return mixed_group;
        return b->is_narrow() ? 32 / b->bits : instruction->shape.depth;
    }
    /// The depth whose sum takes one scale of each operand, or 0.
    constexpr unsigned block() const { return mixed_group ? 0 : b->block; }
    constexpr unsigned parts() const { return group() / instruction->shape.depth; }
    /// Whether the instruction takes 8-bit floats as they are stored.
    constexpr bool keeps_codes() const {
        return b_operand().is_float() && b_operand().is_narrow() && b->code_bits() == 8;
    }
    constexpr bool unpacks() const {
        return mixed_group || (b->is_narrow() && (parts() > 1 || b->is_float()) && !keeps_codes());
    }
    /// Whether floats reach the instruction as their whole numbers, as Dtype::whole_of gives them.
    constexpr bool takes_wholes() const { return sum->is_float() && !instruction->sum->is_float(); }

    constexpr bool is_compensated() const { return !is_plain && (a->is_compensated() || b->is_compensated()); }

    /// The most steps that the instruction's partial sums are sure to hold.
    constexpr std::int64_t partial_steps() const {
        std::int64_t const products = std::int64_t{group()} * instruction->partial->bits / instruction->sum->bits;
        std::int64_t const most_a = std::max(a->most_whole() + a_bias, -a->least_whole() - a_bias);
        std::int64_t const most_b = std::max(b->most_whole() + b_bias, -b->least_whole() - b_bias);
        return instruction->partial->most_whole() / (products * most_a * most_b);
    }

    /// A run is summed from zero by the instruction, and then scaled, widened or converted and added to the total. Its
    /// length follows from the records alone, so no blocking changes a bit. 0 if the instruction keeps the total.
    constexpr unsigned run_steps() const {
        if (block()) return block() / group();
        unsigned const longest = 128 / parts(); // Decoded, it fills a first-level cache.
        if (instruction->partial) return std::min(longest, std::bit_floor(static_cast<unsigned>(partial_steps())));
        return takes_wholes() || b_bias ? longest : 0;
    }
};

/// With fewer steps to a run, adding up the partial sums costs more than they save.
inline constexpr std::int64_t least_partial_steps = 8;

/// The bias that brings every whole number of `dtype` within `operand`: 0 if none is needed, and empty if none will do.
constexpr std::optional<int> bias_into(Dtype const &operand, Dtype const &dtype) {
    std::int64_t const bias = std::max(operand.least_whole() - dtype.least_whole(), std::int64_t{0}) +
                              std::min(operand.most_whole() - dtype.most_whole(), std::int64_t{0});
    if (dtype.least_whole() + bias < operand.least_whole() || dtype.most_whole() + bias > operand.most_whole())
        return std::nullopt;
    return static_cast<int>(bias);
}

constexpr std::optional<Selection> fit_integers(Selection selection) {
    Dtype const &a = *selection.a, &b = *selection.b, &sum = *selection.sum;
    if (!a.is_whole() || !b.is_whole() || a.is_float() != sum.is_float() || b.is_float() != sum.is_float())
        return std::nullopt;
    if (a.bits > 32 || b.bits > 32) return std::nullopt;
    for (bool const swapped : {false, true}) {
        selection.swapped = swapped;
        auto const a_bias = bias_into(selection.a_operand(), a), b_bias = bias_into(selection.b_operand(), b);
        if (!a_bias || !b_bias || (b.is_narrow() ? *a_bias : *b_bias) != 0) continue;
        selection.a_bias = *a_bias;
        selection.b_bias = *b_bias;
        if (!selection.instruction->partial || (b.is_narrow() && selection.partial_steps() >= least_partial_steps))
            return selection;
    }
    return std::nullopt;
}

constexpr bool takes_floats(Instruction const &instruction, Dtype const &operand, Dtype const &dtype) {
    // NEON's tables turn narrower floats into 8-bit ones. Other units take only their own codes.
    return operand.holds(dtype) &&
           (!operand.is_narrow() || operand.code_bits() == dtype.code_bits() || instruction.by_lane);
}

/// B's pack was laid out for another instruction, so this one takes whatever group it has. A bf16 holds every code of
/// a byte, even times its scale.
constexpr std::optional<Selection> fit_mixed(Selection selection, unsigned group) {
    Instruction const &instruction = *selection.instruction;
    selection.mixed_group = group ? group : 32 / selection.b->bits;
    bool const fits = instruction.left->holds(*selection.a) && *instruction.sum == f32 && !instruction.widens &&
                      selection.mixed_group % instruction.shape.depth == 0 &&
                      selection.mixed_group * selection.b->bits <= 32;
    return fits ? std::optional(selection) : std::nullopt;
}

/// How `instruction` can multiply `a` by `b` with no operand rounded, if it can. `group` is that of B's pack, or 0. It
/// matters only to mixed operands, and others may get a selection of another group.
constexpr std::optional<Selection> fit(Instruction const &instruction, Dtype const &a, Dtype const &b, Dtype const &sum,
                                       unsigned group = 0) {
    if (is_mixed(a, b) && sum == f32 && (b.bits <= 8 || group > 1))
        return fit_mixed({&instruction, &a, &b, &sum}, group);
    // Integer sums wrap, so their signedness does not matter.
    if (instruction.sum->bits != sum.bits || instruction.counts_bits() != (b.bits == 1)) return std::nullopt;
    // Narrow words are taken apart out of order, so both operands' must be cut alike.
    if ((a.is_narrow() || b.is_narrow()) &&
        (a.is_narrow() != b.is_narrow() || a.bits != b.bits || a.block != b.block || sum.bits != 32))
        return std::nullopt;
    Selection const selection{&instruction, &a, &b, &sum};
    if (!instruction.sum->is_float()) return fit_integers(selection);
    if (instruction.is_matrix() && selection.is_compensated()) return std::nullopt;
    // Codes that must be decoded anyway may as well be decoded to the sum's type.
    if ((instruction.widens || instruction.in_halves()) && b != *instruction.right) return std::nullopt;
    if (sum.is_float() && takes_floats(instruction, *instruction.left, a) &&
        takes_floats(instruction, *instruction.right, b))
        return selection;
    return std::nullopt;
}

} // namespace nkjit::spec
