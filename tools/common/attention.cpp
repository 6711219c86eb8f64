#include "tools/common/attention.hpp"

#include <bit>

namespace nkjit::common {

Range Band::seen_by(std::uint64_t query, std::uint64_t queries, std::uint64_t keys) const {
    auto const reach = [&](std::uint64_t side) { return static_cast<std::int64_t>(std::min(side, queries + keys)); };
    auto const clip = [&](std::int64_t key) { return std::min<std::uint64_t>(std::max<std::int64_t>(key, 0), keys); };
    auto const position = static_cast<std::int64_t>(query + keys - queries); // The last query is at the last key.
    return {clip(position - reach(before)), clip(position + reach(after) + 1)};
}

double Band::visible_pairs(std::uint64_t queries, std::uint64_t keys) const {
    std::uint64_t pairs = 0;
    for (std::uint64_t query = 0; query != queries; ++query) pairs += seen_by(query, queries, keys).size();
    return static_cast<double>(pairs);
}

spec::Capability const &native_for_attention(spec::Verb verb, spec::Dtype const &dtype) {
    nk_kernel_kind_t const kind =
        verb == spec::Verb::attention_rope ? nk_kernel_attention_rope_k : nk_kernel_attention_packed_k;
    nk_capability_t enabled = 0, chosen = 0;
    nk_kernel_punned_t unused = nullptr;
    check(nk_cpu_capabilities_enabled(&enabled));
    check(nk_find_kernel_punned(kind, code_of(dtype), enabled, &unused, &chosen));
    return *spec::capability_with_bit(std::countr_zero(chosen));
}

AttentionKernels find_attention_kernels(spec::Dtype const &dtype, spec::Capability const &capability,
                                        FindKernel library) {
    Finder const find{dtype, capability, library};
    AttentionKernels kernels{};
    if (spec::serves(spec::Verb::attention_packed, dtype)) {
        find(nk_kernel_attention_pack_size_k, kernels.pack_size);
        find(nk_kernel_attention_pack_k, kernels.pack);
        find(nk_kernel_attention_packed_workspace_size_k, kernels.forward_workspace_size);
        find(nk_kernel_attention_packed_k, kernels.forward);
    }
    if (spec::serves(spec::Verb::attention_packed_gradients, dtype)) {
        find(nk_kernel_attention_packed_gradients_workspace_size_k, kernels.gradients_workspace_size);
        find(nk_kernel_attention_packed_gradients_k, kernels.gradients);
    }
    if (spec::serves(spec::Verb::attention_rope, dtype)) find(nk_kernel_attention_rope_k, kernels.rope);
    return kernels;
}

} // namespace nkjit::common
