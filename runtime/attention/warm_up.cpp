// The kernels that the verbs of attention would need.
#include "runtime/attention/checks.hpp"
#include "runtime/attention/verbs.hpp"

namespace nkjit::attention {

nk_status_t warm_up(Plan const &plan, spec::Dtype const &query_dtype, spec::Verb verb, WarmShape shape,
                    nk_stream_t stream, nk_capability_t capabilities) noexcept {
    Choice const *choice = nullptr;
    NKJIT_TRY(plan.choose(capabilities, choice));
    if (!shape.is_every()) {
        bool const rotates = verb == spec::Verb::attention_rope;
        NKJIT_TRY(rotates ? check_rope_depth(shape.depth) : check_head_depth(*plan.dtype, shape.depth));
        if (shape.depth == 0 || (verb == spec::Verb::attention_packed && shape.rows == 0)) return nk_success_k;
    }
    auto const warm = [&](spec::Verb needed) {
        spec::Key const key = spec::attention_key(needed, *plan.dtype, *choice->capability, shape.depth, shape.rows);
        return nkjit::warm_up(spec::with_queries(key, query_dtype), shape, stream);
    };
    NKJIT_TRY(warm(verb));
    return verb == spec::Verb::attention_pack ? warm(spec::Verb::attention_append) : nk_success_k;
}

} // namespace nkjit::attention
