// The library's rotary embedding as a contender.
#pragma once

#include "tools/measure/attention_problem.hpp"

namespace nkjit::measure {

struct Rotation {
    Matrix x;
    Contender contender; // It has been checked, and writes to another matrix.
};

/// Rotates the queries of `shape`.
Rotation rotation_of(std::string name, spec::Dtype const &dtype, AttentionShape const &shape,
                     spec::Capability const &capability);

} // namespace nkjit::measure
