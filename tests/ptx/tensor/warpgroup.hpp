// Four warps that must run the same instructions.
#pragma once

#include "machine/warp.hpp"

namespace ptx {

constexpr int warpgroup_warps = 4;

/// Faults unless the group's other warps run this instruction at the same point, with the same `operands`. Nobody
/// waits, so a warp that never comes is reported when the block ends.
void keep_in_step(Warp &warp, std::array<u64, 3> operands = {});

} // namespace ptx
