// For the entry points that are told their verb by an nk_kernel_kind_t.
#pragma once

#include "runtime/plan.hpp"

namespace nkjit {

/// Empty for a kind that runs no kernel, and for a value that is no kind.
inline std::optional<spec::Verb> verb_of(nk_kernel_kind_t kind) {
#define NKJIT_CASE(verb)                                                                                               \
    case nk_kernel_##verb##_k: return spec::Verb::verb;
#define NKJIT_CASES(METRIC, family) NKJIT_CASE(METRIC##_packed) NKJIT_CASE(METRIC##_symmetric)
    switch (kind) {
        NKJIT_CASE(dots_pack)
        NKJIT_METRICS(NKJIT_CASES)
        NKJIT_CASE(attention_pack)
        NKJIT_CASE(attention_packed)
        NKJIT_CASE(attention_packed_gradients)
        NKJIT_CASE(attention_rope)
    default: return std::nullopt;
    }
#undef NKJIT_CASES
#undef NKJIT_CASE
}

/// Refuses a `kind` that is no product of `form`, which is packed or symmetric.
inline nk_status_t find_metric(nk_kernel_kind_t kind, spec::Form form, spec::Metric &metric) {
    std::optional<spec::Verb> const verb = verb_of(kind);
    if (!verb || spec::record_of(*verb).form != form) {
        char const *const name = form == spec::Form::packed ? "packed" : "symmetric";
        return fail(nk_missing_kernel_k, "kind is ", in_hex(static_cast<unsigned>(kind)), ", but must be a ", name,
                    " product's, such as nk_kernel_dots_", name, "_k");
    }
    metric = spec::record_of(*verb).metric;
    return nk_success_k;
}

inline nk_status_t find_product(nk_kernel_kind_t kind, spec::Form form, nk_dtype_t dtype, Product const *&product) {
    spec::Metric metric{};
    NKJIT_TRY(find_metric(kind, form, metric));
    std::size_t index = 0;
    NKJIT_TRY(find_product(metric, dtype, index));
    product = &all_products[index];
    return nk_success_k;
}

} // namespace nkjit
