#include "runtime/disk_cache.hpp"

namespace nkjit::disk_cache {

std::optional<CompilerResult> find(store::KernelId const &) noexcept { return std::nullopt; }

void keep(store::KernelId const &, CompilerResult const &) noexcept {}

} // namespace nkjit::disk_cache
