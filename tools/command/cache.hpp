// `numkong-jit cache`: the disk cache that the library would use in this environment. Nothing here makes its folder,
// counts as a use of an entry, or loads the compiler.
#pragma once

namespace nkjit::command {

void describe_cache();

/// The least recently used first.
void list_cache();

void clear_cache();

} // namespace nkjit::command
