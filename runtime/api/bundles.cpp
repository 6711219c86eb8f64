// Loading bundles.
#include "runtime/bundles.hpp"

#include "runtime/checks.hpp"
#include "runtime/os/library.hpp"
#include "runtime/store/bundle.hpp"

#include <system_error>

using namespace nkjit;

namespace {

nk_status_t try_to(std::function<void()> const &load, char const *name) noexcept {
    try {
        load();
        return nk_success_k;
    } catch (store::BadBundle const &error) {
        return fail(nk_device_code_mismatch_k, name, " ", error.what());
    } catch (std::system_error const &error) {
        return fail(nk_missing_library_k, error.what());
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what ", name, " needs: ", error.what());
    }
}

std::string_view view_of(void const *bundle, nk_size_t bytes) { return {static_cast<char const *>(bundle), bytes}; }

} // namespace

nk_status_t nk_jit_load_bundle(char const *path) {
    NKJIT_TRY(check_not_null("path", path));
    return try_to([&] { bundles::load_file(path); }, path);
}

nk_status_t nk_jit_load_bundle_from_memory(void const *bundle, nk_size_t bytes) {
    NKJIT_TRY(check_not_null("bundle", bundle));
    return try_to([&] { bundles::load_copy(view_of(bundle, bytes)); }, "bundle");
}

nk_status_t nk_jit_load_linked_bundle(void const *bundle, nk_size_t bytes) {
    NKJIT_TRY(check_not_null("bundle", bundle));
    if (address_of(bundle) % spec::image_alignment != 0)
        return fail(nk_misaligned_k, "bundle is ", in_hex(address_of(bundle)), ", but must be a multiple of ",
                    spec::image_alignment);
    if (!os::pin_code(bundle, bytes))
        return fail(nk_device_memory_mismatch_k, "bundle is ", in_hex(address_of(bundle)),
                    ", but must lie in the code of the program or of a shared library; for other memory, call "
                    "nk_jit_load_bundle_from_memory");
    return try_to([&] { bundles::load_linked(view_of(bundle, bytes)); }, "bundle");
}
