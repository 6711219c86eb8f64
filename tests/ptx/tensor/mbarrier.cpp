#include "tensor/mbarrier.hpp"

#include "tensor/families.hpp"

namespace ptx {
namespace {

constexpr s64 max_mbarrier_count = (1 << 20) - 1;
constexpr u32 mbarrier_bytes = 8;

void check_count(int lane, char const *what, s64 count, s64 least) {
    if (count < least || count > max_mbarrier_count)
        throw Fault(FaultKind::illegal, lane,
                    std::string("an mbarrier's ") + what + " would be " + std::to_string(count));
}

/// When each lane began its `try_wait`, or 0.
struct WaitStarts : FamilyState {
    std::array<u64, warp_size> times{};
};

/// Something happened that may let a waiting warp go on.
Mbarriers &stirred(Warp const &warp) {
    auto &barriers = warp.block->states.get<Mbarriers>();
    barriers.timeouts_left = 4;
    return barriers;
}

void take_scope(Decoder &d, std::string_view semantics) {
    if (!d.take(semantics)) return;
    d.require(80, 80);
    if (d.expect("cta cluster") == "cluster") d.require(90);
}

Action decode_init(Decoder &d) {
    return [at = SharedOperand(d, 0), count = d.source(1, types::u32)](Warp &warp) {
        for (int lane : Lanes{warp.active}) {
            u64 const address = at.of(warp, lane);
            if (!stirred(warp).by_address.try_emplace(address, lane, warp.lanes(count)[lane]).second)
                throw Fault(FaultKind::illegal, lane, "there is already an mbarrier at " + hex(address));
            SharedMemory &shared = warp.block->shared;
            shared.access(warp, lane, address, mbarrier_bytes, mbarrier_bytes, Access::write);
            // So that a store over it faults.
            shared.begin_async(warp, lane, address, mbarrier_bytes, mbarrier_bytes, Access::read, Proxy::generic);
        }
        return Step::next;
    };
}

Action decode_inval(Decoder &d) {
    return [at = SharedOperand(d, 0)](Warp &warp) {
        for (int lane : Lanes{warp.active}) {
            u64 const address = at.of(warp, lane);
            Mbarriers::at(warp, lane, address).check_no_copy_is_left();
            stirred(warp).by_address.erase(address);
            warp.block->shared.end_async(warp, lane, address, mbarrier_bytes, Access::read);
            warp.block->shared.access(warp, lane, address, mbarrier_bytes, mbarrier_bytes, Access::write);
        }
        return Step::next;
    };
}

Action decode_transaction(Decoder &d, s64 sign) {
    d.require(90, 80);
    take_scope(d, "relaxed");
    SharedOperand const at(d, 0, "shared shared::cta shared::cluster");
    return [=, bytes = d.source(1, types::u32)](Warp &warp) {
        stirred(warp);
        for (int lane : Lanes{warp.active})
            Mbarriers::at(warp, lane, at.of(warp, lane)).expect_bytes(lane, sign * warp.lanes(bytes)[lane]);
        return Step::next;
    };
}

struct Arrival {
    bool drops, expects, must_not_complete;

