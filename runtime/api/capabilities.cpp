// The capability queries, under both of their spellings.
#include "runtime/devices/gpu.hpp"
#include "runtime/devices/groups.hpp"

using namespace nkjit;

namespace {

nk_status_t answer(nk_capability_t *capabilities, nk_capability_t mask) {
    NKJIT_TRY(check_not_null("capabilities", capabilities));
    *capabilities = mask;
    return nk_success_k;
}

/// Sets `output` to what `ask` gets from the group's driver, or to 0 on failure.
template <typename Output, typename Ask>
nk_status_t answer_for_gpu(nk_capability_t group, char const *name, Output *output, Ask const &ask) {
    if (output) *output = Output{};
    return gpu::with_driver(group, [&](gpu::Driver &driver) {
        gpu::require(check_not_null(name, static_cast<void const *>(output)));
        *output = ask(driver);
    });
}

nk_status_t count_devices(nk_capability_t group, nk_size_t *count) {
    return answer_for_gpu(group, "count", count, [](gpu::Driver &driver) { return driver.devices().size(); });
}

nk_status_t detected(nk_capability_t group, nk_size_t ordinal, nk_capability_t *capabilities) {
    return answer_for_gpu(group, "capabilities", capabilities,
                          [&](gpu::Driver &driver) { return driver.device(ordinal).capabilities; });
}

nk_status_t enabled(nk_capability_t group, nk_size_t ordinal, nk_capability_t *capabilities) {
    return answer_for_gpu(group, "capabilities", capabilities, [&](gpu::Driver &driver) {
        driver.device(ordinal);
        return driver.enabled(ordinal);
    });
}

nk_status_t compiled(nk_capability_t group, nk_capability_t *capabilities) {
    return answer_for_gpu(group, "capabilities", capabilities, [&](gpu::Driver &) {
        nk_capability_t mask = 0;
        for (spec::Capability const &capability : spec::gpu_capabilities)
            if (gpu_group_of(capability.mask()).lowest_bit == group) mask |= capability.mask();
        return mask;
    });
}

nk_status_t stream_init(nk_capability_t group, nk_size_t ordinal, nk_stream_t *stream) {
    return answer_for_gpu(group, "stream", stream, [&](gpu::Driver &driver) {
        driver.device(ordinal);
        return driver.create_stream(ordinal);
    });
}

nk_status_t stream_free(nk_capability_t group, nk_stream_t stream) {
    return gpu::with_driver(group, [&](gpu::Driver &driver) { driver.destroy_stream(stream); });
}

} // namespace

/// Defines nk_<group>_<query> and nk_<query>_<group>.
#define NKJIT_QUERY(GROUP, QUERY, PARAMETERS, RESULT)                                                                  \
    nk_status_t nk_##GROUP##_##QUERY PARAMETERS { return RESULT; }                                                     \
    nk_status_t nk_##QUERY##_##GROUP PARAMETERS { return RESULT; }

NKJIT_QUERY(cpu, capabilities_detected, (nk_capability_t * capabilities),
            answer(capabilities, cpu::detected_capabilities()))
NKJIT_QUERY(cpu, capabilities_compiled, (nk_capability_t * capabilities),
            answer(capabilities, cpu::compiled_capabilities))
NKJIT_QUERY(cpu, capabilities_enabled, (nk_capability_t * capabilities),
            answer(capabilities, cpu::enabled_capabilities()))
NKJIT_QUERY(cpu, configure_thread, (nk_capability_t), nk_success_k)

#define NKJIT_GPU_QUERIES(GROUP)                                                                                       \
    NKJIT_QUERY(GROUP, count_devices, (nk_size_t * count), count_devices(nk_cap_##GROUP##_k, count))                   \
    NKJIT_QUERY(GROUP, capabilities_detected, (nk_size_t ordinal, nk_capability_t * capabilities),                     \
                detected(nk_cap_##GROUP##_k, ordinal, capabilities))                                                   \
    NKJIT_QUERY(GROUP, capabilities_compiled, (nk_capability_t * capabilities),                                        \
                compiled(nk_cap_##GROUP##_k, capabilities))                                                            \
    NKJIT_QUERY(GROUP, capabilities_enabled, (nk_size_t ordinal, nk_capability_t * capabilities),                      \
                enabled(nk_cap_##GROUP##_k, ordinal, capabilities))                                                    \
    NKJIT_QUERY(GROUP, stream_init, (nk_size_t ordinal, nk_stream_t * stream),                                         \
                stream_init(nk_cap_##GROUP##_k, ordinal, stream))                                                      \
    NKJIT_QUERY(GROUP, stream_free, (nk_stream_t stream), stream_free(nk_cap_##GROUP##_k, stream))

NKJIT_GPU_QUERIES(cuda)
NKJIT_GPU_QUERIES(rocm)
NKJIT_GPU_QUERIES(metal)
NKJIT_GPU_QUERIES(vulkan)
