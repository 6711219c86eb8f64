// Making a kernel that the cache lacks.
#pragma once

#include "runtime/compiler_link.hpp"
#include "runtime/report.hpp"

#include <functional>

namespace nkjit {

/// Compiles a kernel if the settings allow, hands it to `load`, and logs both. Throws what ask_compiler() and `load`
/// do.
nk_status_t compile(spec::CompilerRequest const &request, std::function<void(CompilerResult const &)> const &load);

} // namespace nkjit
