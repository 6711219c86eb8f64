// The library's kernels as contenders. Each is called as a program would call it, through what the finder returns,
// and its result is checked before it is handed out.
#pragma once

#include "tools/measure/problem.hpp"

namespace nkjit::measure {

enum class Workspace : std::uint8_t { none, reported };

/// B, packed for the problem's capability.
struct Pack {
    Buffer buffer;
    std::size_t bytes;
};

Pack pack_for(Problem const &problem);

// `problem` must outlive the contenders.
Contender packing(std::string name, Problem const &problem, Pack const &pack);
Contender packed_product(std::string name, Problem const &problem, spec::Metric metric, Pack const &pack,
                         Workspace workspace);
Contender symmetric_product(std::string name, Problem const &problem, spec::Metric metric, Workspace workspace);

} // namespace nkjit::measure
