#include "tools/common/kernels.hpp"

namespace nkjit::common {

KernelKinds kinds_of(spec::Metric metric) {
#define NKJIT_KINDS(name)                                                                                              \
    KernelKinds {                                                                                                      \
        nk_kernel_##name##_packed_k, nk_kernel_##name##_packed_workspace_size_k, nk_kernel_##name##_symmetric_k,       \
            nk_kernel_##name##_symmetric_workspace_size_k                                                              \
    }
    static constexpr std::array<KernelKinds, spec::metric_names.size()> kinds{
        NKJIT_KINDS(dots), NKJIT_KINDS(angulars), NKJIT_KINDS(euclideans), NKJIT_KINDS(hammings),
        NKJIT_KINDS(jaccards)};
#undef NKJIT_KINDS
    return kinds[static_cast<std::size_t>(metric)];
}

nk_jit_formula_t c_formula(spec::Formula const &formula) {
    return {kinds_of(spec::record_of(formula.verb).metric).packed,
            code_of(*formula.b),
            code_of(*formula.a),
            code_of(*formula.sum),
            code_of(*formula.result),
            nullptr,
            nullptr};
}

Kernels find_kernels(spec::Metric metric, spec::Dtype const &dtype, spec::Capability const &capability,
                     FindKernel library) {
    Finder const find{dtype, capability, library};
    KernelKinds const kinds = kinds_of(metric);
    Kernels kernels{};
    find(nk_kernel_dots_pack_size_k, kernels.pack_size);
    find(nk_kernel_dots_pack_k, kernels.pack);
    find(kinds.packed, kernels.packed);
    find(kinds.packed_workspace_size, kernels.packed_workspace_size);
    find(kinds.symmetric, kernels.symmetric);
    find(kinds.symmetric_workspace_size, kernels.symmetric_workspace_size);
    return kernels;
}

} // namespace nkjit::common
