// Floating-point arithmetic. An approximate instruction gives the nearest value, which is better than a card's.
#include "instructions/families.hpp"
#include "instructions/float_format.hpp"

namespace ptx {
namespace {

constexpr std::string_view float_types = "f16 f16x2 bf16 bf16x2 f32 f32x2 f64";

/// What happens to each element before and after the operation.
struct Form {
    Type type;
    Rounding rounding = Rounding::nearest;
    bool flushes = false, saturates = false, relu = false;

    bool is_plain() const { return rounding == Rounding::nearest && !flushes && !saturates && !relu; }
    bool is_f16() const { return type.name.starts_with("f16"); }
    bool is_bf16() const { return type.name.starts_with("bf16"); }
    bool is_half() const { return is_f16() || is_bf16(); }
};

/// Takes the type, and `.ftz` where all instructions allow it.
Form take_form(Decoder &d, std::string_view types) {
    Form form{d.expect_type(types)};
    if (form.is_f16()) d.require(53);
    if (form.is_bf16()) d.require(80, 70);
    if (form.type.name == "f32x2") d.require(100, 86);
    form.flushes = form.type != types::f64 && !form.is_bf16() && d.take("ftz");
    return form;
}

using Operation = double (*)(double a, double b, double c, Rounding rounding);

Action elementwise(Decoder &d, Form form, int count, Operation operation) {
    FloatLayout const layout(form.type);
    return each_lane(d.destination(0, form.type), inputs(d, form.type, count), [=](u64 a, u64 b, u64 c, u64) {
        FloatFormat const &format = layout.format;
        u64 result = 0;
        for (int i = 0; i < layout.count; ++i) {
            auto const read = [&](u64 word) {
                return format.value(form.flushes ? format.flush(layout.element(word, i)) : layout.element(word, i));
            };
            double value = operation(read(a), count > 1 ? read(b) : 0, count > 2 ? read(c) : 0, form.rounding);
            if (form.saturates) value = clamp_to_unit(value);
            if (form.relu && value <= 0) value = 0;
            u64 const code = format.code(value, form.rounding);
            result |= (form.flushes ? format.flush(code) : code) << i * layout.stride;
        }
        return result;
    });
}

template <class T>
T finished(T value) {
    if constexpr (sizeof(T) == 4) return canonical(value);
    return value;
}

template <class T>
Action on_host(Decoder &d, Type type, int count) {
    Reg const to = d.destination(0, type);
    auto const from = inputs(d, type, count);
    if (d.is("add")) return lanewise(to, from, [](T a, T b) { return finished(a + b); });
    if (d.is("sub")) return lanewise(to, from, [](T a, T b) { return finished(a - b); });
    if (d.is("mul")) return lanewise(to, from, [](T a, T b) { return finished(a * b); });
    if (d.is("div")) return lanewise(to, from, [](T a, T b) { return finished(a / b); });
    return lanewise(to, from, [](T a, T b, T c) { return finished(std::fma(a, b, c)); });
}

/// For formats up to f32. Their products are exact in a double, and their quotients and roots too near the truth for
/// the second rounding to go wrong.
Operation narrow_operation(Decoder const &d) {
    if (d.is("add")) return [](double a, double b, double, Rounding r) { return sum_rounded_to_odd(a, b, r); };
    if (d.is("sub")) return [](double a, double b, double, Rounding r) { return sum_rounded_to_odd(a, -b, r); };
    if (d.is("mul")) return [](double a, double b, double, Rounding) { return a * b; };
    if (d.is("div")) return [](double a, double b, double, Rounding) { return a / b; };
    if (d.is("rcp")) return [](double a, double, double, Rounding) { return 1 / a; };
    if (d.is("sqrt")) return [](double a, double, double, Rounding) { return std::sqrt(a); };
    return [](double a, double b, double c, Rounding r) { return sum_rounded_to_odd(a * b, c, r); };
}

template <char op>
double directed(double a, double b, double c, Rounding rounding) {
    double const volatile x = a, y = b, z = c;
    return with_host_rounding(rounding, [&] {
        switch (op) {
        case '+': return x + y;
        case '-': return x - y;
        case '*': return x * y;
        case '/': return x / y;
        case 'r': return 1 / x;
        case 's': return std::sqrt(x);
        default: return std::fma(x, y, z);
        }
    });
}

Operation wide_operation(Decoder const &d) {
    if (d.is("add")) return directed<'+'>;
    if (d.is("sub")) return directed<'-'>;
    if (d.is("mul")) return directed<'*'>;
    if (d.is("div")) return directed<'/'>;
    if (d.is("rcp")) return directed<'r'>;
    return d.is("sqrt") ? directed<'s'> : directed<'f'>;
}

Action rounded(Decoder &d) {
    bool const is_basic = d.is("add sub mul fma");
    Form form = take_form(d, is_basic ? float_types : "f32 f64");
    std::string_view const roundings = form.is_half() ? "rn" : "rn rz rm rp";
    form.rounding = rounding_named(d.is("add sub mul") ? d.take_any(roundings) : d.expect(roundings));
    form.saturates = (is_basic || d.is("mad")) && (form.type == types::f32 || form.is_f16()) && d.take("sat");
    form.relu = d.is("fma") && form.is_half() && !form.saturates && d.take("relu");
    if (form.relu) d.require(80, 70);
    if (form.is_bf16() && !d.is("fma")) d.require(90, 78);

    int const count = d.is("fma mad") ? 3 : d.is("rcp sqrt") ? 1 : 2;
    if (form.is_plain() && count > 1 && form.type == types::f32) return on_host<float>(d, form.type, count);
    if (form.is_plain() && count > 1 && form.type == types::f64) return on_host<double>(d, form.type, count);
    return elementwise(d, form, count, form.type == types::f64 ? wide_operation(d) : narrow_operation(d));
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64` see and give only the upper word.
Action coarse_reciprocal(Decoder &d) {
    bool const of_root = d.is("rsqrt");
    FloatFormat const upper{11, 20};
    return each_lane(d.destination(0, types::f64), inputs(d, types::f64, 1), [=](u64 a, u64, u64, u64) {
        double const x = std::bit_cast<double>(upper.flush(a >> 32) << 32), result = 1 / (of_root ? std::sqrt(x) : x);
        return (std::isnan(result) ? upper.nan() : upper.flush(std::bit_cast<u64>(result) >> 32)) << 32;
    });
}

Action approximate(Decoder &d) {
    bool const is_full = d.expect(d.is("div") ? "approx full" : "approx") == "full";
    Form form = take_form(d, d.is("ex2 tanh") ? "f16 f16x2 bf16 bf16x2 f32" : d.is("rcp rsqrt") ? "f32 f64" : "f32");
    if (form.is_f16() || d.is("tanh")) d.require(75, 70);
    if (form.is_bf16()) d.require(90, 78);
    if (form.flushes && (form.is_f16() || d.is("tanh"))) d.refuse("it has no .ftz");
    if (form.is_bf16() && d.is("ex2")) form.flushes = !d.expect("ftz").empty();
    if (form.type == types::f64 && d.take("ftz")) return coarse_reciprocal(d);
    if (form.type == types::f64 && d.is("rcp")) d.refuse("it needs .ftz");

    if (d.is("div") && !is_full)
        return elementwise(d, form, 2, [](double a, double b, double, Rounding) {
            return std::fabs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
        });
    if (d.is("div rcp sqrt")) return elementwise(d, form, d.is("div") ? 2 : 1, narrow_operation(d));
    static constexpr std::pair<std::string_view, Operation> functions[] = {
        {"rsqrt", [](double a, double, double, Rounding) { return 1 / std::sqrt(a); }},
        {"ex2", [](double a, double, double, Rounding) { return std::exp2(a); }},
        {"lg2", [](double a, double, double, Rounding) { return std::log2(a); }},
        {"sin", [](double a, double, double, Rounding) { return std::sin(a); }},
        {"cos", [](double a, double, double, Rounding) { return std::cos(a); }},
        {"tanh", [](double a, double, double, Rounding) { return std::tanh(a); }},
    };
    for (auto [name, function] : functions)
        if (d.is(name)) return elementwise(d, form, 1, function);
    return {};
}

template <bool greatest, bool keeps_nan, class T>
T pick(T a, T b) {
    if (std::isnan(a) || std::isnan(b)) return keeps_nan ? a + b : std::isnan(a) ? b : a;
    return (a == b ? std::signbit(b) : a > b) == greatest ? a : b;
}

template <bool greatest, bool keeps_nan>
Action pick_among(Decoder &d, Form form) {
    int const count = d.count() == 4 && form.type == types::f32 ? 3 : 2;
    if (count == 3) {
        d.require(100, 88);
        return elementwise(d, form, 3, [](double a, double b, double c, Rounding) {
            return pick<greatest, keeps_nan>(pick<greatest, keeps_nan>(a, b), c);
        });
    }
    if (form.type == types::f32 && form.is_plain())
        return lanewise(d.destination(0, form.type), inputs(d, form.type, 2),
                        [](float a, float b) { return canonical(pick<greatest, keeps_nan>(a, b)); });
    return elementwise(d, form, 2,
                       [](double a, double b, double, Rounding) { return pick<greatest, keeps_nan>(a, b); });
}

Action least_or_greatest(Decoder &d) {
    Form const form = take_form(d, "f16 f16x2 bf16 bf16x2 f32 f64");
    bool const keeps_nan = form.type != types::f64 && d.take("NaN");
    if (keeps_nan || form.is_half()) d.require(80, 70);
    if (d.is("max")) return keeps_nan ? pick_among<true, true>(d, form) : pick_among<true, false>(d, form);
    return keeps_nan ? pick_among<false, true>(d, form) : pick_among<false, false>(d, form);
}

/// Of a NaN these give an unspecified NaN, so they go through the arithmetic like the rest.
Action change_sign(Decoder &d) {
    Form const form = take_form(d, "f16 f16x2 bf16 bf16x2 f32 f64");
    bool const negates = d.is("neg");
    if (form.type == types::f32 && form.is_plain())
        return lanewise(d.destination(0, form.type), inputs(d, form.type, 1),
                        [=](float a) { return canonical(negates ? -a : std::fabs(a)); });
    if (negates) return elementwise(d, form, 1, [](double a, double, double, Rounding) { return -a; });
    return elementwise(d, form, 1, [](double a, double, double, Rounding) { return std::fabs(a); });
}

Action copy_sign(Decoder &d) {
    Type const type = d.expect_type("f32 f64");
    u64 const sign = FloatLayout(type).format.sign();
    return each_lane(d.destination(0, type), inputs(d, type, 2),
                     [=](u64 a, u64 b, u64, u64) { return (a & sign) | (b & ~sign); });
}

/// `add`, `sub` and `fma` of halves with an f32.
Action mixed_precision(Decoder &d) {
    d.require(100, 86);
    Rounding const rounding = rounding_named(d.is("fma") ? d.expect("rn rz rm rp") : d.take_any("rn rz rm rp"));
    bool const saturates = d.take("sat"), multiplies = d.is("fma"), subtracts = d.is("sub");
    FloatFormat const single = FloatLayout(d.expect_type("f32")).format;
    Type const type = d.expect_type("f16 bf16");
    FloatFormat const half = FloatLayout(type).format;
    auto from = inputs(d, type, multiplies ? 2 : 1);
    from[2] = d.source(multiplies ? 3 : 2, types::f32);
    return each_lane(d.destination(0, types::f32), from, [=](u64 a, u64 b, u64 c, u64) {
        double const sum = sum_rounded_to_odd(half.value(a) * (multiplies ? half.value(b) : 1),
                                              subtracts ? -single.value(c) : single.value(c), rounding);
        return single.code(saturates ? clamp_to_unit(sum) : sum, rounding);
    });
}

} // namespace

Action decode_floating(Decoder &d) {
    if (!d.has(float_types)) return {};
    if (d.is("add sub fma") && d.has("f32") && d.has("f16 bf16")) return mixed_precision(d);
    if (d.is("rsqrt ex2 lg2 sin cos tanh") || (d.is("div rcp sqrt") && d.has("approx full"))) return approximate(d);
    if (d.is("add sub mul fma mad div rcp sqrt")) return rounded(d);
    if (d.is("min max")) return least_or_greatest(d);
    if (d.is("neg abs")) return change_sign(d);
    if (d.is("copysign")) return copy_sign(d);
    return {};
}

} // namespace ptx
