// Which capability serves each dtype of attention, worked out while the library is built.
#pragma once

#include "ir/spec/attention.hpp"
#include "runtime/plan.hpp"

namespace nkjit::attention {

/// Fastest first, and among equals the more common. Products rank differently, since they can sum whole numbers where
/// attention has weights: those are bf16, unless the values need more.
constexpr spec::Ranking rank_capabilities(spec::Dtype const &dtype) {
    spec::Dtype const &mixed = !dtype.is_float() || spec::bf16.holds(dtype) ? spec::bf16 : spec::f32;
    spec::Dtype const &scored = dtype.is_float() ? mixed : dtype;
    auto const cost_and_age = [&](spec::Capability const *capability) {
        double const cost = 1.0 / spec::best_instruction(*capability, scored).products_per_issue() +
                            1.0 / spec::best_instruction(*capability, mixed).products_per_issue();
        return std::pair{cost, capability};
    };
    spec::Ranking ranking = spec::rank_capabilities(mixed);
    std::ranges::sort(ranking, {}, cost_and_age);
    return ranking;
}

/// In the order of spec::attention_dtypes, and of spec::rope_dtypes.
extern std::array<Plan, spec::attention_dtypes.size()> const plans;
extern std::array<Plan, spec::rope_dtypes.size()> const rope_plans;

/// The plan of a dtype that a caller chose, if `verb` serves it.
nk_status_t find_plan(spec::Verb verb, nk_dtype_t dtype, Plan const *&plan) noexcept;

} // namespace nkjit::attention
