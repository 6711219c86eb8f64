// Memory from the library's allocator. Every contender's data comes from here, so that none gains by its kind of page.
#pragma once

#include "tools/common/library.hpp"

#include <cstddef>
#include <memory>

namespace nkjit::measure {

using common::check;

/// Shared, so that a contender keeps alive what it runs on. Null for 0 bytes.
using Buffer = std::shared_ptr<std::byte>;

inline Buffer allocate(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    void *memory = nullptr;
    check(nk_memory_allocate_unified_best(bytes, &memory, nk_cap_any_k, nullptr));
    return {static_cast<std::byte *>(memory),
            [bytes](std::byte *pointer) { (void)nk_memory_free_unified_best(pointer, bytes, nk_cap_any_k, nullptr); }};
}

} // namespace nkjit::measure
