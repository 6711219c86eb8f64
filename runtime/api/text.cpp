// Names for statuses, dtypes and capabilities.
#include "ir/spec/capability.hpp"
#include "ir/spec/dtype.hpp"
#include "runtime/exports.hpp"

using namespace nkjit;

char const *nk_status_name(nk_status_t status) {
    switch (status) {
    case nk_success_k: return "success";
    case nk_bad_alloc_k: return "bad_alloc";
    case nk_unexpected_dimensions_k: return "unexpected_dimensions";
    case nk_missing_gpu_k: return "missing_gpu";
    case nk_device_code_mismatch_k: return "device_code_mismatch";
    case nk_device_memory_mismatch_k: return "device_memory_mismatch";
    case nk_missing_kernel_k: return "missing_kernel";
    case nk_misaligned_k: return "misaligned";
    case nk_pack_mismatch_k: return "pack_mismatch";
    case nk_missing_library_k: return "missing_library";
    }
    return "unknown";
}

char const *nk_dtype_name(nk_dtype_t dtype) {
    spec::Dtype const *const record = spec::dtype_with_code(static_cast<std::uint32_t>(dtype));
    return record ? record->name.data() : "unknown"; // The names are literals, so they end in a zero.
}

nk_dtype_t nk_dtype_named(char const *text, nk_size_t length) {
    spec::Dtype const *const record = text ? spec::dtype_named({text, length}) : nullptr;
    return record ? static_cast<nk_dtype_t>(record->code) : nk_dtype_unknown_k;
}

nk_size_t nk_capabilities_name(nk_capability_t capabilities, char *buffer, nk_size_t capacity) {
    if (!buffer || capacity == 0) return 0;
    nk_size_t length = 0;
    auto const append = [&](std::string_view text) { length += text.copy(buffer + length, capacity - 1 - length); };
    for (std::size_t bit = 0; bit != spec::capability_names.size(); ++bit) {
        if (!(capabilities >> bit & 1) || spec::capability_names[bit].empty()) continue;
        if (length != 0) append(",");
        append(spec::capability_names[bit]);
    }
    buffer[length] = '\0';
    return length;
}
