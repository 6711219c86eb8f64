// Counts heap allocations, by any library in the process.
#pragma once

#include <cstddef>

namespace nkjit::test {

/// How many this thread has made so far.
std::size_t allocation_count();

} // namespace nkjit::test
