// oneDNN as a contender, set up as its manual advises for inference.
#pragma once

#include "tools/measure/problem.hpp"

namespace nkjit::bench {

std::string onednn_version();

/// One for each way of putting `problem` to oneDNN that has a tuned kernel on this processor and gives exact results.
std::vector<measure::Contender> onednn_products(std::string const &name, measure::Problem const &problem);

} // namespace nkjit::bench
