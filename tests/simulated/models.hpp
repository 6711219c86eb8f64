// The x86 instructions beyond AVX2 that kernels use, as plain C++ that follows Intel's Software Developer's Manual.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace nkjit::simulated {

/// Operands and the result lie this far apart in a model's memory.
inline constexpr std::size_t slot_bytes = 64;

struct Model {
    std::string_view intrinsic;
    /// Reads the operands from consecutive slots, in the intrinsic's order, and leaves the result in the first.
    void (*run)(std::byte *slots);
    std::vector<std::size_t> operand_bytes;
};

/// Null if there is none.
Model const *model_of(std::string_view intrinsic);

} // namespace nkjit::simulated
