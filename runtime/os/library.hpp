// Shared libraries that are loaded at run time.
#pragma once

#include <string>
#include <string_view>

namespace nkjit::os {

/// "libfoo.so" for "foo", or "libfoo.so.1" with a version.
std::string library_file_name(std::string_view name, unsigned version = 0);

/// The folder of the shared library or executable that this code was linked into. Empty if it cannot be told.
std::string own_folder();

struct Symbol {
    void *address = nullptr;
    std::string error; // Why the address is null.
};

/// Loads the library at `path` for good, keeping its symbols from the rest of the process, and finds `name` in it.
Symbol load_symbol(std::string const &path, char const *name);

/// Whether these bytes are code of the program or of a shared library. If so, that library is never unloaded.
bool pin_code(void const *start, std::size_t bytes) noexcept;

} // namespace nkjit::os
