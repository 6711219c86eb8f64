// `cvt`
#include "instructions/families.hpp"
#include "instructions/float_format.hpp"

#include <algorithm>

namespace ptx {
namespace {

constexpr std::string_view converted_types = "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 tf32 f32 f64 f16x2 bf16x2 "
                                             "e4m3x2 e5m2x2 e2m3x2 e3m2x2 e2m1x2 ue8m0x2";
constexpr std::string_view float_roundings = "rn rz rm rp", integer_roundings = "rni rzi rmi rpi";

struct Conversion {
    Type to, from;
    Reg result;
    std::array<Reg, 4> sources;
};

bool is_narrow(Type type) { return type.name.starts_with('e'); }

void require_narrow(Decoder const &d, Type type) {
    if (type.name == "e4m3x2" || type.name == "e5m2x2")
        d.require(89, d.target().sm == 89 ? 81 : 78);
    else
        d.require_blackwell_features();
}

double round_to_integer(double value, Rounding rounding) {
    switch (rounding) {
    case Rounding::zero: return std::trunc(value);
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    default: return std::nearbyint(value);
    }
}

__int128_t least(Type type) { return type.is_signed() ? -(__int128_t{1} << (type.bits - 1)) : 0; }
__int128_t greatest(Type type) { return low_bits(type.bits - type.is_signed()); }
__int128_t integer_value(Type type, u64 bits) { return Integers<u64>(type).key(bits) + least(type); }

Action between_integers(Decoder &d, Conversion c) {
    if (d.take("sat"))
        return each_lane(c.result, c.sources, [=](u64 a, u64, u64, u64) {
            return static_cast<u64>(std::clamp(integer_value(c.from, a), least(c.to), greatest(c.to)));
        });
    return by_width(Type{"", Type::untyped, c.sources[0].bits}, [&]<class From>(From) {
        return by_width(Type{"", Type::untyped, c.result.bits}, [&]<class To>(To) {
            using W = std::common_type_t<From, To>;
            return lanewise(c.result, c.sources, [from = Integers<W>(c.from), to = Integers<W>(c.to)](From a) {
                return static_cast<To>(to.extend(from.extend(a)));
            });
        });
    });
}

Action from_integer(Decoder &d, Conversion c) {
    Rounding const rounding = rounding_named(d.expect(float_roundings));
    bool const saturates = c.to.name != "bf16" && d.take("sat");
    if (c.to == types::f32) d.take("ftz");
    if (c.to == types::f32 && c.result.bits == 32 && c.sources[0].bits < 64 && rounding == Rounding::nearest &&
        !saturates)
        return lanewise(c.result, c.sources, [is = Integers<u32>(c.from)](u32 a) {
            return is.sign ? static_cast<float>(static_cast<s32>(is.extend(a))) : static_cast<float>(is.extend(a));
        });
    FloatFormat const format = FloatLayout(c.to).format;
    return each_lane(c.result, c.sources, [=](u64 a, u64, u64, u64) {
        __int128_t const whole = integer_value(c.from, a);
        double const volatile high = static_cast<double>(static_cast<s64>(whole >> 32)) * 0x1p32,
                              low = static_cast<u32>(whole);
        double const value = c.to == types::f64 ? with_host_rounding(rounding, [&] { return high + low; })
                                                : sum_rounded_to_odd(high, low, rounding);
        return format.code(saturates ? clamp_to_unit(value) : value, rounding);
    });
}

Action to_integer(Decoder &d, Conversion c) {
    Rounding const rounding = rounding_named(d.expect(integer_roundings));
    bool const flushes = c.from == types::f32 && d.take("ftz");
    d.take("sat");
    FloatFormat const format = FloatLayout(c.from).format;
    u64 const for_nan =
        c.from == types::f64 || c.to.bits == 64 ? Integers<u64>(c.to).extend(u64{1} << (c.to.bits - 1)) : 0;
    auto const lowest = static_cast<double>(least(c.to)), beyond = static_cast<double>(greatest(c.to) + 1);
    return each_lane(c.result, c.sources, [=](u64 a, u64, u64, u64) -> u64 {
        double const value = round_to_integer(format.value(flushes ? format.flush(a) : a), rounding);
        if (std::isnan(value)) return for_nan;
        if (value >= beyond) return static_cast<u64>(greatest(c.to));
        return value < 0 ? static_cast<s64>(std::max(value, lowest)) : static_cast<u64>(value);
    });
}

/// The modifiers of a conversion between floats.
struct Options {
    Rounding rounding = Rounding::nearest;
    bool to_integral = false, flushes = false, clamps = false, relu = false, finite = false;

