// `numkong-jit emit` and `explain`: what the compiler makes of a kernel, and why.
#pragma once

#include "tools/command/options.hpp"

namespace nkjit::command {

/// In both, the kernel's `verb` may instead be a file of tile IR, or "-" for standard input.
struct EmitOptions {
    KernelOptions kernel;
    std::string stage = "asm";
    std::string output = "-";
};

void emit(EmitOptions const &options);

void explain(KernelOptions const &options);

} // namespace nkjit::command
