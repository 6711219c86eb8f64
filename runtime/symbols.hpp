// The names of the CPU's kernels in perf and gdb. Thread-safe. Where a tool cannot be told, they warn once.
#pragma once

#include "runtime/image.hpp"

namespace nkjit::symbols {

/// Records a kernel that stays where it is until the process ends, and names it in the tools that the setting lists.
void add(spec::Key const &key, Image const &image) noexcept;

/// Tells those tools of the kernels that were loaded before they were listed.
void catch_up() noexcept;

} // namespace nkjit::symbols
