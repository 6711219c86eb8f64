// Making a kernel that the cache lacks.
#pragma once

#include "runtime/image.hpp"
#include "runtime/report.hpp"

namespace nkjit {

/// Compiles, loads and logs the kernel of `key`, if the settings allow. Throws what ask_compiler() and Image throw.
nk_status_t compile(spec::Key const &key, std::unique_ptr<Image> &kernel);

} // namespace nkjit
