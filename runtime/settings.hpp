// The environment's settings. Only misses and errors ask, so they are read afresh each time.
#pragma once

#include <cstdlib>
#include <string_view>

namespace nkjit::settings {

inline bool is_set_to(char const *variable, std::string_view value) {
    char const *const text = std::getenv(variable);
    return text && text == value;
}

inline bool logs() { return is_set_to("NUMKONG_JIT_LOG", "1"); }
inline bool may_compile() { return !is_set_to("NUMKONG_JIT_COMPILE", "never"); }

/// The most that a Vulkan device may be used as. Empty if there is no such limit.
inline std::string_view vulkan_device() {
    char const *const text = std::getenv("NUMKONG_JIT_VULKAN_DEVICE");
    return text ? text : "";
}

} // namespace nkjit::settings
