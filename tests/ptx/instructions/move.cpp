// Moves between registers, and of addresses between spaces.
#include "instructions/families.hpp"
#include "instructions/lanewise.hpp"

namespace ptx {
namespace {

Type part_of(Decoder const &d, Type whole, std::size_t count) {
    if (whole.kind != Type::untyped || (count != 2 && count != 4) || whole.bits / count < 8)
        d.refuse("the type cannot be cut into that many parts");
    return *find_type("b" + std::to_string(whole.bits / count));
}

Action pack(Decoder &d, Type type) {
    std::size_t const count = d.operand(1).parts.size();
    Type const part = part_of(d, type, count);
    std::vector<Reg> const parts = d.sources(1, part, count);
    Reg const to = d.destination(0, type);
    int const bits = part.bits;
    if (count == 4)
        return each_lane(to, {parts[0], parts[1], parts[2], parts[3]},
                         [=](u64 a, u64 b, u64 c, u64 e) { return a | b << bits | c << 2 * bits | e << 3 * bits; });
    return by_width(type, [&]<class W>(W) {
        return lanewise(to, {parts[0], parts[1]}, [=, mask = static_cast<u32>(low_bits(bits))](u32 a, u32 b) {
            return (a & mask) | W{b} << bits;
        });
    });
}

Action unpack(Decoder &d, Type type) {
    std::size_t const count = d.operand(0).parts.size();
    Type const part = part_of(d, type, count);
    return by_width(type, [&]<class W>(W) -> Action {
        return [parts = d.destinations(0, part, count), from = d.source(1, type), bits = part.bits](Warp &warp) {
            for (int shift = 0; Reg const to : parts) {
                u32 values[warp_size];
                for (int lane = 0; lane < warp_size; ++lane)
                    values[lane] = static_cast<u32>(warp.lanes<W>(from)[lane] >> shift);
                commit(warp, to, values);
                shift += bits;
            }
            return Step::next;
        };
    });
}

Action add_constant(Decoder &d, Type type, u64 added) {
    return by_width(type, [&]<class W>(W) {
        return lanewise(d.destination(0, type), inputs(d, type, 1), [=](W a) { return static_cast<W>(a + added); });
    });
}

Action move(Decoder &d) {
    Type const type = d.expect_type("pred b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64");
    if (d.operand(0).kind == Operand::vector) return unpack(d, type);
    if (d.operand(1).kind == Operand::vector) return pack(d, type);
    return add_constant(d, type, 0);
}

Space expect_space(Decoder &d) {
    Space const space = d.take_space();
    if (space == Space::generic) d.refuse("it needs a state space");
    return space;
}

} // namespace

Action decode_move(Decoder &d) {
    if (d.is("mov")) return move(d);
    if (d.is("cvta")) {
        bool const from_generic = d.take("to");
        u64 const base = window(expect_space(d));
        return add_constant(d, d.expect_type("u64"), from_generic ? -base : base);
    }
    if (d.is("isspacep"))
        return each_lane(d.destination(0, types::pred), inputs(d, types::u64, 1),
                         [space = expect_space(d)](u64 at, u64, u64, u64) -> u64 { return space_of(at) == space; });
    return {};
}

} // namespace ptx
