// The settings: each is what nk_jit_set() last gave it, or else its variable. Only misses and errors ask, so the
// environment is read afresh each time. Reading takes no lock and allocates nothing.
#pragma once

#include "runtime/exports.hpp"

#include <cstdint>
#include <string_view>

namespace nkjit::settings {

/// Null if `setting` is none.
char const *variable_of(nk_jit_setting_t setting) noexcept;

/// Empty if it is not set, or is set to something that it cannot be.
char const *text_of(nk_jit_setting_t setting) noexcept;

/// A null `value` hands the setting back to the environment. Throws std::bad_alloc.
nk_status_t set(nk_jit_setting_t setting, char const *value);

inline bool logs() noexcept { return std::string_view(text_of(nk_jit_log_k)) == "1"; }
inline bool may_compile() noexcept { return std::string_view(text_of(nk_jit_compile_k)) != "never"; }

/// The most bytes that the disk cache may take.
std::uint64_t cache_limit() noexcept;

/// Whether compiled code is to have names in `tool`, which is "perf" or "gdb".
bool names_code_for(std::string_view tool) noexcept;

/// The most that a Vulkan device may be used as. Empty if there is no such limit.
inline std::string_view vulkan_device() noexcept { return text_of(nk_jit_vulkan_device_k); }

} // namespace nkjit::settings
