// `numkong-jit run`: dots or distances between the rows of arrays in files.
#pragma once

#include "tools/command/options.hpp"

namespace nkjit::command {

/// As typed. What was left out is empty or 0.
struct RunOptions {
    std::string metric;
    std::string a, b;
    std::string output, scores, counts;
    std::string dtype;
    std::string target = native_target;
    std::uint64_t top_k = 0;
    std::optional<double> threshold;
    std::string allowed;
    std::uint64_t start_column = 0, end_column = UINT64_MAX;
    FormulaOptions formula;
    bool exclude_self = false;
    bool packed_bits = false;
    unsigned threads = 0;
};

void run(RunOptions const &options);

} // namespace nkjit::command
