// A compiled kernel on its way to a device, from wherever it came.
#pragma once

#include "ir/spec/compiler_interface.hpp"

#include <span>

namespace nkjit {

struct Code {
    std::string_view bytes;
    std::span<spec::Launch const> launches;
    bool is_executable = false; // The CPU can run it where it lies, and it stays there.
};

} // namespace nkjit
