#include "instructions/ordering.hpp"

#include <map>

namespace ptx {
namespace {

struct Fences : FamilyState {
    std::optional<Clock> released;
    Clock observed;
};

struct Signals : FamilyState {
    std::map<std::byte const *, Clock> at;
};

} // namespace

Address address_in(Decoder &d, std::size_t index, Space space) {
    Address at = d.address(index);
    auto const declared = d.space_of_variable(d.operand(index).parts[0]);
    if (declared && space == Space::generic)
        at.offset += static_cast<s64>(window(*declared));
    else if (declared && *declared != space)
        d.refuse("the variable is in another state space");
    if (at.base.bits != 64 && (space == Space::generic || space == Space::global))
        d.refuse("the address needs 64 bits");
    return at;
}

void take_cache_hints(Decoder &d, std::size_t policy) {
    if (d.take("L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate"))
        d.require(70, 74);
    if (d.has("L2::256B L2::cache_hint")) d.require(80, 74);
    if (d.is("ld") && d.take("L2::64B L2::128B L2::256B")) d.require(75, 74);
    if (d.take("L2::cache_hint")) d.source(policy, types::b64);
}

Ordering take_ordering(Decoder &d, std::string_view choices) {
    std::string_view const name = d.take_any(choices);
    if (!name.empty()) d.require(70, 60);
    if (d.has("cluster")) d.require(90, 78);
    if (!d.is("ld st"))
        d.take("cta cluster gpu sys");
    else if (!name.empty())
        d.expect("cta cluster gpu sys");
    return {!name.empty(), name == "acquire" || name == "acq_rel", name == "release" || name == "acq_rel"};
}

void order_read(Warp &warp, std::byte const *location, Ordering ordering) {
    auto const &signals = warp.block->states.get<Signals>().at;
    auto const found = signals.find(location);
    if (found == signals.end()) return;
    if (ordering.acquires)
        warp.acquire(found->second);
    else
        warp.states.get<Fences>().observed.join(found->second);
}

void order_write(Warp &warp, std::byte const *location, Ordering ordering) {
    auto &signals = warp.block->states.get<Signals>().at;
    if (ordering.releases)
        warp.release(signals[location]);
    else if (auto const &released = warp.states.get<Fences>().released)
        signals[location].join(*released);
}

void order_fence(Warp &warp) {
    auto &fences = warp.states.get<Fences>();
    warp.acquire(fences.observed);
    warp.release(fences.released.emplace());
}

} // namespace ptx
