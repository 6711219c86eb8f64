#include "runtime/os/process.hpp"

#include <cerrno>
#include <system_error>

#include <cxxabi.h>
#include <sys/mman.h>
#include <unistd.h>

namespace nkjit::os {

std::uint64_t process_id() noexcept { return getpid(); }

void at_exit(void (*handler)(void *), void *argument) noexcept { abi::__cxa_atexit(handler, argument, nullptr); }

ReservedAddresses reserve_addresses(std::size_t bytes) {
    void *const pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot reserve addresses");
    return {static_cast<std::byte *>(pages), Unmap{bytes}};
}

} // namespace nkjit::os
