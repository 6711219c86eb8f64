// Which instruction a capability uses for a dtype, how it lays out packs, and which capability is fastest.
#pragma once

#include "ir/spec/cpu_instructions.hpp"
#include "ir/spec/family.hpp"
#include "ir/spec/pack.hpp"

namespace nkjit::spec {

/// The fastest instruction that fits. A non-zero `group` admits only those that read a pack of that group.
constexpr std::optional<Selection> select(Capability const &capability, Dtype const &a, Dtype const &b,
                                          Dtype const &sum, unsigned group = 0) {
    std::optional<Selection> best;
    for (Instruction const &instruction : instructions) {
        if (!capability.has(instruction.needs)) continue;
        if (best && best->instruction->products_per_issue() >= instruction.products_per_issue()) continue;
        auto const selection = fit(instruction, a, b, sum, group);
        if (selection && (group == 0 || selection->group() == group)) best = selection;
    }
    return best;
}

/// What new packs of `dtype` are laid out for. Every capability has an instruction for every dtype that has kernels.
constexpr Selection best_selection(Capability const &capability, Dtype const &dtype) {
    return select(capability, dtype, dtype, *dtype.sum).value_or(Selection{});
}

constexpr Instruction const &best_instruction(Capability const &capability, Dtype const &dtype) {
    return *best_selection(capability, dtype).instruction;
}

constexpr PackLayout default_layout(Capability const &capability, Dtype const &dtype) {
    if (capability.is_gpu()) return gpu_layout(dtype);
    return {default_panel_columns, static_cast<std::uint16_t>(best_selection(capability, dtype).group())};
}

/// Whether `capability` can multiply by a pack in `layout`, be it today's default or an earlier one.
constexpr bool reads_layout(Capability const &capability, Dtype const &dtype, PackLayout layout) {
    if (capability.is_gpu()) return layout == default_layout(capability, dtype);
    return layout.panel_columns == default_panel_columns && layout.group != 0 &&
           select(capability, dtype, dtype, *dtype.sum, layout.group).has_value();
}

using Ranking = std::array<Capability const *, capabilities.size()>;

/// The cheapest first. Among equals the more common capability leads, so that its packs open on more machines. Other
/// architectures' come last, where a call's scan need not pass them.
constexpr Ranking rank_by(auto const &cost_of) {
    Ranking ranking{};
    std::array<decltype(cost_of(capabilities.front())), capabilities.size()> costs{};
    for (std::size_t index = 0; index != ranking.size(); ++index) {
        ranking[index] = &capabilities[index];
        costs[index] = cost_of(capabilities[index]);
    }
    std::sort(ranking.begin(), ranking.end(), [&](Capability const *first, Capability const *second) {
        bool const is_first_own = first->architecture == host_architecture;
        if (is_first_own != (second->architecture == host_architecture)) return is_first_own;
        auto const first_cost = costs[first - capabilities.data()], second_cost = costs[second - capabilities.data()];
        return first_cost != second_cost ? first_cost < second_cost : first < second;
    });
    return ranking;
}

/// Here and below, the machine's scalable vectors are `stretch` times the shortest.
constexpr double issues_per_product(Instruction const &instruction, Dtype const &dtype, unsigned stretch) {
    double const issues = 1.0 / instruction.products_per_issue() / (instruction.is_scalable() ? stretch : 1);
    // One that widens is no faster than an FMA, but spares a conversion.
    constexpr double converting = 1.0625;
    return issues * (instruction.right->bits > dtype.bits ? converting : 1);
}

/// A pack's capability also multiplies it by wider rows. So of those with one instruction for `dtype`, any that is
/// slower than another with bf16 rows comes after its equals.
constexpr Ranking rank_capabilities(Dtype const &dtype, unsigned stretch = 1) {
    struct Means {
        Instruction const *own;
        double bf16_products; // For each issue.
    };
    std::array<Means, capabilities.size()> all{};
    std::ranges::transform(capabilities, all.begin(), [&](Capability const &capability) {
        Selection const own = best_selection(capability, dtype);
        auto const mixed = is_mixed(bf16, dtype) ? select(capability, bf16, dtype, f32, own.group()) : std::nullopt;
        return Means{own.instruction, static_cast<double>(mixed.value_or(own).instruction->products_per_issue())};
    });
    return rank_by([&](Capability const &capability) {
        Means const means = all[&capability - capabilities.data()];
        auto const outdoes = [&](Means other) {
            return other.own == means.own && other.bf16_products > means.bf16_products;
        };
        return std::pair(issues_per_product(*means.own, dtype, stretch), std::ranges::any_of(all, outdoes));
    });
}

/// Products rank differently, since they can sum whole numbers where attention has weights: those are bf16, unless the
/// values need more digits, and then of the values' own type.
constexpr Ranking rank_for_attention(Dtype const &dtype, unsigned stretch = 1) {
    Dtype const &mixed = !dtype.is_float() || bf16.holds(dtype) ? bf16 : dtype;
    Dtype const &scored = dtype.is_float() && dtype != f16 ? mixed : dtype;
    return rank_by([&](Capability const &capability) {
        return issues_per_product(best_instruction(capability, scored), scored, stretch) +
               issues_per_product(best_instruction(capability, mixed), mixed, stretch);
    });
}

/// Casts, rotations and tensors go by their lanes of f32, whatever their dtypes, and never stretch.
constexpr Ranking rank_capabilities(Family family, Dtype const &dtype, unsigned stretch = 1) {
    if (family == Family::attention) return rank_for_attention(dtype, stretch);
    return family == Family::products ? rank_capabilities(dtype, stretch) : rank_capabilities(f32);
}

} // namespace nkjit::spec
