#include "runtime/os/executable_memory.hpp"

#include <cerrno>
#include <cstring>
#include <system_error>

#include <sys/mman.h>

namespace nkjit::os {

void Unmap::operator()(std::byte *pages) const noexcept { munmap(pages, bytes); }

ExecutableMemory map_executable(std::string_view code) {
    void *const pages = mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map memory for code");
    ExecutableMemory memory(static_cast<std::byte *>(pages), Unmap{code.size()});

    std::memcpy(pages, code.data(), code.size());
    if (mprotect(pages, code.size(), PROT_READ | PROT_EXEC) != 0)
        throw std::system_error(errno, std::generic_category(),
                                "cannot make memory executable, which only a bundle that is linked in does without");
    __builtin___clear_cache(static_cast<char *>(pages), static_cast<char *>(pages) + code.size());
    return memory;
}

} // namespace nkjit::os
