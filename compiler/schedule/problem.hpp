// All that a schedule may know of a grid. It is read from the IR, so an edited kernel is scheduled like a template.
#pragma once

#include "ir/spec/key.hpp"

namespace nkjit {

/// What an epilogue needs for each row of a tile, or for each column.
struct SideNeeds {
    bool squares = false;     // The squared norm.
    unsigned values = 0;      // That it broadcasts...
    unsigned value_bytes = 0; // ...and the size of the widest.
};

struct Problem {
    enum class Kind : std::uint8_t { product, pack };

    Kind kind = Kind::product;
    spec::Dtype const *a = nullptr, *b = nullptr, *sum = nullptr, *result = nullptr;
    std::optional<spec::PackLayout> layout; // Empty when a product reads B from a plain matrix.
    spec::SizeClass rows = spec::any_size, columns = spec::any_size;
    std::uint64_t depth = 0; // Exact, or 0 for any.
    bool banded = false;
    bool is_plain = false; // Even sums of f64 carry no error.
    bool has_epilogue = false;
    SideNeeds row_needs, column_needs;
    bool encodes = false;  // Its results are rounded to codes.
    bool searches = false; // It keeps only the best results of each row.

    bool is_mixed() const { return spec::is_mixed(*a, *b) && *sum == spec::f32; }
};

} // namespace nkjit
