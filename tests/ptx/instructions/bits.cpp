// Logic, shifts and fields of bits.
#include "instructions/families.hpp"
#include "instructions/lanewise.hpp"

#include <algorithm>

namespace ptx {
namespace {

Action logic(Decoder &d) {
    Type const type = d.expect_type("pred b16 b32 b64");
    Reg const to = d.destination(0, type);
    auto from = inputs(d, type, d.is("not") ? 1 : 2);
    if (d.is("not")) from[1] = d.constant(low_bits(type.bits), type.bits);
    return by_width(type, [&]<class W>(W) {
        if (d.is("and")) return lanewise(to, from, [](W a, W b) { return a & b; });
        if (d.is("or")) return lanewise(to, from, [](W a, W b) { return a | b; });
        return lanewise(to, from, [](W a, W b) { return a ^ b; });
    });
}

Action truth_table(Decoder &d) {
    d.expect("b32");
    s64 const table = d.integer(4);
    if (table < 0 || table > 255) d.refuse("the table has eight bits");
    return lanewise(d.destination(0, types::b32), inputs(d, types::b32, 3), [=](u32 a, u32 b, u32 c) {
        u32 result = 0;
        for (int row = 0; row < 8; ++row)
            result |=
                -static_cast<u32>(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
        return result;
    });
}

Action shift(Decoder &d) {
    Type const type = d.expect_type(d.is("shl") ? "b16 b32 b64" : "b16 b32 b64 u16 u32 u64 s16 s32 s64");
    Reg const to = d.destination(0, type);
    std::array<Reg, 4> const from{d.source(1, type), d.source(2, types::u32)};
    return by_width(type, [&]<class W>(W) {
        constexpr u32 width = sizeof(W) * 8;
        Integers<W> const is(type);
        if (d.is("shl")) return lanewise(to, from, [](W a, u32 by) -> W { return by < width ? a << by : 0; });
        if (!is.sign) return lanewise(to, from, [=](W a, u32 by) -> W { return by < width ? (a & is.mask) >> by : 0; });
        return lanewise(to, from, [=](W a, u32 by) -> W {
            return static_cast<std::make_signed_t<W>>(is.extend(a)) >> (by < width ? by : width - 1);
        });
    });
}

Action funnel_shift(Decoder &d) {
    bool const left = d.expect("l r") == "l", clamps = d.expect("clamp wrap") == "clamp";
    d.expect("b32");
    return lanewise(d.destination(0, types::b32), inputs(d, types::b32, 3), [=](u32 low, u32 high, u32 by) {
        by = clamps ? std::min(by, 32u) : by & 31;
        return static_cast<u32>((u64{high} << 32 | low) >> (left ? 32 - by : by));
    });
}

Action permute(Decoder &d) {
    struct Mode {
        std::string_view name;
        u64 selectors; ///< Those of the default mode, for each value of the low two bits of `c`.
    };
    static constexpr Mode modes[] = {{"f4e", 0x6543'5432'4321'3210}, {"b4e", 0x0123'7012'6701'5670},
                                     {"rc8", 0x3333'2222'1111'0000}, {"ecl", 0x3333'3222'3211'3210},
                                     {"ecr", 0x3210'2210'1110'0000}, {"rc16", 0x3232'1010'3232'1010}};
    d.expect("b32");
    u64 selectors = 0;
    for (Mode const &mode : modes)
        if (!selectors && d.take(mode.name)) selectors = mode.selectors;
    return lanewise(d.destination(0, types::b32), inputs(d, types::b32, 3), [=](u32 a, u32 b, u32 c) {
        if (selectors) c = static_cast<u32>(selectors >> (c & 3) * 16);
        u32 result = 0;
        for (int at = 0; at < 32; at += 8, c >>= 4) {
            u32 const byte = (c & 4 ? b : a) >> (c & 3) * 8 & 0xFF;
            result |= (c & 8 ? (byte >> 7) * 0xFF : byte) << at;
        }
        return result;
    });
}

Action extract_field(Decoder &d) {
    Type const type = d.expect_type("u32 u64 s32 s64");
    std::array<Reg, 4> const from{d.source(1, type), d.source(2, types::u32), d.source(3, types::u32)};
    bool const is_signed = type.is_signed();
    return by_width(type, [&]<class W>(W) {
        return lanewise(d.destination(0, type), from, [=](W a, u32 start, u32 length) -> W {
            constexpr u32 width = sizeof(W) * 8;
            start &= 0xFF;
            length &= 0xFF;
            u32 const end = std::min(start + length, width);
            W const fill = is_signed && length ? -(a >> (end - 1) & 1) : 0;
            if (start >= end) return fill;
            W const mask = ~W{0} >> (width - (end - start));
            return (a >> start & mask) | (fill & ~mask);
        });
    });
}

Action insert_field(Decoder &d) {
    Type const type = d.expect_type("b32 b64");
    auto from = inputs(d, type, 2);
    from[2] = d.source(3, types::u32);
    from[3] = d.source(4, types::u32);
    return each_lane(d.destination(0, type), from, [](u64 field, u64 base, u64 start, u64 length) {
        start &= 0xFF;
        if (start >= 64) return base;
        u64 const mask = low_bits(static_cast<int>(length & 0xFF)) << start;
        return (base & ~mask) | (field << start & mask);
    });
}

Action count(Decoder &d) {
    Type const type = d.expect_type("b32 b64");
    Reg const to = d.destination(0, types::u32);
    auto const from = inputs(d, type, 1);
    if (d.is("clz"))
        return each_lane(to, from, [=](u64 a, u64, u64, u64) -> u64 { return type.bits - std::bit_width(a); });
    return by_width(type, [&]<class W>(W) { return lanewise(to, from, [](W a) -> u32 { return std::popcount(a); }); });
}

Action find_top_bit(Decoder &d) {
    bool const as_shift = d.take("shiftamt");
    Type const type = d.expect_type("u32 u64 s32 s64");
    return each_lane(d.destination(0, types::u32), inputs(d, type, 1),
                     [=, is = Integers<u64>(type)](u64 a, u64, u64, u64) -> u64 {
                         u64 const width = std::bit_width(a & is.sign ? ~a & is.mask : a);
                         return width && as_shift ? type.bits - width : width - 1;
                     });
}

Action reverse(Decoder &d) {
    Type const type = d.expect_type("b32 b64");
    return each_lane(d.destination(0, type), inputs(d, type, 1), [=](u64 a, u64, u64, u64) {
        u64 result = 0;
        for (int bit = 0; bit < type.bits; ++bit) result = result << 1 | (a >> bit & 1);
        return result;
    });
}

Action is_zero(Decoder &d) {
    Type const type = d.expect_type("b16 b32 b64");
    return each_lane(d.destination(0, type), inputs(d, type, 1), [](u64 a, u64, u64, u64) -> u64 { return !a; });
}

Action extend_field(Decoder &d) {
    d.require(70, 76);
    bool const clamps = d.expect("clamp wrap") == "clamp";
    Type const type = d.expect_type("u32 s32");
    return each_lane(d.destination(0, type), inputs(d, type, 2), [=](u64 a, u64 length, u64, u64) -> u64 {
        if (clamps && length >= 32) return a;
        return length % 32 ? Integers<u64>(Type{"", type.kind, static_cast<int>(length % 32)}).extend(a) : 0;
    });
}

Action make_mask(Decoder &d) {
    d.require(70, 76);
    bool const clamps = d.expect("clamp wrap") == "clamp";
    d.expect("b32");
    return each_lane(d.destination(0, types::b32), inputs(d, types::b32, 2), [=](u64 start, u64 length, u64, u64) {
        auto const limit = [=](u64 n) { return static_cast<int>(clamps ? std::min<u64>(n, 32) : n % 32); };
        return low_bits(limit(length)) << limit(start);
    });
}

} // namespace

Action decode_bits(Decoder &d) {
    if (d.is("and or xor not")) return logic(d);
    if (d.is("shl shr")) return shift(d);
    if (d.is("lop3")) return truth_table(d);
    if (d.is("shf")) return funnel_shift(d);
    if (d.is("prmt")) return permute(d);
    if (d.is("bfe")) return extract_field(d);
    if (d.is("bfi")) return insert_field(d);
    if (d.is("popc clz")) return count(d);
    if (d.is("bfind")) return find_top_bit(d);
    if (d.is("brev")) return reverse(d);
    if (d.is("cnot")) return is_zero(d);
    if (d.is("szext")) return extend_field(d);
    if (d.is("bmsk")) return make_mask(d);
    return {};
}

} // namespace ptx
