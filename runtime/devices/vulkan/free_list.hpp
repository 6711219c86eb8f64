// The unused ranges of a block of memory. They are kept outside it, since the host may be unable to reach it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

namespace nkjit::vulkan {

class FreeList {
  public:
    explicit FreeList(std::uint64_t bytes) : bytes_(bytes), ranges_{{0, bytes}} {}

    bool is_all_free() const { return ranges_.size() == 1 && ranges_.begin()->second == bytes_; }

    /// The offset of the lowest range that fits.
    std::optional<std::uint64_t> take(std::uint64_t bytes) {
        auto const found = std::ranges::find_if(ranges_, [&](auto const &range) { return range.second >= bytes; });
        if (found == ranges_.end()) return std::nullopt;
        auto const [offset, length] = *found;
        if (length != bytes) ranges_.emplace(offset + bytes, length - bytes);
        ranges_.erase(found);
        return offset;
    }

    /// Joins the range to the free ones that it touches.
    void give_back(std::uint64_t offset, std::uint64_t bytes) {
        auto const range = ranges_.emplace(offset, bytes).first;
        join_with_next(range);
        if (range != ranges_.begin()) join_with_next(std::prev(range));
    }

  private:
    using Ranges = std::map<std::uint64_t, std::uint64_t>; // From offset to length.

    void join_with_next(Ranges::iterator range) {
        auto const next = std::next(range);
        if (next == ranges_.end() || range->first + range->second != next->first) return;
        range->second += next->second;
        ranges_.erase(next);
    }

    std::uint64_t bytes_;
    Ranges ranges_;
};

} // namespace nkjit::vulkan
