// cp.async, and the fences between the proxies. The bytes move at once, but stay out of reach until a wait.
#include "tensor/families.hpp"
#include "tensor/mbarrier.hpp"

#include <cstring>

namespace ptx {
namespace {

struct SmallCopies : FamilyState {
    std::array<Groups<Span>, warp_size> of_lane;
    Clock signalled; ///< Copies that an mbarrier tracks, which a wait for groups also covers.
};

Action decode_small_copy(Decoder &d) {
    bool const only_16 = d.expect("ca cg") == "cg", hinted = d.take("L2::cache_hint");
    d.expect("shared shared::cta");
    d.expect("global");
    d.take_any("L2::64B L2::128B L2::256B");
    Address const to = address_in(d, 0, Space::shared), from = address_in(d, 1, Space::global);
    s64 const number = d.integer(2);
    if (number != 16 && (only_16 || (number != 4 && number != 8)))
        d.refuse("it cannot copy " + std::to_string(number) + " bytes");
    auto const width = static_cast<u32>(number);
    if (hinted) d.source(d.count() - 1, types::b64);

    // The fourth operand is how many bytes to read, or a predicate that says to read none.
    bool const is_limited = d.count() > (hinted ? 4U : 3U), is_flag = is_limited && d.is_predicate(3);
    Reg const limit = is_limited ? d.source(3, is_flag ? types::pred : types::u32) : d.constant(width, 32);
    return [=](Warp &warp) {
        auto &copies = warp.states.get<SmallCopies>();
        for (int lane : Lanes{warp.active}) {
            u32 const given = warp.lanes(limit)[lane], read = !is_flag ? given : given ? 0 : width;
            if (read > width) throw Fault(FaultKind::illegal, lane, "src-size is " + std::to_string(read));
            u64 const address = warp.address(to, lane);
            std::byte *bytes =
                warp.block->shared.begin_async(warp, lane, address, width, width, Access::write, Proxy::generic);
            std::memset(bytes, 0, width);
            if (read)
                std::memcpy(
                    bytes, warp.memory(Space::global, lane, warp.address(from, lane), read, width, Access::read), read);
            copies.of_lane[lane].add({address, width});
        }
        return Step::next;
    };
}

Action commit_and_wait(bool commits, std::optional<u64> newest) {
    return [=](Warp &warp) {
        auto &copies = warp.states.get<SmallCopies>();
        for (int lane : Lanes{warp.active}) {
            if (commits) copies.of_lane[lane].commit();
            if (!newest) continue;
            copies.of_lane[lane].wait(*newest, [&](Span bytes) {
                warp.block->shared.end_async(warp, lane, bytes.address, bytes.size, Access::write);
            });
        }
        if (newest) warp.acquire(copies.signalled);
        return Step::next;
    };
}

Action decode_copy_arrival(Decoder &d) {
    d.expect("arrive");
    d.expect("b64");
    return [counts = d.take("noinc"), at = SharedOperand(d, 0)](Warp &warp) {
        auto &copies = warp.states.get<SmallCopies>();
        SharedMemory &shared = warp.block->shared;
        for (int lane : Lanes{warp.active}) {
            Mbarrier &barrier = Mbarriers::at(warp, lane, at.of(warp, lane));
            copies.of_lane[lane].drain([&](Span bytes) {
                shared.end_async(barrier.engine(shared), copies.signalled, bytes.address, bytes.size, Access::write);
            });
            barrier.released().join(copies.signalled);
            barrier.arrive(lane, counts ? 1 : 0);
        }
        return Step::next;
    };
}

Action decode_async_fence(Decoder &d) {
    d.require(90, 80);
    bool orders_shared = false;
    if (d.take("mbarrier_init")) { // It matters only to other blocks of a cluster.
        d.expect("release");
        d.expect("cluster");
    } else {
        d.expect("proxy");
        d.expect("async");
        orders_shared = d.take_any("global shared::cta shared::cluster") != "global";
    }
    return [=](Warp &warp) {
        if (orders_shared) warp.fence_proxy();
        return Step::next;
    };
}

} // namespace

Action decode_async_copy(Decoder &d) {
    if (d.is("fence") && d.has("proxy mbarrier_init")) return decode_async_fence(d);
    if (!d.is("cp") || !d.take("async")) return {};
    refuse_unmodelled(d, "reduce prefetch multicast::cluster");
    if (d.take("bulk")) return decode_bulk_copy(d);
    d.require(80, 70);
    if (d.take("commit_group")) return commit_and_wait(true, {});
    if (d.take("wait_group")) return commit_and_wait(false, decode_group_count(d));
    if (d.take("wait_all")) return commit_and_wait(true, 0);
    return d.take("mbarrier") ? decode_copy_arrival(d) : decode_small_copy(d);
}

} // namespace ptx
