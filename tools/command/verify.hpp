// `numkong-jit verify`.
#pragma once

#include "tools/command/bundle.hpp"

namespace nkjit::command {

struct VerifyOptions {
    KernelLists kernels; // An empty list stands for all.
    std::string bundle;
};

void verify(VerifyOptions const &options, std::string const &title);

} // namespace nkjit::command
