#include "runtime/devices/groups.hpp"

namespace nkjit {
namespace {

struct GpuGroup {
    char const *name;
    nk_capability_t lowest_bit;
};

#define NKJIT_RECORD(group) GpuGroup{#group, nk_cap_##group##_k},
constexpr std::array gpu_groups{NKJIT_GPU_GROUPS(NKJIT_RECORD)};
#undef NKJIT_RECORD

char const *gpu_group_name(nk_capability_t mask) {
    char const *name = gpu_groups.front().name;
    for (GpuGroup const &group : gpu_groups)
        if (mask >= group.lowest_bit) name = group.name;
    return name;
}

} // namespace

nk_status_t refuse_mask(nk_capability_t mask) noexcept {
    if (selects_cpu(mask))
        return fail(nk_missing_kernel_k, "capabilities is ", describe_mask(mask),
                    ", but must hold one that this machine has: ", describe_mask(cpu::enabled_capabilities()));
    return fail(nk_missing_kernel_k, "capabilities is ", describe_mask(mask), ", whose highest bit selects ",
                gpu_group_name(mask), ", but this build has kernels only for the CPU");
}

nk_status_t refuse_gpu(nk_capability_t mask) noexcept {
    return fail(nk_missing_gpu_k, "there is no ", gpu_group_name(mask),
                " device, since this build has no driver for it");
}

} // namespace nkjit
