// Memory from the library's allocator. Every contender's data comes from here, so that none gains by its kind of page.
#pragma once

#include <numkong/jit.h>
#include <numkong/numkong.h>

#include <cstddef>
#include <memory>
#include <stdexcept>

namespace nkjit::measure {

/// Throws the library's own sentence unless `status` is success.
inline void require(nk_status_t status) {
    if (status != nk_success_k) throw std::runtime_error(nk_jit_last_error());
}

/// Shared, so that a contender keeps alive what it runs on. Null for 0 bytes.
using Buffer = std::shared_ptr<std::byte>;

inline Buffer allocate(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    void *memory = nullptr;
    require(nk_memory_allocate_unified_best(bytes, &memory, nk_cap_any_k, nullptr));
    return {static_cast<std::byte *>(memory),
            [bytes](std::byte *pointer) { (void)nk_memory_free_unified_best(pointer, bytes, nk_cap_any_k, nullptr); }};
}

} // namespace nkjit::measure
