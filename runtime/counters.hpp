// How calls found their kernels.
#pragma once

#include "runtime/exports.hpp"

#include <array>
#include <atomic>
#include <cstdint>

namespace nkjit::counters {

inline constinit std::atomic<std::uint64_t> bundle_loads{0}, disk_loads{0}, compiles{0};

/// A locked addition would cost the smallest calls a tenth of their time, and far more if threads shared its line. So
/// the first thread whose address leads to a tally owns it, and adds with a plain store. A thread-local variable would
/// not do: in a library that was opened at run time, its first use allocates.
struct alignas(64) Tally {
    std::atomic<std::uintptr_t> owner{0};
    std::atomic<std::uint64_t> by_owner{0}, by_others{0};
};

inline constexpr unsigned tally_bits = 8;
inline constinit std::array<Tally, 1U << tally_bits> hits{};

[[gnu::cold]] void count_unowned_hit(Tally &tally, std::uintptr_t thread) noexcept;

inline void count_hit() noexcept {
    auto const thread = reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
    Tally &tally = hits[std::uint64_t{thread} * 0x9E3779B97F4A7C15 >> (64 - tally_bits)];
    if (tally.owner.load(std::memory_order_relaxed) == thread) [[likely]]
        tally.by_owner.store(tally.by_owner.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    else
        count_unowned_hit(tally, thread);
}

/// Since the process began.
std::uint64_t read(nk_jit_counter_t counter) noexcept;

} // namespace nkjit::counters
