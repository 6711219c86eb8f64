// The baseline on Vulkan, plain.comp, as contenders.
#pragma once

#include "tools/measure/problem.hpp"

namespace nkjit::bench {

/// One with B as it is given and one with B transposed beforehand, both checked, on the device that the library uses.
std::vector<measure::Contender> plain_shader_products(std::string const &name, measure::Problem const &problem);

} // namespace nkjit::bench