    double adjust(double value) const {
        if (to_integral) value = round_to_integer(value, rounding);
        if (clamps) value = clamp_to_unit(value);
        return relu && value <= 0 ? 0 : value;
    }
};

Options take_narrow_options(Decoder &d, Conversion c) {
    bool const narrows = is_narrow(c.to);
    Type const narrow = narrows ? c.to : c.from, wide = narrows ? c.from : c.to;
    require_narrow(d, narrow);
    bool const is_f8 = FloatLayout(narrow).format.bits() == 8;
    if (narrows ? wide != types::f32 && !(is_f8 && wide.name == "f16x2") : wide.name != "f16x2")
        d.refuse("that pair of types is not modelled");
    d.expect("rn");
    if (narrows) d.expect("satfinite");
    return {.relu = d.take("relu"), .finite = narrows};
}

/// From f32 to the halves, their pairs and tf32.
Options take_packing_options(Decoder &d, Conversion c) {
    if (c.from != types::f32) d.refuse("that pair of types is not modelled");
    bool const is_tf32 = c.to.name == "tf32";
    Options options{.rounding = rounding_named(d.expect(is_tf32 ? "rna rn rz" : "rn rz"))};
    options.relu = options.rounding != Rounding::nearest_away && d.take("relu");
    options.finite = d.take("satfinite");
    d.require(80, options.finite ? 81 : 70);
    if (is_tf32 && options.rounding != Rounding::nearest_away) d.require(options.finite ? 100 : 90, 78);
    return options;
}

Options take_options(Decoder &d, Conversion c) {
    if (is_narrow(c.to) || is_narrow(c.from)) return take_narrow_options(d, c);
    if (c.to.name.ends_with("x2") || c.from.name.ends_with("x2") || c.to.name == "tf32" || c.from.name == "tf32" ||
        d.has("relu satfinite"))
        return take_packing_options(d, c);
    Options options;
    std::string_view name;
    if (c.to == c.from)
        name = d.take_any(integer_roundings);
    else if (c.to.bits < c.from.bits)
        name = d.expect(float_roundings);
    else if (c.to.bits == c.from.bits || c.from.name == "bf16")
        name = d.take_any(float_roundings);
    options.rounding = rounding_named(name);
    options.to_integral = name.ends_with('i');
    options.flushes = (c.to == types::f32 || c.from == types::f32) && d.take("ftz");
    options.clamps = c.to.name != "bf16" && d.take("sat");
    if (options.flushes && c.from.name == "bf16") d.require(90, 78);
    return options;
}

float widen_f16(u32 code) {
    u32 const magnitude = code & 0x7FFF;
    u32 bits = (magnitude << 13) + ((127 - 15) << 23);
    if (magnitude < 0x400) bits = std::bit_cast<u32>(static_cast<float>(static_cast<s32>(magnitude)) * 0x1p-24f);
    if (magnitude >= 0x7C00) bits |= 0x7F800000;
    return canonical(std::bit_cast<float>(bits | (code & 0x8000) << 16));
}

/// The conversions that inner loops use, if this is one.
Action common_conversion(Conversion c) {
    if (c.result.bits != c.to.bits || c.sources[0].bits != c.from.bits) return {};
    if (c.to == types::f64 && c.from == types::f32)
        return lanewise(c.result, c.sources, [](float a) -> double { return a; });
    if (c.to != types::f32) return {};
    if (c.from == types::f64)
        return lanewise(c.result, c.sources, [](double a) { return canonical(static_cast<float>(a)); });
    if (c.from.name == "f16") return lanewise(c.result, c.sources, [](u32 a) { return widen_f16(a); });
    if (c.from.name == "bf16") return lanewise(c.result, c.sources, [](u32 a) { return a << 16; });
    return {};
}

Action between_floats(Decoder &d, Conversion c) {
    Options const options = take_options(d, c);
    if (options.rounding == Rounding::nearest && !options.flushes && !options.clamps)
        if (Action common = common_conversion(c)) return common;
    FloatLayout const to(c.to), from(c.from);
    bool const flushes_input = options.flushes && c.from == types::f32,
               flushes_result = options.flushes && c.to == types::f32;
    int const padding = c.to.name == "tf32" ? 13 : 0;
    return each_lane(c.result, c.sources, [=](u64 a, u64 b, u64, u64) {
        u64 result = 0;
        for (int i = 0; i < to.count; ++i) {
            u64 const input = from.count == to.count ? from.element(a, i) : i ? a : b;
            double const value = options.adjust(from.format.value(flushes_input ? from.format.flush(input) : input));
            u64 const code = to.format.code(value, options.rounding, options.finite);
            result |= (flushes_result ? to.format.flush(code) : code) << (i * to.stride + padding);
        }
        return result;
    });
}

/// ue8m0 is the exponent field of an f32.
Action scales(Decoder &d, Conversion c) {
    d.require_blackwell_features();
    if (c.to.name == "bf16x2") {
        d.expect("rn");
        return each_lane(c.result, c.sources, [](u64 a, u64, u64, u64) {
            auto const widen = [](u64 code) -> u64 { return code == 0xFF ? 0x7FFF : code ? code << 7 : 0x40; };
            return widen(a & 0xFF) | widen(a >> 8 & 0xFF) << 16;
        });
    }
    bool const is_pair = c.from.name == "bf16x2";
    if (!is_pair && c.from != types::f32) d.refuse("that pair of types is not modelled");
    bool const up = d.expect("rz rp") == "rp", finite = d.take("satfinite");
    return each_lane(c.result, c.sources, [=](u64 a, u64 b, u64, u64) {
        auto const narrow = [=](u64 single) -> u64 {
            single &= 0x7FFFFFFF;
            if (single > 0x7F800000) return 0xFF;
            u64 const code = (single >> 23) + (up && single & 0x7FFFFF && single > 0x400000);
            return finite ? std::min<u64>(code, 0xFE) : code;
        };
        return narrow(is_pair ? a & 0xFFFF0000 : a) << 8 | narrow(is_pair ? a << 16 : b);
    });
}

} // namespace

Action decode_conversion(Decoder &d) {
    if (!d.is("cvt")) return {};
    if (d.has("pack rs")) d.refuse(".pack and .rs are not modelled");
    Conversion c{};
    c.to = d.expect_type(converted_types);
    c.from = d.expect_type(converted_types);
    d.allow_wider_registers();
    c.result = d.destination(0, c.to);
    c.sources = inputs(d, c.from, c.from == types::f32 && c.to.name.ends_with("x2") ? 2 : 1);
    if (c.to.name == "bf16" || c.from.name == "bf16") {
        if (c.to == types::f32 || c.from == types::f32)
            d.require(80, c.to == types::f32 ? 71 : 70);
        else
            d.require(90, 78);
    }
    if (c.to.is_integer() && c.from.is_integer()) return between_integers(d, c);
    if (c.to.is_integer() || c.from.is_integer()) {
        Type const other = c.to.is_integer() ? c.from : c.to;
        if (other.name.ends_with("x2") || other.name == "tf32") d.refuse("that pair of types is not modelled");
        return c.to.is_integer() ? to_integer(d, c) : from_integer(d, c);
    }
    return c.to.name == "ue8m0x2" || c.from.name == "ue8m0x2" ? scales(d, c) : between_floats(d, c);
}

} // namespace ptx
