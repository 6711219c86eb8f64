// nk_jit_warm_up. Those of casts, formulas and mixed attention are with their verbs.
#include "runtime/attention/verbs.hpp"
#include "runtime/kinds.hpp"
#include "runtime/products.hpp"

using namespace nkjit;

nk_status_t nk_jit_warm_up(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_size_t rows, nk_size_t columns, nk_size_t depth,
                           nk_capability_t capabilities, nk_stream_t stream) {
    std::optional<spec::Verb> const verb = verb_of(kind);
    if (!verb) { // There is nothing to compile, but the finder knows whether there is such a call at all.
        nk_kernel_punned_t function = nullptr;
        return nk_find_kernel_punned(kind, dtype, capabilities, &function, &capabilities);
    }

    WarmShape const shape{rows, columns, depth};
    if (spec::is_attention(*verb)) {
        Plan const *plan = nullptr;
        NKJIT_TRY(attention::find_plan(*verb, dtype, plan));
        return attention::warm_up(*plan, *plan->dtype, *verb, shape, stream, capabilities);
    }
    std::size_t index = 0;
    NKJIT_TRY(find_product(spec::record_of(*verb).metric, dtype, index));
    return products::warm_up(all_products[index], *verb, shape, stream, capabilities);
}
