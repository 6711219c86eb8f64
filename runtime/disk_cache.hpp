// Kernels that earlier processes compiled. The cache is only ever a short cut, so nothing here fails a call.
// Both functions need `miss_mutex`.
#pragma once

#include "runtime/compiler_link.hpp"
#include "runtime/store/kernel_name.hpp"

namespace nkjit::disk_cache {

/// What today's compiler made of `kernel`, if the cache holds it whole. Does not load the compiler.
std::optional<CompilerResult> find(store::KernelId const &kernel) noexcept;

void keep(store::KernelId const &kernel, CompilerResult const &compiled) noexcept;

} // namespace nkjit::disk_cache
