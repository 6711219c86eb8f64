// The sizes of a product, and a part of one of its sides.
#pragma once

#include <cstdint>

namespace nkjit::common {

struct Shape {
    std::uint64_t rows, columns, depth;
};

struct Range {
    std::uint64_t begin, end;

    std::uint64_t size() const { return end - begin; }
};

} // namespace nkjit::common
