// The capability queries, under both of their spellings.
#include "runtime/devices/groups.hpp"

using namespace nkjit;

namespace {

nk_status_t answer(nk_capability_t *capabilities, nk_capability_t mask) {
    NKJIT_TRY(check_not_null("capabilities", capabilities));
    *capabilities = mask;
    return nk_success_k;
}

template <typename Output>
nk_status_t answer_no_gpu(Output *output, nk_capability_t group) {
    if (output) *output = Output{};
    return refuse_gpu(group);
}

} // namespace

/// Defines nk_<group>_<query> and nk_<query>_<group>.
#define NKJIT_QUERY(GROUP, QUERY, PARAMETERS, RESULT)                                                                  \
    nk_status_t nk_##GROUP##_##QUERY PARAMETERS { return RESULT; }                                                     \
    nk_status_t nk_##QUERY##_##GROUP PARAMETERS { return RESULT; }

// Detection knows only the capabilities that have kernels, so what is detected is enabled.
NKJIT_QUERY(cpu, capabilities_detected, (nk_capability_t * capabilities),
            answer(capabilities, cpu::enabled_capabilities()))
NKJIT_QUERY(cpu, capabilities_compiled, (nk_capability_t * capabilities),
            answer(capabilities, cpu::compiled_capabilities))
NKJIT_QUERY(cpu, capabilities_enabled, (nk_capability_t * capabilities),
            answer(capabilities, cpu::enabled_capabilities()))
NKJIT_QUERY(cpu, configure_thread, (nk_capability_t), nk_success_k)

#define NKJIT_GPU_QUERIES(GROUP)                                                                                       \
    NKJIT_QUERY(GROUP, count_devices, (nk_size_t * count), answer_no_gpu(count, nk_cap_##GROUP##_k))                   \
    NKJIT_QUERY(GROUP, capabilities_detected, (nk_size_t, nk_capability_t * capabilities),                             \
                answer_no_gpu(capabilities, nk_cap_##GROUP##_k))                                                       \
    NKJIT_QUERY(GROUP, capabilities_compiled, (nk_capability_t * capabilities),                                        \
                answer_no_gpu(capabilities, nk_cap_##GROUP##_k))                                                       \
    NKJIT_QUERY(GROUP, capabilities_enabled, (nk_size_t, nk_capability_t * capabilities),                              \
                answer_no_gpu(capabilities, nk_cap_##GROUP##_k))                                                       \
    NKJIT_QUERY(GROUP, stream_init, (nk_size_t, nk_stream_t * stream), answer_no_gpu(stream, nk_cap_##GROUP##_k))      \
    NKJIT_QUERY(GROUP, stream_free, (nk_stream_t), refuse_gpu(nk_cap_##GROUP##_k))

NKJIT_GPU_GROUPS(NKJIT_GPU_QUERIES)
