// /tmp/perf-PID.map, where perf looks for the names of code that no file holds.
#pragma once

#include <string>
#include <string_view>

namespace nkjit::os {

std::string perf_map_line(std::string_view name, std::string_view code);

/// Adds to this process's map, which other JITs may be writing too. Gives 0 or an errno. It allocates nothing, so a
/// child may call it while a fork is still under way.
int append_to_perf_map(std::string_view lines) noexcept;

} // namespace nkjit::os
