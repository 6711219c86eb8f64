// The sizes of a product.
#pragma once

#include <cstdint>

namespace nkjit::common {

struct Shape {
    std::uint64_t rows, columns, depth;
};

} // namespace nkjit::common
