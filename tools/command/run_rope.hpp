// `numkong-jit run rope`: the rotary position embedding of queries or keys in a file.
#pragma once

#include "tools/command/tensor_run.hpp"

namespace nkjit::command {

/// As typed. The angles come from the tables if there are any, and otherwise from the base and each token's position.
struct RopeOptions {
    std::string input;
    TensorOptions tensors;
    std::string cos, sin;
    double base = 10000;
    std::optional<std::uint64_t> first_position;
};

void run_rope(RopeOptions const &options);

} // namespace nkjit::command