    /// `number` counts bytes if the arrival expects some, and otherwise arrivals. Returns the phase that it was in.
    u64 make(Mbarrier &barrier, int lane, s64 number) const {
        u64 const phase = barrier.phase();
        s64 const arrivals = expects ? 1 : number;
        check_count(lane, "count of arrivals", arrivals, 1);
        if (expects) barrier.expect_bytes(lane, number);
        if (drops) barrier.drop(lane, arrivals);
        barrier.arrive(lane, arrivals);
        if (must_not_complete && barrier.phase() != phase)
            throw Fault(FaultKind::illegal, lane, "an arrival marked .noComplete ends its phase");
        return phase;
    }
};

Action decode_arrive(Decoder &d, bool drops) {
    bool const expects = d.take("expect_tx"), must_not_complete = !expects && d.take("noComplete");
    bool const has_count = expects || must_not_complete || d.count() > 2;
    if (has_count && !must_not_complete) d.require(90, expects ? 80 : 78);
    take_scope(d, "release");
    Reg const state = d.destination(0, types::b64), count = has_count ? d.source(2, types::u32) : d.constant(1, 32);
    if (state.row && d.has("shared::cluster")) d.refuse("it returns no state in .shared::cluster");
    SharedOperand const at(d, 1, d.target().sm >= 90 ? "shared shared::cta shared::cluster" : "shared shared::cta");
    return [=, arrival = Arrival{drops, expects, must_not_complete}](Warp &warp) {
        stirred(warp);
        for (int lane : Lanes{warp.active}) {
            Mbarrier &barrier = Mbarriers::at(warp, lane, at.of(warp, lane));
            warp.release(barrier.released());
            u64 const phase = arrival.make(barrier, lane, warp.lanes(count)[lane]);
            if (state.row) warp.set(state, lane, phase);
        }
        return Step::next;
    };
}

/// Whether the `try_wait` of the active lanes has lasted since before the block was last stuck.
bool wait_timed_out(Warp &warp) {
    u64 const now = warp.block->states.get<Mbarriers>().time;
    u64 &start = warp.states.get<WaitStarts>().times[*Lanes{warp.active}];
    if (!start) start = now;
    return start != now;
}

Action decode_wait(Decoder &d, bool blocks) {
    if (blocks) d.require(90, 78);
    bool const by_parity = d.take("parity");
    take_scope(d, "acquire");
    Reg const done = d.destination(0, types::pred), which = d.source(2, by_parity ? types::u32 : types::b64);
    SharedOperand const at(d, 1);
    if (blocks && d.count() > 3) d.source(3, types::u32);
    return [=](Warp &warp) {
        LaneMask over = 0;
        for (int lane : Lanes{warp.active}) {
            Mbarrier &barrier = Mbarriers::at(warp, lane, at.of(warp, lane));
            u64 const phase = warp.get(which, lane);
            if (by_parity ? phase > 1 : barrier.phase() - phase > 1)
                throw Fault(FaultKind::illegal, lane,
                            by_parity ? "a phase's parity is " + std::to_string(phase)
                                      : "the state is of neither this phase nor the last");
            over |= LaneMask{barrier.test(warp, lane, phase & 1)} << lane;
        }
        if (blocks && over != warp.active && !wait_timed_out(warp)) return Step::wait;
        for (int lane : Lanes{warp.active}) {
            warp.set(done, lane, over >> lane & 1);
            warp.states.get<WaitStarts>().times[lane] = 0;
        }
        return over == warp.active ? Step::next : Step::yield;
    };
}

} // namespace

Mbarrier::Mbarrier(int lane, s64 arrivals) : expected_(arrivals), pending_(arrivals) {
    check_count(lane, "count of arrivals", arrivals, 1);
}

Agent Mbarrier::engine(SharedMemory &shared) {
    if (!engine_) engine_ = shared.new_engine();
    return engine_;
}

void Mbarrier::arrive(int lane, s64 count) {
    if (!observed_) throw Fault(FaultKind::illegal, lane, "arrives at an mbarrier whose last phase no wait has seen");
    pending_ -= count;
    check_count(lane, "pending arrivals", pending_, 0);
    end_phase_if_due();
}

void Mbarrier::drop(int lane, s64 count) {
    expected_ -= count;
    check_count(lane, "expected arrivals", expected_, 0);
}

void Mbarrier::expect_bytes(int lane, s64 bytes) {
    bytes_ += bytes;
    check_count(lane, "pending bytes", bytes_, -max_mbarrier_count);
    end_phase_if_due();
}

void Mbarrier::end_phase_if_due() {
    if (pending_ || bytes_) return;
    ++phase_;
    pending_ = expected_;
    completed_ = released_;
    observed_ = false;
}

bool Mbarrier::test(Warp &warp, int lane, u64 parity) {
    while ((phase_ & 1) == parity && !copies_.empty()) {
        Span const bytes = copies_.front().bytes;
        copies_.erase(copies_.begin());
        SharedMemory &shared = warp.block->shared;
        shared.end_async(engine(shared), released_, bytes.address, bytes.size, Access::write);
        expect_bytes(lane, -s64{bytes.size});
    }
    if ((phase_ & 1) == parity) return false;
    observed_ = true;
    warp.acquire(completed_);
    return true;
}

void Mbarrier::check_no_copy_is_left() const {
    if (!copies_.empty()) fault_at_exit("bulk copy", copies_.front().line);
}

Mbarrier &Mbarriers::at(Warp &warp, int lane, u64 address) {
    auto &barriers = warp.block->states.get<Mbarriers>().by_address;
    auto const found = barriers.find(address);
    if (found == barriers.end())
        throw Fault(FaultKind::unwritten, lane, "no mbarrier was initialised at " + hex(address));
    warp.block->shared.access(warp, lane, address, mbarrier_bytes, mbarrier_bytes, Access::read);
    return found->second;
}

bool Mbarriers::idle(Block &) {
    if (!timeouts_left) return false;
    --timeouts_left;
    ++time;
    return true;
}

void Mbarriers::finish(Block &) {
    for (auto const &[address, barrier] : by_address) barrier.check_no_copy_is_left();
}

Action decode_mbarrier(Decoder &d) {
    if (!d.is("mbarrier")) return {};
    d.require(80, 70);
    d.expect("b64");
    std::string_view const verb = d.expect("init inval arrive arrive_drop expect_tx complete_tx test_wait try_wait");
    if (verb == "init") return decode_init(d);
    if (verb == "inval") return decode_inval(d);
    if (verb.starts_with("arrive")) return decode_arrive(d, verb == "arrive_drop");
    if (verb.ends_with("_tx")) return decode_transaction(d, verb == "expect_tx" ? 1 : -1);
    return decode_wait(d, verb == "try_wait");
}

} // namespace ptx
