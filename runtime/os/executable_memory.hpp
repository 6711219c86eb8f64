// Pages of machine code. They are writable while they are filled and executable afterwards, never both.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace nkjit::os {

struct Unmap {
    std::size_t bytes = 0;
    void operator()(std::byte *pages) const noexcept;
};

using ExecutableMemory = std::unique_ptr<std::byte, Unmap>;

/// A page-aligned, read-only, executable copy of `code`. Throws std::system_error if the system refuses.
ExecutableMemory map_executable(std::string_view code);

} // namespace nkjit::os
