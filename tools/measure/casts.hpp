// The library's casts as contenders.
#pragma once

#include "tools/measure/problem.hpp"

namespace nkjit::measure {

/// Each handles the whole of B, and has been checked.
struct Casts {
    Contender to_f32, from_f32;
    Contender copy; // Of B as f32: the limit for both.
};

/// `problem` must outlive them.
Casts casts_of(Problem const &problem, std::string to_name, std::string from_name, std::string copy_name);

} // namespace nkjit::measure
