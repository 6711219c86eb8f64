// The best few candidates of each row so far, shared by all threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <span>
#include <vector>

namespace nkjit::command {

/// The best score is the least if `ascending`, and else the greatest.
template <typename ScoreType, bool ascending>
class Leaders {
  public:
    using Score = ScoreType;

    static constexpr std::uint64_t vacant = UINT64_MAX;

    struct Entry {
        Score score = worst;
        std::uint64_t index = vacant; // So a vacant place loses every tie.
    };

    /// `places` is at least 1.
    Leaders(std::uint64_t rows, std::uint64_t places) : places_(places), entries_(rows * places), bars_(rows) {
        for (auto &bar : bars_) bar.store(worst, std::memory_order_relaxed);
    }

    /// NaN reaches no bar.
    static constexpr bool reaches(Score score, Score bar) { return ascending ? score <= bar : score >= bar; }

    /// A score must reach this to enter. It only tightens, so a stale value admits too much and never too little.
    Score bar(std::uint64_t row) const { return bars_[row].load(std::memory_order_relaxed); }

    /// Returns the row's bar afterwards. The outcome does not depend on the order of offers. `entry` is not NaN.
    Score offer(std::uint64_t row, Entry entry) {
        std::scoped_lock const lock(locks_[row % lock_count]);
        std::span<Entry> const heap = row_entries(row); // The worst is at the front.
        if (beats(entry, heap.front())) {
            replace_front(heap, entry);
            bars_[row].store(heap.front().score, std::memory_order_relaxed);
        }
        return heap.front().score;
    }

    /// Best first. Call it once for a row, after the last offer.
    std::span<Entry const> finish(std::uint64_t row) {
        std::ranges::sort_heap(row_entries(row), beats);
        return row_entries(row);
    }

  private:
    using Limits = std::numeric_limits<Score>;
    static constexpr Score least = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    static constexpr Score most = Limits::has_infinity ? Limits::infinity() : Limits::max();
    static constexpr Score worst = ascending ? most : least;

    static constexpr std::size_t lock_count = 4096; // Rows share them.

    static constexpr auto beats = [](Entry const &first, Entry const &second) {
        return first.score != second.score ? reaches(first.score, second.score) : first.index < second.index;
    };

    /// One pass down the heap, where pop_heap and push_heap would take two.
    static void replace_front(std::span<Entry> heap, Entry entry) {
        std::size_t hole = 0;
        for (std::size_t child = 1; child < heap.size(); child = 2 * hole + 1) {
            if (child + 1 < heap.size()) child += beats(heap[child], heap[child + 1]) ? 1 : 0;
            if (!beats(entry, heap[child])) break;
            heap[hole] = heap[child];
            hole = child;
        }
        heap[hole] = entry;
    }

    std::span<Entry> row_entries(std::uint64_t row) { return std::span(entries_).subspan(row * places_, places_); }

    std::uint64_t places_;
    std::vector<Entry> entries_;
    std::vector<std::atomic<Score>> bars_;
    std::vector<std::mutex> locks_ = std::vector<std::mutex>(lock_count);
};

} // namespace nkjit::command
