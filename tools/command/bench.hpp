// `numkong-jit bench`: one kernel's speed, its compile time and, on a CPU, its share of the core's limit.
#pragma once

#include "tools/command/options.hpp"

namespace nkjit::command {

struct BenchOptions {
    KernelOptions kernel{.verb = {}, .dtype = {}, .shape = "1024x1024x1024", .device = {}};
    bool no_workspace = false;
    double seconds = 2;
};

void bench(BenchOptions const &options);

} // namespace nkjit::command
