// Integer arithmetic.
#include "instructions/families.hpp"
#include "instructions/lanewise.hpp"

#include <algorithm>

namespace ptx {
namespace {

constexpr std::string_view integer_types = "u16 u32 u64 s16 s32 s64";

/// Each thread's carry flag, for `add.cc` and its kin.
struct Carries : FamilyState {
    LaneMask set = 0;
};

/// The whole product of two integers of a type.
__uint128_t product(Type type, u64 a, u64 b) {
    Integers<u64> const is(type);
    if (!type.is_signed()) return __uint128_t{a} * b;
    return static_cast<__int128_t>(static_cast<s64>(is.extend(a))) * static_cast<s64>(is.extend(b));
}

/// `addc`, `subc`, `madc`, and the plain ones with `.cc`.
Action with_carry(Decoder &d, std::string_view op, bool takes_carry) {
    bool const gives_carry = d.take("cc"), multiplies = op == "mad", subtracts = op == "sub";
    bool const high = multiplies && d.expect("lo hi") == "hi";
    Type const type = d.expect_type("u32 s32 u64 s64");
    Reg const to = d.destination(0, type);
    auto const from = inputs(d, type, multiplies ? 3 : 2);
    return [=](Warp &warp) {
        LaneMask &carries = warp.states.get<Carries>().set;
        for (int lane : Lanes{warp.active}) {
            u64 a = warp.get(from[0], lane), b = warp.get(from[1], lane);
            if (multiplies) {
                a = static_cast<u64>(product(type, a, b) >> (high ? type.bits : 0)) & low_bits(type.bits);
                b = warp.get(from[2], lane);
            }
            u32 const carry = takes_carry ? carries >> lane & 1 : 0;
            __uint128_t const sum = subtracts ? __uint128_t{a} - b - carry : __uint128_t{a} + b + carry;
            warp.set(to, lane, static_cast<u64>(sum));
            if (gives_carry) carries = (carries & ~(1u << lane)) | (static_cast<u32>(sum >> type.bits) & 1) << lane;
        }
        return Step::next;
    };
}

Action add_or_subtract(Decoder &d) {
    bool const subtracts = d.opcode() == "sub", saturates = d.take("sat");
    Type const type = d.expect_type(saturates   ? "s32"
                                    : subtracts ? integer_types
                                                : "u16 u32 u64 s16 s32 s64 u16x2 s16x2");
    Reg const to = d.destination(0, type);
    auto const from = inputs(d, type, 2);
    if (type.kind == Type::packed) {
        d.require(90, 80);
        return lanewise(to, from, [](u32 a, u32 b) { return ((a + b) & 0xFFFF) | ((a >> 16) + (b >> 16)) << 16; });
    }
    if (saturates)
        return each_lane(to, from, [=](u64 a, u64 b, u64, u64) -> u64 {
            s64 const x = static_cast<s32>(a), y = static_cast<s32>(b);
            return std::clamp<s64>(subtracts ? x - y : x + y, INT32_MIN, INT32_MAX);
        });
    return by_width(type, [&]<class W>(W) {
        return subtracts ? lanewise(to, from, [](W a, W b) { return a - b; })
                         : lanewise(to, from, [](W a, W b) { return a + b; });
    });
}

Action multiply(Decoder &d) {
    std::string_view const part = d.expect("lo hi wide");
    Type const type = d.expect_type(part == "wide" ? "u16 u32 s16 s32" : integer_types);
    Type const result = part != "wide" ? type : type.bits == 16 ? types::u32 : types::u64;
    Reg const to = d.destination(0, result);
    auto from = inputs(d, type, 2);
    from[2] = d.opcode() == "mad" ? d.source(3, result) : d.constant(0, result.bits);
    if (part == "hi")
        return each_lane(
            to, from, [=](u64 a, u64 b, u64 c, u64) { return static_cast<u64>(product(type, a, b) >> type.bits) + c; });
    return by_width(result, [&]<class W>(W) {
        if (part == "lo") return lanewise(to, from, [](W a, W b, W c) { return a * b + c; });
        return lanewise(to, from,
                        [is = Integers<W>(type)](u32 a, u32 b, W c) { return is.extend(a) * is.extend(b) + c; });
    });
}

Action multiply_24(Decoder &d) {
    int const shift = d.expect("lo hi") == "hi" ? 16 : 0;
    Type const type = d.expect_type("u32 s32");
    auto from = inputs(d, type, 2);
    from[2] = d.opcode() == "mad24" ? d.source(3, type) : d.constant(0, 32);
    Integers<u64> const is(Type{"", type.kind, 24});
    return each_lane(d.destination(0, type), from,
                     [=](u64 a, u64 b, u64 c, u64) { return (is.extend(a) * is.extend(b) >> shift) + c; });
}

Action divide(Decoder &d) {
    Type const type = d.expect_type(integer_types);
    bool const wants_remainder = d.opcode() == "rem";
    Integers<u64> const is(type);
    return each_lane(d.destination(0, type), inputs(d, type, 2), [=](u64 a, u64 b, u64, u64) -> u64 {
        if (!b) return ~u64{0}; // Unspecified, but no fault: compilers divide ahead of the test.
        if (!is.sign) return wants_remainder ? a % b : a / b;
        s64 const x = static_cast<s64>(is.extend(a)), y = static_cast<s64>(is.extend(b));
        if (y == -1) return wants_remainder ? 0 : -a;
        return wants_remainder ? x % y : x / y;
    });
}

Action least_or_greatest(Decoder &d) {
    bool const greatest = d.opcode() == "max", relu = d.take("relu");
    Type const type = d.expect_type(relu ? "s32 s16x2" : "u16 u32 u64 s16 s32 s64 u16x2 s16x2");
    Reg const to = d.destination(0, type);
    auto const from = inputs(d, type, 2);
    if (!relu && type.kind != Type::packed)
        return by_width(type, [&]<class W>(W) {
            return lanewise(to, from, [=, is = Integers<W>(type)](W a, W b) {
                return (is.key(a) > is.key(b)) == greatest ? a : b;
            });
        });
    d.require(90, 80);
    Type const element = *find_type(type.name.substr(0, 3));
    return each_lane(to, from, [=, is = Integers<u64>(element)](u64 a, u64 b, u64, u64) {
        u64 result = 0;
        for (int at = 0; at < 32; at += element.bits) {
            u64 const chosen = ((is.key(a >> at) > is.key(b >> at)) == greatest ? a : b) >> at & is.mask;
            if (!(relu && chosen & is.sign)) result |= chosen << at;
        }
        return result;
    });
}

Action negate(Decoder &d) {
    Type const type = d.expect_type("s16 s32 s64");
    bool const always = d.opcode() == "neg";
    return by_width(type, [&]<class W>(W) {
        return lanewise(d.destination(0, type), inputs(d, type, 1),
                        [=, is = Integers<W>(type)](W a) { return always || a & is.sign ? -a : a; });
    });
}

Action absolute_difference(Decoder &d) {
    Type const type = d.expect_type(integer_types);
    return each_lane(d.destination(0, type), inputs(d, type, 3), [is = Integers<u64>(type)](u64 a, u64 b, u64 c, u64) {
        return c + (is.key(a) < is.key(b) ? is.key(b) - is.key(a) : is.key(a) - is.key(b));
    });
}

Action dot_product(Decoder &d) {
    d.require(61, 50);
    bool const has_four = d.opcode() == "dp4a";
    int const skipped = !has_four && d.expect("lo hi") == "hi" ? 16 : 0;
    Integers<u32> const as(Type{"", d.expect_type("u32 s32").kind, has_four ? 8 : 16});
    Integers<u32> const bs(Type{"", d.expect_type("u32 s32").kind, 8});
    Reg const to = d.destination(0, types::u32);
    auto const from = inputs(d, types::u32, 3);
    if (has_four)
        return lanewise(to, from, [=](u32 a, u32 b, u32 c) {
            for (int at = 0; at < 32; at += 8) c += as.extend(a >> at) * bs.extend(b >> at);
            return c;
        });
    return lanewise(to, from, [=](u32 a, u32 b, u32 c) {
        return c + as.extend(a) * bs.extend(b >> skipped) + as.extend(a >> 16) * bs.extend(b >> (skipped + 8));
    });
}

} // namespace

Action decode_integer(Decoder &d) {
    std::string_view const op = d.opcode();
    if (d.is("addc subc madc")) return with_carry(d, op.substr(0, 3), true);
    if (d.is("add sub mad") && d.has("cc")) return with_carry(d, op, false);
    if (d.is("add sub")) return add_or_subtract(d);
    if (d.is("mul mad")) return multiply(d);
    if (d.is("mul24 mad24")) return multiply_24(d);
    if (d.is("div rem")) return divide(d);
    if (d.is("min max")) return least_or_greatest(d);
    if (d.is("neg abs")) return negate(d);
    if (d.is("sad")) return absolute_difference(d);
    if (d.is("dp4a dp2a")) return dot_product(d);
    return {};
}

} // namespace ptx
