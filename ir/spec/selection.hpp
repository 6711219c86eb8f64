// Joins the dtype and instruction records: which instruction multiplies two dtypes exactly, and which capability is
// fastest at it.
#pragma once

#include "ir/spec/capability.hpp"
#include "ir/spec/instruction.hpp"

#include <algorithm>
#include <optional>

namespace nkjit::spec {

/// An instruction, with the way that the operands of A x B^T reach it.
struct Selection {
    Instruction const *instruction;
    bool swapped; // A is the instruction's right operand.
    int a_bias;   // Added to each element of A to change its signedness. B's column sums take it out again.

    constexpr Dtype const &a_operand() const { return swapped ? *instruction->right : *instruction->left; }
    constexpr Dtype const &b_operand() const { return swapped ? *instruction->left : *instruction->right; }
};

/// How `instruction` can multiply `a` by `b` with no operand rounded, if it can.
constexpr std::optional<Selection> fit(Instruction const &instruction, Dtype const &a, Dtype const &b,
                                       Dtype const &sum) {
    // Integer sums wrap, so their signedness does not matter.
    if (instruction.sum->bits != sum.bits || instruction.sum->is_float() != sum.is_float()) return std::nullopt;
    for (bool const swapped : {false, true}) {
        Selection selection{&instruction, swapped, 0};
        Dtype const &a_operand = selection.a_operand();
        if (!selection.b_operand().holds(b)) continue;
        if (a_operand.holds(a)) return selection;
        if (a.is_float() || a_operand.is_float() || a_operand.bits != a.bits) continue;
        selection.a_bias = (a.is_signed_integer() ? 1 : -1) * (1 << (a.bits - 1));
        return selection;
    }
    return std::nullopt;
}

/// The fastest instruction that fits. A non-zero `group` admits only those that read a pack of that group.
constexpr std::optional<Selection> select(Capability const &capability, Dtype const &a, Dtype const &b,
                                          Dtype const &sum, unsigned group = 0) {
    std::optional<Selection> best;
    for (Instruction const &instruction : instructions) {
        if (!capability.has(instruction.needs) || (group && instruction.shape.depth != group)) continue;
        if (best && best->instruction->products_per_issue() >= instruction.products_per_issue()) continue;
        if (auto const selection = fit(instruction, a, b, sum)) best = selection;
    }
    return best;
}

/// The instruction that new packs of `dtype` are laid out for. Every capability has one for every operand dtype.
constexpr Instruction const &best_instruction(Capability const &capability, Dtype const &dtype) {
    auto const selection = select(capability, dtype, dtype, *dtype.sum);
    return selection ? *selection->instruction : instructions.back();
}

using Ranking = std::array<Capability const *, capabilities.size()>;

/// Fastest first. Among equals the more common capability leads, so that its packs open on more machines.
constexpr Ranking rank_capabilities(Dtype const &dtype) {
    Ranking ranking{};
    for (std::size_t index = 0; index != ranking.size(); ++index) ranking[index] = &capabilities[index];
    std::ranges::sort(ranking, [&](Capability const *first, Capability const *second) {
        unsigned const first_rate = best_instruction(*first, dtype).products_per_issue();
        unsigned const second_rate = best_instruction(*second, dtype).products_per_issue();
        return first_rate != second_rate ? first_rate > second_rate : first < second;
    });
    return ranking;
}

} // namespace nkjit::spec
