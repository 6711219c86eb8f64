// `numkong-jit bundle` and `numkong-jit inspect`.
#pragma once

#include "tools/command/options.hpp"

namespace nkjit::command {

/// As typed: an option may be repeated, and each value may be a list with commas.
struct KernelLists {
    std::vector<std::string> verbs, dtypes, targets;
};

struct BundleOptions {
    KernelLists kernels;
    std::vector<std::string> shapes, devices, manifests;
    std::vector<std::string> expressions, inputs;
    FormulaOptions formula; // Its dtypes may be lists.
    bool any_shape = false;
    std::string output;
    unsigned threads = 0;
};

struct InspectOptions {
    std::string file;
    KernelLists filter;
    bool disassemble = false;
};

void bundle(BundleOptions const &options);
void inspect(InspectOptions const &options);

} // namespace nkjit::command
