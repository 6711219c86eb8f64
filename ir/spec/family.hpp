// Families: the verbs that share a choice of capability for a dtype, and how each ranks them.
#pragma once

#include "ir/spec/selection.hpp"
#include "ir/spec/verb.hpp"

namespace nkjit::spec {

enum class Family : std::uint8_t { products, attention, rope, casts };
inline constexpr std::size_t family_count = 4;

constexpr Family family_of(Verb verb) {
    Form const form = record_of(verb).form;
    if (form == Form::cast) return Family::casts;
    if (form == Form::rope) return Family::rope;
    return form == Form::fill || form == Form::attention ? Family::attention : Family::products;
}

/// Fastest first, and among equals the more common. Products rank differently, since they can sum whole numbers where
/// attention has weights: those are bf16, unless the values need more.
constexpr Ranking rank_for_attention(Dtype const &dtype) {
    Dtype const &mixed = !dtype.is_float() || bf16.holds(dtype) ? bf16 : f32;
    Dtype const &scored = dtype.is_float() ? mixed : dtype;
    auto const cost_and_age = [&](Capability const *capability) {
        double const cost = 1.0 / best_instruction(*capability, scored).products_per_issue() +
                            1.0 / best_instruction(*capability, mixed).products_per_issue();
        return std::pair{cost, capability};
    };
    Ranking ranking = rank_capabilities(mixed);
    std::ranges::sort(ranking, {}, cost_and_age);
    return ranking;
}

/// Casts and rotations compute in lanes of f32, whatever their dtypes.
constexpr Ranking rank_capabilities(Family family, Dtype const &dtype) {
    if (family == Family::attention) return rank_for_attention(dtype);
    return rank_capabilities(family == Family::products ? dtype : f32);
}

} // namespace nkjit::spec
