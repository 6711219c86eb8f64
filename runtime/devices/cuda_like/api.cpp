#include "runtime/devices/cuda_like/api.hpp"

namespace nkjit::cuda_like {
namespace {

/// Any other failure leaves the device unusable, as a kernel's fault does.
nk_status_t status_of(Result result) {
    switch (result) {
    case Result::out_of_memory: return nk_bad_alloc_k;
    case Result::jit_compiler_not_found: return nk_missing_library_k;
    case Result::invalid_image:
    case Result::no_binary_for_gpu:
    case Result::invalid_code:
    case Result::unsupported_ptx_version:
    case Result::jit_compilation_disabled:
    case Result::linking_failed:
    case Result::launch_out_of_resources:
    case Result::stream_capture_unsupported:
    case Result::stream_capture_invalidated:
    case Result::stream_capture_implicit: return nk_device_code_mismatch_k;
    default: return nk_missing_gpu_k;
    }
}

} // namespace

bool Api::start(std::string &error) const {
    Result const result = init(0);
    if (result != Result::success) error = explain(result, "start");
    return result == Result::success;
}

std::string Api::explain(Result result, char const *action) const {
    char const *const name = name_of(result);
    return std::string(product_) + " could not " + action + ": " +
           (name ? name : "its result was " + std::to_string(static_cast<int>(result)));
}

void Api::check(Result result, char const *action, char const *detail) const {
    if (result == Result::success) return;
    std::string const sentence = explain(result, action);
    gpu::refuse(status_of(result), sentence.c_str(), *detail ? ": " : "", detail);
}

} // namespace nkjit::cuda_like
