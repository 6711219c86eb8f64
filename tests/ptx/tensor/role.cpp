// elect and setmaxnreg, with which threads and warps take different roles.
#include "tensor/families.hpp"
#include "tensor/warpgroup.hpp"

namespace ptx {
namespace {

Action decode_elect(Decoder &d) {
    d.require(90, 80);
    d.expect("sync");
    Operand const &results = d.operand(0);
    if (results.kind != Operand::pair) d.refuse("it needs the results d|p");
    Reg const who = d.destination(results.parts[0], types::b32), chosen = d.destination(results.parts[1], types::pred);
    Reg const members = d.source(1, types::b32);
    d.gather(members);
    return [=](Warp &warp) {
        std::array<int, warp_size> leaders{};
        for (int lane : Lanes{warp.active}) leaders[lane] = *Lanes{warp.lanes(members)[lane] & warp.active};
        for (int lane : Lanes{warp.active}) {
            warp.set(who, lane, leaders[lane]);
            warp.set(chosen, lane, lane == leaders[lane]);
        }
        return Step::next;
    };
}

/// What each warp has asked for. What it starts with is ptxas's choice, so until then it counts as none.
struct RegisterShares : FamilyState {
    static constexpr s64 in_all = 65536 / warp_size;
    std::array<s64, warp_size> of_warp{};
    s64 taken = 0;
};

Action decode_setmaxnreg(Decoder &d) {
    require_variant(d, 90, 121, 80);
    take_sync_aligned(d);
    d.expect("u32");
    bool const grows = d.expect("inc dec") == "inc";
    s64 const count = d.integer(0);
    if (count < 24 || count > 256 || count % 8) d.refuse("it needs a multiple of 8 from 24 to 256");
    return [=](Warp &warp) {
        auto &shares = warp.block->states.get<RegisterShares>();
        s64 &share = shares.of_warp[warp.index];
        if (share && (grows ? count < share : count > share))
            warp.fault(FaultKind::illegal, "the warp has " + std::to_string(share) + " registers");
        if (shares.taken + count - share > RegisterShares::in_all) return Step::wait;
        keep_in_step(warp);
        shares.taken += count - share;
        share = count;
        return Step::next;
    };
}

} // namespace

Action decode_role(Decoder &d) {
    if (d.is("elect")) return decode_elect(d);
    return d.is("setmaxnreg") ? decode_setmaxnreg(d) : Action{};
}

} // namespace ptx
