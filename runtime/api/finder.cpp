// The finders. A found function takes no dtype and no mask, so each pairing of the two gets a small function of its
// own.
#include "runtime/dots.hpp"

#include <utility>

using namespace nkjit;

namespace {

constexpr std::size_t capability_count = Plan::choice_count;

/// The functions of one verb, at plan index x `capability_count` + rank.
template <typename Punned, auto verb>
struct BoundVerb;

template <typename... Parameters, auto verb>
struct BoundVerb<nk_status_t (*)(Parameters...), verb> {
    template <std::size_t slot>
    static nk_status_t call(Parameters... arguments) {
        Plan const &plan = plans[slot / capability_count];
        return verb(plan, arguments..., plan.choices[slot % capability_count].mask);
    }

    template <std::size_t... slots>
    static constexpr auto make_table(std::index_sequence<slots...>) {
        return std::array{&call<slots>...};
    }

    static nk_kernel_punned_t at(std::size_t slot) {
        static constexpr auto table = make_table(std::make_index_sequence<plans.size() * capability_count>());
        return reinterpret_cast<nk_kernel_punned_t>(table[slot]);
    }
};

struct FindableVerb {
    nk_kernel_kind_t kind;
    nk_kernel_punned_t (*function_at)(std::size_t slot);
};

#define NKJIT_VERB(verb)                                                                                               \
    FindableVerb { nk_kernel_dots_##verb##_k, BoundVerb<nk_dots_##verb##_punned_t, dots::verb>::at }
constexpr std::array dots_verbs{
    NKJIT_VERB(pack_size),    NKJIT_VERB(pack),
    NKJIT_VERB(packed_shape), NKJIT_VERB(packed_workspace_size),
    NKJIT_VERB(packed),       NKJIT_VERB(symmetric_workspace_size),
    NKJIT_VERB(symmetric),
};
#undef NKJIT_VERB

} // namespace

nk_status_t nk_dots_find_kernel(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_capability_t capabilities,
                                nk_kernel_punned_t *kernel, nk_capability_t *capability) {
    if (kernel) *kernel = nullptr;
    if (capability) *capability = 0;
    NKJIT_TRY(check_not_null("kernel", static_cast<void const *>(kernel)));
    NKJIT_TRY(check_not_null("capability", capability));

    auto const *const verb = std::ranges::find(dots_verbs, kind, &FindableVerb::kind);
    if (verb == dots_verbs.end())
        return fail(nk_missing_kernel_k, "kind is ", in_hex(static_cast<unsigned>(kind)),
                    ", but must be one of the nk_kernel_dots_*_k");
    std::size_t index = 0;
    NKJIT_TRY(find_plan(dtype, index));
    Choice const *choice = nullptr;
    NKJIT_TRY(plans[index].choose(capabilities, choice));

    *kernel = verb->function_at(index * capability_count + (choice - plans[index].choices.data()));
    *capability = choice->mask;
    return nk_success_k;
}

nk_status_t nk_find_kernel_punned(nk_kernel_kind_t kind, nk_dtype_t dtype, nk_capability_t capabilities,
                                  nk_kernel_punned_t *kernel, nk_capability_t *capability) {
    return nk_dots_find_kernel(kind, dtype, capabilities, kernel, capability);
}
