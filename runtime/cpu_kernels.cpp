#include "runtime/cpu_kernels.hpp"

#include "runtime/counters.hpp"
#include "runtime/misses.hpp"
#include "runtime/symbols.hpp"

namespace nkjit {
namespace {

constinit KernelTable images;

void const *load_image(spec::Key const &key, Code const &code) {
    auto const *const image = new Image(code);
    symbols::add(key, *image);
    return image;
}

/// Only a miss can throw, so this is where exceptions stop on their way to a C caller.
[[gnu::cold, gnu::noinline]] nk_status_t try_serve_miss(KeyWords const &key, Image const *&kernel) noexcept {
    try {
        void const *found = nullptr;
        NKJIT_TRY(serve_miss(images, {std::bit_cast<spec::Key>(key)}, load_image, found));
        kernel = static_cast<Image const *>(found);
        return nk_success_k;
    } catch (std::logic_error const &error) {
        return fail(nk_missing_kernel_k, "the compiler's output cannot be loaded, which is a bug: ", error.what());
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what a new kernel needs: ", error.what());
    }
}

} // namespace

nk_status_t find_or_compile(KeyWords const &key, Image const *&kernel) noexcept {
    kernel = static_cast<Image const *>(images.look_up(key));
    if (!kernel) return try_serve_miss(key, kernel);
    counters::count_hit();
    return nk_success_k;
}

nk_status_t prepare_on_cpu(spec::Key const &key, bool takes_over) noexcept {
    Image const *kernel = nullptr;
    NKJIT_TRY(find_or_compile(key, kernel));
    if (takes_over) let_take_over(images, key);
    return nk_success_k;
}

} // namespace nkjit
