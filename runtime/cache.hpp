// The kernels of this process, by key.
#pragma once

#include "runtime/image.hpp"
#include "runtime/report.hpp"

namespace nkjit {

/// The kernel for `key`, or its generic form once `spec::max_specialisations` other shapes have kernels of their own.
/// A hit takes no lock and allocates nothing. The kernel stays valid until the process ends.
nk_status_t find_or_compile(spec::Key const &key, Image const *&kernel) noexcept;

} // namespace nkjit
