// The selection rules of ir/spec, worked out while the library is built, so that a call only scans a short list.
#pragma once

#include "runtime/devices/groups.hpp"

namespace nkjit {

/// One capability, as it serves one dtype.
struct Choice {
    nk_capability_t mask;
    spec::Capability const *capability;
    spec::PackLayout layout;       // Of new packs.
    std::uint64_t readable_groups; // Bit g is set if it multiplies by packs of group g.

    constexpr bool reads(spec::PackLayout stored) const {
        return stored.panel_columns == layout.panel_columns && stored.group < 64 &&
               (readable_groups >> stored.group & 1);
    }
};

/// Everything that a call needs to know about its dtype.
struct Plan {
    static constexpr std::size_t choice_count = spec::capabilities.size() + spec::gpu_capabilities.size();

    spec::Dtype const *dtype;
    std::array<Choice, choice_count> choices; // The CPU's, fastest first, and then those of GPUs.

    /// Null if `mask` has none of them.
    constexpr Choice const *first_in(nk_capability_t mask) const {
        for (Choice const &choice : choices)
            if (choice.mask & mask) return &choice;
        return nullptr;
    }

    /// The fastest capability of a caller's mask that this machine can run.
    nk_status_t choose(nk_capability_t capabilities, Choice const *&choice) const {
        choice = first_in(usable_capabilities(capabilities));
        return choice ? nk_success_k : choose_gpu(capabilities, choice);
    }

    /// The same, for a mask with nothing usable on the CPU.
    [[gnu::cold]] nk_status_t choose_gpu(nk_capability_t capabilities, Choice const *&choice) const noexcept;
};

/// In the order of spec::operand_dtypes.
extern std::array<Plan, spec::operand_dtypes.size()> const plans;

/// Where a dtype is in `plans`, or their number if it has no kernels.
constexpr std::size_t plan_index(std::uint32_t code) {
    std::size_t index = 0;
    while (index != spec::operand_dtypes.size() && spec::operand_dtypes[index]->code != code) ++index;
    return index;
}

/// plan_index() for a dtype that a caller chose.
nk_status_t find_plan(nk_dtype_t dtype, std::size_t &index) noexcept;

} // namespace nkjit
