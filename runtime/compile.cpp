#include "runtime/compile.hpp"

#include "runtime/settings.hpp"

#include <chrono>

namespace nkjit {

nk_status_t compile(spec::CompilerRequest const &request, std::function<void(CompilerResult const &)> const &load) {
    std::string const description = spec::describe(request.key);
    std::string_view const name = description;
    if (!settings::may_compile())
        return fail(nk_missing_kernel_k, "NUMKONG_JIT_COMPILE is never, but the call needs a new kernel: ", name);

    auto const start = std::chrono::steady_clock::now();
    CompilerResult const result = ask_compiler(request);
    std::string_view const bytes = result.bytes;
    if (result.status == CompilerResult::Status::missing) return fail(nk_missing_library_k, bytes);
    if (result.status == CompilerResult::Status::failed)
        return fail(nk_missing_kernel_k, "the compiler failed on ", name, ", which is a bug: ", bytes);
    load(result);

    // In integers, since the caller may have asked for a trap on inexact arithmetic.
    std::uint64_t const tenths = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(100);
    log_line({"compiled ", name, " in ", tenths / 10, ".", tenths % 10, " ms, ", bytes.size(), " bytes"});
    return nk_success_k;
}

} // namespace nkjit
