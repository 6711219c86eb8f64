#include "runtime/os/process.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <cxxabi.h>
#include <sys/mman.h>
#include <unistd.h>

namespace nkjit::os {

std::uint64_t process_id() noexcept { return getpid(); }

char const *environment_variable(char const *name) noexcept {
    char const *const value = secure_getenv(name);
    return value ? value : "";
}

void at_exit(void (*handler)(void *), void *argument) noexcept { abi::__cxa_atexit(handler, argument, nullptr); }

void when_main_thread_exits(void (*handler)(void *), void *argument) noexcept {
    // Exit starts by destroying its own thread's objects, and nothing else destroys the main thread's.
    struct Hook {
        void (*handler)(void *) = nullptr;
        void *argument = nullptr;

        ~Hook() { handler(argument); }
    };
    if (gettid() != getpid()) return;
    thread_local Hook hook;
    hook.handler = handler;
    hook.argument = argument;
}

ReservedAddresses reserve_addresses(std::size_t bytes) {
    void *const pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot reserve addresses");
    return {static_cast<std::byte *>(pages), Unmap{bytes}};
}

} // namespace nkjit::os
