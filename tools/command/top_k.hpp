// The best cells of each row of a product, found without holding the product.
#pragma once

#include "tools/command/product.hpp"

namespace nkjit::command {

struct TopK {
    std::uint64_t places;
    bool exclude_self;
    std::int64_t *indices; // Rows x places.
    void *scores;          // The same in the product's result type, or null.
};

/// The greatest dot or the least distance first, with ties to the lower index. NaN is never chosen. A place left over
/// gets index -1 and a score of NaN, or of 0 among integers.
void write_top_k(Product const &product, TopK const &top, unsigned threads);

} // namespace nkjit::command
