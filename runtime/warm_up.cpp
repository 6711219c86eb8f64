#include "runtime/warm_up.hpp"

#include "ir/spec/any_shape.hpp"
#include "runtime/cpu_kernels.hpp"
#include "runtime/gpu_operands.hpp"

namespace nkjit {
namespace {

nk_status_t prepare(spec::Key const &key, bool takes_over, nk_stream_t stream) {
    spec::Capability const &capability = *spec::capability_with_bit(key.capability);
    if (!capability.is_gpu()) return prepare_on_cpu(key, takes_over);
    return gpu::with_stream(capability.mask(), stream, [&](gpu::Stream &on) {
        gpu::require_dtypes(on, key);
        on.prepare(key, takes_over);
    });
}

} // namespace

nk_status_t warm_up(spec::Key const &key, nk_stream_t stream) noexcept { return prepare(key, false, stream); }

nk_status_t warm_up(spec::Key const &key, WarmShape shape, nk_stream_t stream) noexcept {
    if (!shape.is_every()) return warm_up(key, stream);
    try {
        for (spec::Key const &needed : spec::keys_for_any_shape(key.generic()))
            NKJIT_TRY(prepare(needed, true, stream));
        return nk_success_k;
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what warming up needs: ", error.what());
    }
}

} // namespace nkjit
