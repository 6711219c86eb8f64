// The best cells of each row of a product, found without holding the product.
#pragma once

#include "tools/command/product.hpp"

namespace nkjit::command {

struct TopK {
    std::uint64_t places;
    bool exclude_self;
    std::optional<double> threshold;
    Range columns;                   // Those that are searched.
    std::shared_ptr<char> allowed{}; // Null, or what read_vector() gives for u1.
    std::int64_t *indices = nullptr; // Rows x places.
    char *scores = nullptr;          // The same in the product's result type, or null.
    std::int64_t *counts = nullptr;  // Each row's matches of the threshold, or null.
};

/// The greatest dot or the least distance first, with ties to the lower index. NaN is never chosen. A place left over
/// gets index -1 and a score of NaN, or of 0 among integers. Returns how many rows have more matches than places.
std::uint64_t write_top_k(Product const &product, TopK const &top, unsigned threads);

} // namespace nkjit::command
