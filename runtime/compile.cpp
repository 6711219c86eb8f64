#include "runtime/compile.hpp"

#include "runtime/compiler_link.hpp"
#include "runtime/settings.hpp"

#include <chrono>

namespace nkjit {

nk_status_t compile(spec::Key const &key, std::unique_ptr<Image> &kernel) {
    std::string const description = spec::describe(key);
    std::string_view const name = description;
    if (!settings::may_compile())
        return fail(nk_missing_kernel_k, "NUMKONG_JIT_COMPILE is never, but the call needs a new kernel: ", name);

    auto const start = std::chrono::steady_clock::now();
    CompilerResult const result = ask_compiler({.key = key});
    std::string_view const bytes = result.bytes;
    if (result.status == CompilerResult::Status::missing) return fail(nk_missing_library_k, bytes);
    if (result.status == CompilerResult::Status::failed)
        return fail(nk_missing_kernel_k, "the compiler failed on ", name, ", which is a bug: ", bytes);
    kernel = std::make_unique<Image>(bytes, result.launches);

    // In integers, since the caller may have asked for a trap on inexact arithmetic.
    std::uint64_t const tenths = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(100);
    log_line({"compiled ", name, " in ", tenths / 10, ".", tenths % 10, " ms, ", bytes.size(), " bytes"});
    return nk_success_k;
}

} // namespace nkjit
