// GDB's interface for JITs: a list of object files in memory, and a function at which it stops to read a new one.
#pragma once

#include <string_view>

namespace nkjit::os {

/// Makes `code` a function called `name` for a debugger, which may also attach later. Calls must take turns.
void name_for_debugger(std::string_view name, std::string_view code);

} // namespace nkjit::os
