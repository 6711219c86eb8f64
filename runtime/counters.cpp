#include "runtime/counters.hpp"

namespace nkjit::counters {

void count_unowned_hit(Tally &tally, std::uintptr_t thread) noexcept {
    std::uintptr_t nobody = 0;
    if (tally.owner.load(std::memory_order_relaxed) == nobody) tally.owner.compare_exchange_strong(nobody, thread);
    ++tally.by_others;
}

std::uint64_t read(nk_jit_counter_t counter) noexcept {
    if (counter == nk_jit_bundle_loads_k) return bundle_loads;
    if (counter == nk_jit_disk_loads_k) return disk_loads;
    if (counter == nk_jit_compiles_k) return compiles;
    std::uint64_t sum = 0;
    for (Tally const &tally : hits) sum += tally.by_owner + tally.by_others;
    return sum;
}

} // namespace nkjit::counters
