// Barriers, fences, and the other instructions that only stop or delay a thread.
#include "instructions/families.hpp"
#include "instructions/ordering.hpp"

#include <utility>

namespace ptx {
namespace {

constexpr u32 barrier_count = 16;

/// What a warp is given when its barrier opens.
struct Waiter : FamilyState {
    bool has_arrived = false, may_go = false;
    int threads = 0, ayes = 0;
};

struct Barrier {
    u32 arrived = 0, waiting = 0; ///< A bit for each warp.
    u32 expected = 0;             ///< Threads, or 0 for all that have not exited.
    int aligned_line = 0;
    int threads = 0, ayes = 0;
    Clock clock;

    void open_if_full(Block &block) {
        int wanted = static_cast<int>(expected) / warp_size;
        if (!expected)
            for (Warp const &warp : block.warps) wanted += warp.live || arrived >> warp.index & 1;
        if (std::popcount(arrived) < wanted) return;
        for (int index : Lanes{waiting}) {
            Warp &warp = block.warps[index];
            warp.acquire(clock);
            auto &waiter = warp.states.get<Waiter>();
            waiter.may_go = true;
            waiter.threads = threads;
            waiter.ayes = ayes;
        }
        *this = {};
    }
};

struct Barriers : FamilyState {
    std::array<Barrier, barrier_count> all;
};

struct BlockBarrier {
    enum Reduction : u8 { none, count, all, any };
    Reg name, threads, result, voter;
    bool is_aligned = false, waits = true, has_count = false, negated = false;
    Reduction reduction = none;

    void arrive(Warp &warp, Barrier &barrier) const {
        auto const expected = static_cast<u32>(has_count ? warp.uniform(threads, "the count of threads") : 0);
        if (has_count && (!expected || expected % warp_size))
            warp.fault(FaultKind::illegal, "the count of threads is no positive multiple of 32");
        if (is_aligned && warp.live != warp.present)
            warp.fault(FaultKind::divergence,
                       "lanes " + hex(warp.present & ~warp.live) + " exited without coming here");
        if (barrier.arrived >> warp.index & 1) warp.fault(FaultKind::illegal, "the warp arrives twice at one barrier");
        if (barrier.arrived && barrier.expected != expected)
            warp.fault(FaultKind::illegal, "warps give the barrier different counts of threads");
        if (is_aligned && !has_count) {
            if (barrier.aligned_line && barrier.aligned_line != warp.line)
                warp.fault(FaultKind::divergence, "other warps wait at line " + std::to_string(barrier.aligned_line));
            barrier.aligned_line = warp.line;
        }
        barrier.expected = expected;
        barrier.arrived |= 1u << warp.index;
        barrier.waiting |= u32{waits} << warp.index;
        barrier.threads += std::popcount(warp.active);
        if (reduction != none)
            for (int lane : Lanes{warp.active}) barrier.ayes += (warp.get(voter, lane) != 0) != negated;
        warp.release(barrier.clock);
    }

    Step operator()(Warp &warp) const {
        auto &waiter = warp.states.get<Waiter>();
        if (!waiter.may_go) {
            u64 const index = warp.uniform(name, "the barrier's number");
            if (index >= barrier_count) warp.fault(FaultKind::illegal, "there is no barrier " + std::to_string(index));
            Barrier &barrier = warp.block->states.get<Barriers>().all[index];
            if (!waiter.has_arrived) arrive(warp, barrier);
            waiter.has_arrived = waits;
            barrier.open_if_full(*warp.block);
            if (!waits) return Step::next;
            if (!waiter.may_go) return Step::wait;
        }
        waiter.has_arrived = waiter.may_go = false;
        if (reduction == none) return Step::next;
        int const value = reduction == count ? waiter.ayes
                          : reduction == all ? waiter.ayes == waiter.threads
                                             : waiter.ayes != 0;
        for (int lane : Lanes{warp.active}) warp.set(result, lane, value);
        return Step::next;
    }
};

Action block_barrier(Decoder &d) {
    BlockBarrier made;
    if (d.take("cta")) d.require(0, 78);
    std::string_view const mode = d.expect("sync arrive red");
    made.is_aligned = d.is("bar") || d.take("aligned");
    made.waits = mode != "arrive";
    std::size_t next = 0, end = d.count();
    if (mode == "red") {
        std::string_view const op = d.expect("popc and or");
        made.reduction = op == "popc" ? BlockBarrier::count : op == "and" ? BlockBarrier::all : BlockBarrier::any;
        made.result = d.destination(next++, d.expect_type(op == "popc" ? "u32" : "pred"));
        Operand voter = d.operand(--end);
        made.negated = std::exchange(voter.negated, false);
        made.voter = d.source(voter, types::pred);
    }
    made.name = d.source(next++, types::u32);
    made.has_count = next < end || !made.waits;
    if (made.has_count) made.threads = d.source(next, types::u32);
    d.gather(d.constant(all_lanes, 32));
    return made;
}

Action warp_barrier(Decoder &d) {
    d.expect("sync");
    d.gather(d.source(0, types::b32));
    return [](Warp &warp) {
        warp.synchronize_lanes();
        return Step::next;
    };
}

Action fence(Decoder &d) {
    if (d.is("fence")) {
        d.require(70, 60);
        if (d.take("acquire release"))
            d.require(90, 86);
        else
            d.take("sc acq_rel");
    }
    if (d.expect(d.is("fence") ? "cta cluster gpu sys" : "cta gl sys") == "cluster") d.require(90, 78);
    return [](Warp &warp) {
        order_fence(warp);
        return Step::next;
    };
}

} // namespace

Action decode_barrier(Decoder &d) {
    if (d.is("bar") && d.take("warp")) return warp_barrier(d);
    if (d.is("barrier") && d.has("cluster")) d.refuse("clusters are not modelled");
    if (d.is("bar barrier")) return block_barrier(d);
    if (d.is("fence membar")) return fence(d);
    if (d.is("trap")) return [](Warp &warp) -> Step { warp.fault(FaultKind::trap, "the kernel gave up"); };
    if (d.is("nanosleep")) {
        d.require(70, 63);
        d.source(0, d.expect_type("u32"));
        return [](Warp &) { return Step::yield; };
    }
    return {};
}

} // namespace ptx
