#include "runtime/cache.hpp"

#include "runtime/compile.hpp"
#include "runtime/os/thread.hpp"

namespace nkjit {

constinit std::mutex miss_mutex;

namespace {

constinit KernelCache<Image> images;

/// A child has only the thread that forked. Had another been compiling, the child would inherit our lock and LLVM's
/// with nobody to release them, so a fork waits for the compile to end.
[[gnu::constructor]] void hold_forks_during_misses() {
    os::around_fork([] { miss_mutex.lock(); }, [] { miss_mutex.unlock(); });
}

nk_status_t make_image(spec::Key const &key, std::unique_ptr<Image> &image) {
    return compile({.key = key}, [&](CompilerResult const &result) {
        image = std::make_unique<Image>(result.bytes, result.launches);
    });
}

/// Only a miss can throw, so this is where exceptions stop on their way to a C caller.
[[gnu::cold, gnu::noinline]] nk_status_t try_serve_miss(KeyWords const &key, Image const *&kernel) noexcept {
    try {
        return images.serve_miss(key, make_image, kernel);
    } catch (std::logic_error const &error) {
        return fail(nk_missing_kernel_k, "the compiler's output cannot be loaded, which is a bug: ", error.what());
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what a new kernel needs: ", error.what());
    }
}

} // namespace

nk_status_t find_or_compile(KeyWords const &key, Image const *&kernel) noexcept {
    kernel = images.look_up(key);
    return kernel ? nk_success_k : try_serve_miss(key, kernel);
}

} // namespace nkjit
