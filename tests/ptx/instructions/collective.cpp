// Exchanges between the lanes of a warp. None of them orders memory.
#include "instructions/families.hpp"
#include "instructions/lanewise.hpp"

namespace ptx {
namespace {

Reg take_members(Decoder &d, std::size_t index) {
    d.expect("sync");
    Reg const members = d.source(index, types::b32);
    d.gather(members);
    return members;
}

/// `d`, or `d|p`. Without `p` the second is the sink.
std::pair<Reg, Reg> result_and_predicate(Decoder &d) {
    Operand const &written = d.operand(0);
    if (written.kind != Operand::pair) return {d.destination(written, types::b32), Reg{}};
    return {d.destination(written.parts[0], types::b32), d.destination(written.parts[1], types::pred)};
}

Action shuffle(Decoder &d) {
    Reg const members = take_members(d, 4);
    char const mode = d.expect("up down bfly idx")[0];
    d.expect("b32");
    return [=, to = result_and_predicate(d), from = inputs(d, types::b32, 3)](Warp &warp) {
        u32 values[warp_size]{}, in_range[warp_size]{};
        for (int lane : Lanes{warp.active}) {
            int const b = static_cast<int>(warp.lanes(from[1])[lane] & 31),
                      c = static_cast<int>(warp.lanes(from[2])[lane] & 0x1F1F);
            int const segment = c >> 8, first = lane & segment, limit = first | (c & 31 & ~segment);
            int other = mode == 'u'   ? lane - b
                        : mode == 'd' ? lane + b
                        : mode == 'b' ? lane ^ b
                                      : first | (b & ~segment);
            in_range[lane] = mode == 'u' ? other >= limit : other <= limit;
            if (!in_range[lane]) other = lane;
            // Reading a lane that takes no part is allowed, but gives no value to rely on.
            bool const takes_part = (warp.active & warp.lanes(members)[lane]) >> other & 1;
            values[lane] = takes_part ? warp.lanes(from[0])[other] : junk;
        }
        commit(warp, to.first, values);
        commit(warp, to.second, in_range);
        return Step::next;
    };
}

/// A lane's result, from the lanes that take part with it.
using Summary = std::function<u32(Warp const &warp, int lane, LaneMask group)>;

Action summarise(Reg to, Reg members, Summary summary) {
    return [to, members, summary = std::move(summary)](Warp &warp) {
        u32 values[warp_size]{};
        for (int lane : Lanes{warp.active}) values[lane] = summary(warp, lane, warp.active & warp.lanes(members)[lane]);
        commit(warp, to, values);
        return Step::next;
    };
}

LaneMask lanes_with(Warp const &warp, LaneMask group, Reg reg, u64 value) {
    LaneMask found = 0;
    for (int lane : Lanes{group}) found |= LaneMask{warp.get(reg, lane) == value} << lane;
    return found;
}

Action vote(Decoder &d) {
    Reg const members = take_members(d, 2);
    std::string_view const mode = d.expect("all any uni ballot");
    Reg const to = d.destination(0, d.expect_type(mode == "ballot" ? "b32" : "pred"));
    Operand voter = d.operand(1);
    bool const negated = std::exchange(voter.negated, false);
    Reg const from = d.source(voter, types::pred);
    bool const is_ballot = mode == "ballot", is_any = mode == "any", may_be_none = mode == "uni";
    return summarise(to, members, [=](Warp const &warp, int, LaneMask group) -> u32 {
        LaneMask const ayes = lanes_with(warp, group, from, !negated);
        return is_ballot ? ayes : is_any ? ayes != 0 : ayes == group || (may_be_none && !ayes);
    });
}

Action match(Decoder &d) {
    d.require(70, 60);
    Reg const members = take_members(d, 2);
    d.expect("any");
    Reg const from = d.source(1, d.expect_type("b32 b64"));
    return summarise(d.destination(0, types::b32), members, [=](Warp const &warp, int lane, LaneMask group) {
        return lanes_with(warp, group, from, warp.get(from, lane));
    });
}

Action reduce(Decoder &d) {
    d.require(80, 70);
    Reg const members = take_members(d, 2);
    bool const is_logic = d.has("and or xor");
    char const op = d.expect("add min max and or xor")[1];
    Type const type = d.expect_type(is_logic ? "b32" : "u32 s32");
    Reg const from = d.source(1, type);
    auto const combine = [op, is = Integers<u32>(type)](u32 a, u32 b) {
        switch (op) { // The operations differ in their second letters.
        case 'd': return a + b;
        case 'i': return is.key(a) < is.key(b) ? a : b;
        case 'a': return is.key(a) > is.key(b) ? a : b;
        case 'n': return a & b;
        case 'r': return a | b;
        default: return a ^ b;
        }
    };
    return summarise(d.destination(0, type), members, [=](Warp const &warp, int lane, LaneMask group) {
        u32 result = warp.lanes(from)[lane];
        for (int other : Lanes{group & ~(1u << lane)}) result = combine(result, warp.lanes(from)[other]);
        return result;
    });
}

} // namespace

Action decode_collective(Decoder &d) {
    if (d.is("shfl")) return shuffle(d);
    if (d.is("vote")) return vote(d);
    if (d.is("match")) return match(d);
    if (d.is("redux")) return reduce(d);
    if (d.is("activemask"))
        return summarise(d.destination(0, d.expect_type("b32")), d.constant(all_lanes, 32),
                         [](Warp const &, int, LaneMask group) { return group; });
    return {};
}

} // namespace ptx
