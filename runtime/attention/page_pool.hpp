// The free pages of a growing cache: a stack that threads share without a lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

namespace nkjit::attention {

class PagePool {
  public:
    /// It starts empty.
    explicit PagePool(std::size_t page_count) : below_(page_count) {}

    std::uint64_t count() const { return count_.load(); }

    /// Fills all of `pages`, or leaves them and returns false.
    bool take(std::span<std::uint32_t> pages) {
        // Pages are counted after they are pushed and claimed before they are popped, so the stack never runs dry.
        std::uint64_t free = count_.load();
        do {
            if (free < pages.size()) return false;
        } while (!pages.empty() && !count_.compare_exchange_weak(free, free - pages.size()));
        for (std::uint32_t &page : pages) {
            Top top = top_.load();
            while (!top_.compare_exchange_weak(top, {below_[top.page].load(), top.changes + 1})) {
            }
            page = top.page;
        }
        return true;
    }

    /// They are the next to be taken, in this order. So it undoes a take() exactly.
    void give(std::span<std::uint32_t const> pages) {
        for (std::uint32_t const page : pages | std::views::reverse) {
            Top top = top_.load();
            do below_[page].store(top.page);
            while (!top_.compare_exchange_weak(top, {page, top.changes + 1}));
        }
        count_ += pages.size();
    }

  private:
    struct alignas(std::uint64_t) Top {
        std::uint32_t page;
        std::uint32_t changes; // So that a page that left and came back is not mistaken for one that stayed.
    };
    static_assert(std::atomic<Top>::is_always_lock_free);

    std::vector<std::atomic<std::uint32_t>> below_; // For each page on the stack, the next.
    std::atomic<Top> top_{Top{0, 0}};
    std::atomic<std::uint64_t> count_{0};
};

} // namespace nkjit::attention
