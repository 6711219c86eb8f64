// The hash of its own contents that a linker writes into a shared library, in hex. It is empty if there is none.
#pragma once

#include <string>

namespace nkjit::os {

/// Reads only the file's headers. Throws std::system_error.
std::string build_id_of_file(std::string const &path);

/// Of the loaded library that holds `address`, whatever has since become of its file.
std::string build_id_of_loaded(void const *address);

} // namespace nkjit::os
