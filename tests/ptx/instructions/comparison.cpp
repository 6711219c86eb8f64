// Comparison and selection.
#include "instructions/families.hpp"
#include "instructions/float_format.hpp"

namespace ptx {
namespace {

/// The outcomes of a comparison. A relation is the set of those for which it holds.
constexpr u32 less = 1, equal = 2, greater = 4, unordered = 8;
constexpr std::string_view compared_types = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64";

template <class T>
u32 outcome(T a, T b) {
    return a < b ? less : a == b ? equal : a > b ? greater : unordered;
}

bool is_float(Type type) { return type.kind == Type::floating || type.kind == Type::packed; }

u32 take_relation(Decoder &d, Type type) {
    std::string_view const name = d.expect(is_float(type) ? "eq ne lt le gt ge equ neu ltu leu gtu geu num nan"
                                           : type.kind == Type::untyped ? "eq ne"
                                           : type.is_signed()           ? "eq ne lt le gt ge"
                                                                        : "eq ne lt le gt ge lo ls hi hs");
    static constexpr std::pair<std::string_view, u32> relations[] = {{"eq", equal},
                                                                     {"ne", less | greater},
                                                                     {"lt", less},
                                                                     {"le", less | equal},
                                                                     {"gt", greater},
                                                                     {"ge", greater | equal},
                                                                     {"lo", less},
                                                                     {"ls", less | equal},
                                                                     {"hi", greater},
                                                                     {"hs", greater | equal},
                                                                     {"num", less | equal | greater},
                                                                     {"nan", unordered}};
    for (auto [stem, outcomes] : relations)
        if (name.starts_with(stem)) return outcomes | (name.ends_with('u') ? unordered : 0);
    return 0;
}

/// All that `set` and `setp` can ask.
struct Comparison {
    Comparison(Decoder &d, Type compared)
        : type(compared), layout(compared), relation(take_relation(d, compared)), from(inputs(d, compared, 2)) {
        bool const is_bf16 = type.name.starts_with("bf16");
        if (is_bf16) d.require(90, 78);
        flushes = is_float(type) && type != types::f64 && !is_bf16 && d.take("ftz");
        std::string_view const name = d.take_any("and or xor");
        if (name.empty()) return;
        combination = name[0];
        Operand other = d.operand(3);
        negated = std::exchange(other.negated, false);
        from[2] = d.source(other, types::pred);
    }

    bool holds(u64 a, u64 b, int index) const {
        if (!is_float(type)) return relation & outcome(Integers<u64>(type).key(a), Integers<u64>(type).key(b));
        auto const read = [&](u64 word) {
            u64 const code = layout.element(word, index);
            return layout.format.value(flushes ? layout.format.flush(code) : code);
        };
        return relation & outcome(read(a), read(b));
    }

    bool combine(bool result, u64 other) const {
        bool const c = (other != 0) != negated;
        return combination == 'a' ? result && c : combination == 'o' ? result || c : combination ? result != c : result;
    }

    Type type;
    FloatLayout layout;
    u32 relation;
    std::array<Reg, 4> from;
    bool flushes = false, negated = false;
    char combination = 0;
};

Action set_predicate(Decoder &d) {
    Comparison const c(d, d.expect_type(compared_types));
    Operand const &written = d.operand(0);
    bool const is_pair = written.kind == Operand::pair;
    Reg const to = d.destination(is_pair ? written.parts[0] : written, types::pred);
    if (!is_pair && !c.combination && !c.flushes) {
        u32 const relation = c.relation;
        if (c.type == types::f32)
            return lanewise(to, c.from, [=](float a, float b) -> u32 { return (relation & outcome(a, b)) != 0; });
        if (!is_float(c.type))
            return by_width(c.type, [&]<class W>(W) {
                return lanewise(to, c.from, [=, is = Integers<W>(c.type)](W a, W b) -> u32 {
                    return (relation & outcome(is.key(a), is.key(b))) != 0;
                });
            });
    }
    Reg const second = is_pair ? d.destination(written.parts[1], types::pred) : Reg{};
    return [=](Warp &warp) {
        for (int lane : Lanes{warp.active}) {
            u64 const a = warp.get(c.from[0], lane), b = warp.get(c.from[1], lane), other = warp.get(c.from[2], lane);
            bool const first = c.holds(a, b, 0);
            warp.set(to, lane, c.combine(first, other));
            warp.set(second, lane, c.combine(c.layout.count == 2 ? c.holds(a, b, 1) : !first, other));
        }
        return Step::next;
    };
}

Action set_value(Decoder &d) {
    Type const type = d.expect_type("u16 s16 u32 s32 f16 f16x2 bf16 bf16x2 f32");
    Comparison const c(d, d.expect_type(compared_types));
    int const stride = type.bits / c.layout.count;
    u64 const truth = is_float(type) ? FloatLayout(type).format.code(1) : low_bits(stride);
    return each_lane(d.destination(0, type), c.from, [=](u64 a, u64 b, u64 other, u64) {
        u64 result = 0;
        for (int i = 0; i < c.layout.count; ++i)
            if (c.combine(c.holds(a, b, i), other)) result |= truth << i * stride;
        return result;
    });
}

Action select(Decoder &d) {
    Type const type = d.expect_type("b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64");
    auto from = inputs(d, type, 2);
    from[2] = d.source(3, types::pred);
    return by_width(type, [&]<class W>(W) {
        return lanewise(d.destination(0, type), from, [](W a, W b, u32 first) { return first & 1 ? a : b; });
    });
}

Action classify(Decoder &d) {
    std::string_view const name = d.expect("finite infinite number notanumber normal subnormal");
    Type const type = d.expect_type("f32 f64");
    FloatFormat const format = FloatLayout(type).format;
    // Each class is a range of magnitudes, but that zero counts as normal.
    u64 const least_normal = u64{1} << format.mantissa_bits;
    u64 first = 0, last = format.largest();
    if (name == "infinite") first = last = format.infinity();
    if (name == "number") last = format.infinity();
    if (name == "notanumber") first = format.infinity() + 1, last = format.nan();
    if (name == "subnormal") first = 1, last = least_normal - 1;
    bool const is_normal = name == "normal";
    return each_lane(d.destination(0, types::pred), inputs(d, type, 1), [=](u64 a, u64, u64, u64) -> u64 {
        a &= ~format.sign();
        return a >= first && a <= last && !(is_normal && a && a < least_normal);
    });
}

} // namespace

Action decode_comparison(Decoder &d) {
    if (d.is("setp")) return set_predicate(d);
    if (d.is("set")) return set_value(d);
    if (d.is("selp")) return select(d);
    if (d.is("testp")) return classify(d);
    return {};
}

} // namespace ptx
