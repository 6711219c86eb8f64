// What the processor can do.
#pragma once

#include "ir/spec/feature.hpp"

namespace nkjit::os {

/// The features that the processor has and whose registers the operating system saves. Slow in a virtual machine,
/// where each question traps, so keep the answer.
spec::Features detect_features() noexcept;

/// What the processor calls itself, ending in a zero.
std::array<char, 49> processor_name() noexcept;

} // namespace nkjit::os
