#include "runtime/plan.hpp"

#include "runtime/devices/gpu.hpp"

namespace nkjit {
namespace {

constexpr Choice make_choice(spec::Capability const &capability, spec::Dtype const &dtype) {
    Choice choice{capability.mask(), &capability, spec::default_layout(capability, dtype), 0};
    std::uint64_t tried = choice.readable_groups = std::uint64_t{1} << choice.layout.group;
    for (spec::Instruction const &instruction : spec::instructions) {
        auto const group = static_cast<std::uint16_t>(instruction.shape.depth);
        std::uint64_t const bit = std::uint64_t{1} << group;
        if (!(tried & bit) && spec::reads_layout(capability, dtype, {choice.layout.panel_columns, group}))
            choice.readable_groups |= bit;
        tried |= bit;
    }
    return choice;
}

constexpr Plan make_plan(spec::Dtype const &dtype) {
    Plan plan{&dtype, {}};
    Choice *next = plan.choices.data();
    for (spec::Capability const *capability : spec::rank_capabilities(dtype)) *next++ = make_choice(*capability, dtype);
    for (spec::Capability const &capability : spec::gpu_capabilities) *next++ = make_choice(capability, dtype);
    return plan;
}

/// A constant for each, because compilers bound the work of evaluating one.
template <spec::Dtype const &dtype>
constexpr Plan plan_of = make_plan(dtype);

} // namespace

#define NKJIT_PLAN(operand, result) plan_of<spec::operand>,
constinit std::array<Plan, spec::operand_dtypes.size()> const plans{NKJIT_OPERAND_DTYPES(NKJIT_PLAN)};
#undef NKJIT_PLAN

nk_status_t Plan::choose_gpu(nk_capability_t capabilities, Choice const *&choice) const noexcept {
    choice = selects_cpu(capabilities) ? nullptr : first_in(gpu_capabilities_in(capabilities));
    if (!choice) return refuse_mask(capabilities);
    return gpu::with_driver(capabilities, [](gpu::Driver &) {}); // Refuses if the group has no device.
}

nk_status_t find_plan(nk_dtype_t dtype, std::size_t &index) noexcept {
    auto const code = static_cast<std::uint32_t>(dtype);
    index = plan_index(code);
    if (index != plans.size()) return nk_success_k;
#define NKJIT_NAME(operand, result) " " #operand
    return fail(nk_missing_kernel_k, "dtype is ", in_hex(code), " (", nk_dtype_name(dtype),
                "), but must be one that has kernels:" NKJIT_OPERAND_DTYPES(NKJIT_NAME));
#undef NKJIT_NAME
}

} // namespace nkjit
