// The settings as calls, and the counters.
#include "runtime/settings.hpp"

#include "runtime/bundles.hpp"
#include "runtime/checks.hpp"
#include "runtime/counters.hpp"
#include "runtime/symbols.hpp"
#include "runtime/used_kernels.hpp"

#include <system_error>

using namespace nkjit;

nk_status_t nk_jit_set(nk_jit_setting_t setting, char const *value) {
    if (!settings::variable_of(setting))
        return fail(nk_unexpected_dimensions_k, "setting is ", in_hex(setting), ", but must be an nk_jit_setting_t");
    try {
        if (setting == nk_jit_manifest_k && value && *value) used_kernels::write_manifest(value);
        NKJIT_TRY(settings::set(setting, value));
        if (setting == nk_jit_bundles_k) bundles::load_listed();
        if (setting == nk_jit_symbols_k) symbols::catch_up();
        return nk_success_k;
    } catch (std::system_error const &error) {
        return fail(nk_unexpected_dimensions_k, "value must name a manifest that can be written: ", error.what());
    } catch (std::exception const &error) {
        return fail(nk_bad_alloc_k, "the system refused what the setting needs: ", error.what());
    }
}

char const *nk_jit_get(nk_jit_setting_t setting) {
    return settings::variable_of(setting) ? settings::text_of(setting) : nullptr;
}

nk_status_t nk_jit_count(nk_jit_counter_t counter, nk_u64_t *count) {
    NKJIT_TRY(check_not_null("count", count));
    if (static_cast<unsigned>(counter) > nk_jit_compiles_k)
        return fail(nk_unexpected_dimensions_k, "counter is ", in_hex(counter), ", but must be an nk_jit_counter_t");
    *count = counters::read(counter);
    return nk_success_k;
}
