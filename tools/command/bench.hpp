// `numkong-jit bench`: one kernel's speed, its compile time and, on a CPU, its share of the core's limit.
#pragma once

#include "tools/command/options.hpp"

namespace nkjit::command {

inline constexpr char const *default_product_shape = "1024x1024x1024", *default_attention_shape = "2048x2048x128";

struct BenchOptions {
    KernelOptions kernel;
    bool no_workspace = false;
    double seconds = 2;
};

void bench(BenchOptions const &options);

} // namespace nkjit::command
