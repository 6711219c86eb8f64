// Searches: packed products that keep only the best cells of each row.
#pragma once

#include "ir/spec/launch.hpp"

namespace nkjit::spec {

/// The best dot is the largest, and the best distance the least.
constexpr bool prefers_largest(Metric metric) { return metric == Metric::dots; }

inline constexpr std::uint64_t most_places = std::uint64_t{1} << 30;

/// Each row of `product.c` and of `indices` gets `places` results, best first. The window of columns may be 0 to 0.
/// `allowed` has a bit for each column, and `counts` a u64 for each row. Either may have the address 0. With `counts`,
/// only cells that reach `limit` are kept, all of those are counted, and `places` may be 0.
struct SearchArguments {
    ProductArguments product;
    OperandWords indices, allowed, counts;
    std::uint64_t places;
    std::uint64_t limit; // The bits of a result.
};

/// The most rows and columns that a GPU has in hand at once, which bounds what a search borrows.
inline constexpr std::int64_t gpu_search_rows = 256, gpu_search_columns = 16384;

/// The spans of a GPU's search. Some clear the places. Then, for each window of columns, the product's own spans leave
/// the cells that could be among the best in the carry, and others merge those into the places. The last ones sort.
///
/// The carry has a u32 for each row that counts its candidates, then `capacity` candidates for each row, then what the
/// product carries. A candidate is a result and a u32 column of the window, each in a result's bytes. `Count` is an
/// integer, or a kernel's.
///
/// Stored kernels have these sizes in them, so a change to any needs a new version of bundles.
template <typename Count>
struct SearchSpans {
    static constexpr std::int64_t counter_bytes = 4;
    static constexpr std::int64_t candidate_bytes(Dtype const &result) { return result.bits / 4; }

    std::int64_t piece; // The places or the candidates that an invocation goes through in one span.
    Count capacity, windows;
    Count clears, multiplies, merges; // As many spans sort as clear. The other two are for each window.
    Count candidates_offset, carry_bytes;

    constexpr SearchSpans(Capability const &capability, Dtype const &result, Count rows, Count columns, Count places,
                          Count depth_spans)
        : piece(capability.bit == vulkan_capability.bit ? 2048 : most_places), // Old drivers end longer loops.
          capacity(within(columns, gpu_search_columns)), windows(count_windows(columns)), clears(pieces(places)),
          multiplies(depth_spans), merges(pieces(capacity)), candidates_offset((rows * counter_bytes + 15) / 16 * 16),
          carry_bytes(candidates_offset + (rows * capacity * candidate_bytes(result) + 15) / 16 * 16) {}

    constexpr Count first_sort() const { return clears + windows * (multiplies + merges); }

    /// The first windows are narrow: until a row has seen many columns, most cells are candidates.
    static constexpr Count window_begin(Count window) {
        return within(window, 1) * first + within(window - 1, 1) * (second - first) +
               within(window - 2, INT32_MAX) * gpu_search_columns - within(window - 2, 1) * second;
    }

  private:
    static constexpr std::int64_t first = 256, second = 2048;

    static constexpr Count within(Count count, std::int64_t most) {
        using std::max, std::min;
        return min(max(count, std::int64_t{0}), most);
    }

    static constexpr Count count_windows(Count columns) {
        return within(columns - first, 1) + within(columns - second, 1) +
               (columns + (gpu_search_columns - 1)) / gpu_search_columns;
    }

    constexpr Count pieces(Count count) const { return within(count - 1, most_places) / piece + 1; }
};

} // namespace nkjit::spec
