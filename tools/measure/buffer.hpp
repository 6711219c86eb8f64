// Memory from the library's allocator. Every contender's data comes from here, so that none gains by its kind of page.
#pragma once

#include "tools/common/library.hpp"

#include <cstddef>
#include <memory>

namespace nkjit::measure {

using common::check;

/// Shared, so that a contender keeps alive what it runs on. Null for 0 bytes.
using Buffer = std::shared_ptr<std::byte>;

inline Buffer allocate(std::size_t bytes, nk_capability_t mask = nk_cap_any_k) {
    return std::static_pointer_cast<std::byte>(common::allocate_unified(bytes, mask));
}

/// Throws if the machine has less: the system would grant it, and end the process when the pages are touched.
void require_memory(double bytes, std::string const &subject);

} // namespace nkjit::measure
