// Large buffers that are about to be overwritten.
#pragma once

#include "ir/spec/capability.hpp"

#include <cstdint>
#include <memory>

namespace nkjit::command {

/// Aligned for the library's workspaces, and not cleared. If memory runs out, the error names `purpose`.
std::shared_ptr<char> allocate_buffer(std::uint64_t bytes, char const *purpose);

/// The same, but where the kernels of `capability` reach it too.
std::shared_ptr<char> allocate_on(spec::Capability const &capability, std::uint64_t bytes, char const *purpose);

} // namespace nkjit::command
