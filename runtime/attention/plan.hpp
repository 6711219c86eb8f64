// Which capability serves each dtype of attention, worked out while the library is built.
#pragma once

#include "ir/spec/attention.hpp"
#include "runtime/plan.hpp"

namespace nkjit::attention {

/// In the order of spec::attention_dtypes, and of spec::rope_dtypes.
extern std::array<Plan, spec::attention_dtypes.size()> const plans;
extern std::array<Plan, spec::rope_dtypes.size()> const rope_plans;

/// The plan of a dtype that a caller chose, if `verb` serves it.
nk_status_t find_plan(spec::Verb verb, nk_dtype_t dtype, Plan const *&plan) noexcept;

} // namespace nkjit::attention
