// Preloaded, it makes the writing of a cache entry go wrong at the point that NKJIT_TEST_FAULT names.
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include <dlfcn.h>
#include <sys/types.h>

namespace {

bool fault_is(std::string_view name) {
    char const *const fault = std::getenv("NKJIT_TEST_FAULT");
    return fault && name == fault;
}

int refuse(int error) {
    errno = error;
    return -1;
}

} // namespace

// These have the C library's symbols but names of their own, so that they cannot clash with its declarations.
extern "C" [[gnu::visibility("default")]] ssize_t faulty_write(int file, char const *bytes,
                                                               std::size_t count) asm("write");
extern "C" [[gnu::visibility("default")]] int faulty_rename(int from_folder, char const *from, int to_folder,
                                                            char const *to) asm("renameat");

ssize_t faulty_write(int file, char const *bytes, std::size_t count) {
    auto *const real = reinterpret_cast<decltype(faulty_write) *>(dlsym(RTLD_NEXT, "write"));
    if (!std::string_view(bytes, count).starts_with("NKJBNDL")) return real(file, bytes, count);
    if (fault_is("killed before writing")) std::raise(SIGKILL);
    if (fault_is("full")) return refuse(ENOSPC);

    bool const is_killed = fault_is("killed while writing");
    ssize_t const written = real(file, bytes, is_killed || fault_is("full while writing") ? count / 2 : count);
    if (is_killed) std::raise(SIGKILL);
    return written;
}

int faulty_rename(int from_folder, char const *from, int to_folder, char const *to) {
    if (fault_is("killed before renaming")) std::raise(SIGKILL);
    if (fault_is("full while renaming")) return refuse(ENOSPC);
    return reinterpret_cast<decltype(faulty_rename) *>(dlsym(RTLD_NEXT, "renameat"))(from_folder, from, to_folder, to);
}
