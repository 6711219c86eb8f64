#include "compiler/passes/elementary.hpp"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <cmath>
#include <numbers>

namespace nkjit {
namespace {

using Coefficients = llvm::ArrayRef<double>;

/// A number as the sum of two, of which the second is the error of the first.
struct Pair {
    Real high, low;
};

/// Exact if `larger` is zero, or has an exponent no less than that of `smaller`.
Pair exact_sum(Real larger, Real smaller) {
    Real const sum = larger + smaller;
    return {sum, smaller - (sum - larger)};
}

Pair exact_product(Real left, Real right) {
    Real const product = left * right;
    if (left.fuses()) return {product, multiply_add(left, right, -product)};
    auto const halves = [](Real value) {
        Real const high = value.from_bits(value.bits() & -(std::int64_t{1} << value.by_width(12, 27)));
        return Pair{high, value - high};
    };
    Pair const a = halves(left), b = halves(right);
    return {product, a.high * b.high - product + a.high * b.low + a.low * b.high + a.low * b.low};
}

Pair operator*(Pair const &left, Pair const &right) {
    Pair const product = exact_product(left.high, right.high);
    return {product.high, multiply_add(left.high, right.low, multiply_add(left.low, right.high, product.low))};
}

/// The first part is short enough for its product with any exponent to be exact.
Pair ln2_like(Real x) {
    // NOLINTNEXTLINE(modernize-use-std-numbers)
    return {x.like(x.by_width(0x1.62e4p-1, 0x1.62e42feep-1)),
            x.like(x.by_width(1.4286068203094173e-6, 1.9082149292705877e-10))};
}

int fraction_bits(Real x) { return static_cast<int>(x.dtype().mantissa_bits); }

/// x = k ln 2 + `rest`, with k whole and the rest within half of ln 2.
struct Reduced {
    Real k;
    Int biased; // k plus twice the bias of an exponent.
    Real rest;  // It still lacks k times the low part of ln 2.
};

/// Beyond this, the exponential is 0 or infinity.
double exponent_limit(Real x) { return x.by_width(105, 746); }

Reduced reduce(Real x) {
    // Adding this rounds to a whole number, and leaves that in the low bits.
    Real const rounder = x.like(std::ldexp(1.5, fraction_bits(x)) + 2 * x.dtype().exponent_bias());
    Real const rounded = multiply_add(x, x.like(std::numbers::log2e), rounder), k = rounded - rounder;
    return {k, rounded.bits() & 0xFFF, multiply_add(k, -ln2_like(x).high, x)};
}

Real bounded(Real x) { return at_most(at_least(x, -exponent_limit(x)), exponent_limit(x)); }

/// Drops the highest power by taking away a multiple of Chebyshev's polynomial, which is the least within `reach`.
void economise(llvm::SmallVector<double> &coefficients, double reach) {
    int const degree = static_cast<int>(coefficients.size()) - 1;
    double term = coefficients.front();
    for (int power = degree; power >= 2; power -= 2) {
        term *= -reach * reach * power * (power - 1) / ((degree - power + 2) * (degree + power - 2));
        coefficients[degree - power + 2] -= term;
    }
    coefficients.erase(coefficients.begin());
}

/// (exp(r) - 1 - r) / r^2, from Taylor's series.
Real exponential_series(Real r) {
    llvm::SmallVector<double> coefficients{0.5};
    for (int power = 3; power != 16; ++power) coefficients.insert(coefficients.begin(), coefficients.front() / power);
    while (coefficients.size() > r.by_width(5U, 10U)) economise(coefficients, std::numbers::ln2 / 2);
    return polynomial(r, coefficients);
}

Real whole_rest(Reduced const &x) { return multiply_add(x.k, -ln2_like(x.k).low, x.rest); }

Real expm1_of_rest(Reduced const &x) {
    Real const r = whole_rest(x);
    return multiply_add(r * r, exponential_series(r), r);
}

/// In two factors, since 2^k itself may be out of range.
Real times_power(Real value, Reduced const &x) {
    Int const half = x.biased >> 1;
    return value * value.from_bits(half << fraction_bits(value)) *
           value.from_bits((x.biased - half) << fraction_bits(value));
}

/// exp(x) / 2^k, where `low` is the rest of x. The last addition makes nearly all of the error, so a result that the
/// type holds comes out exact.
Real precise_exp_of_rest(Reduced const &x, Real low) {
    Pair const r = exact_sum(x.rest, multiply_add(x.k, -ln2_like(low).low, low));
    Pair const linear = exact_sum(low.like(1), r.high);
    return linear.high + (linear.low + multiply_add(r.high * r.high, exponential_series(r.high), r.low));
}

/// x = 2^k m, with m between the roots of 1/2 and 2.
struct Binade {
    Real k, m;
};

double least_normal(Real x) { return std::ldexp(1.0, 1 - x.dtype().exponent_bias()); }

/// For a positive normal number.
Binade normal_binade_of(Real x) {
    int const digits = fraction_bits(x);
    Int const root = x.like(std::numbers::sqrt2 / 2).bits();
    Int const moved = x.bits() + (x.like(1).bits() - root);
    // In the low bits of a power of two, an exponent becomes a number with no conversion.
    double const carrier = std::ldexp(1.0, digits);
    return {x.from_bits((moved >> digits) | x.like(carrier).bits()) - (carrier + x.dtype().exponent_bias()),
            x.from_bits((moved & ((std::int64_t{1} << digits) - 1)) + root)};
}

/// For a positive finite number.
Binade binade_of(Real x) {
    Int const is_subnormal = x < least_normal(x);
    auto const [k, m] = normal_binade_of(select(is_subnormal, x * std::ldexp(1.0, fraction_bits(x)), x));
    return {select(is_subnormal, k - fraction_bits(x), k), m};
}

/// log(m) is 2 atanh(s) = 2s + 2s^3 / 3 + ..., for s = (m - 1) / (m + 1). These are its terms from the power `first`
/// to `last`, over s to the first.
Real logarithm_series(Real square, int first, int last) {
    llvm::SmallVector<double> coefficients;
    for (int power = last; power >= first; power -= 2) coefficients.push_back(2.0 / power);
    return polynomial(square, coefficients);
}

Real with_specials_of_log(Real x, Real logarithm) {
    Real const otherwise = select(equal(x, 0), x.like(-HUGE_VAL), select(0 < x, x, x.like(std::nan(""))));
    return select((0 < x) & (x < HUGE_VAL), logarithm, otherwise);
}

/// log(x) + `extra`, which is far smaller than 1.
Real log_plus(Real x, std::optional<Real> extra) {
    auto const [k, m] = binade_of(x);
    Pair const ln2 = ln2_like(x);
    Real const f = m - 1, s = f / (m + 1), square = s * s, half_square = f * f * 0.5;
    // 2s is f - f^2 / 2 + s f^2 / 2, in which the error of s hardly matters.
    Real const series = multiply_add(square, logarithm_series(square, 3, x.by_width(9, 21)), half_square);
    Real const small = multiply_add(s, series, extra ? multiply_add(k, ln2.low, *extra) : k * ln2.low);
    return with_specials_of_log(x, multiply_add(k, ln2.high, f - (half_square - small)));
}

Real exact_remainder(Real dividend, Real quotient, Real divisor) {
    if (dividend.fuses()) return multiply_add(-quotient, divisor, dividend);
    Pair const product = exact_product(quotient, divisor);
    return dividend - product.high - product.low;
}

/// With a dozen more bits, which a power multiplies up into its result. The low part may be many ulps of the high.
Pair precise_log(Binade const &x) {
    auto const [k, m] = x;
    Pair const ln2 = ln2_like(m), divisor = exact_sum(m.like(1), m);
    Real const f = m - 1, inverse = 1 / divisor.high, quotient = f * inverse;
    Pair const s{quotient, multiply_add(-quotient, divisor.low, exact_remainder(f, quotient, divisor.high)) * inverse};
    Pair const square = s * s;

    Pair series = exact_sum(m.like(2.0 / 3), square.high * logarithm_series(square.high, 5, m.by_width(11, 23)));
    series.low = series.low + m.by_width(-0x1p-24 / 3, 0x1p-53 / 3); // What the type's own two thirds lack.
    Pair const rest = square * s * series;

    Pair const first = exact_sum(k * ln2.high, s.high + s.high), second = exact_sum(first.high, rest.high);
    Real const errors = multiply_add(s.low, m.like(2), first.low + second.low + rest.low);
    return {second.high, multiply_add(k, ln2.low, errors)};
}

Pair operator*(Real left, Pair const &right) {
    Pair const product = exact_product(left, right.high);
    return {product.high, multiply_add(left, right.low, product.low)};
}

/// |x| to the y.
Real any_power(Real x, Real y) {
    Pair const logarithm = precise_log(binade_of(abs(x)));
    Pair const power = y * Pair{with_specials_of_log(abs(x), logarithm.high), logarithm.low};
    Reduced const reduced = reduce(bounded(power.high));
    Real const low = select(abs(power.high) < exponent_limit(x), power.low, x.like(0));
    Int const is_one = equal(y, 0) | equal(x, 1) | (equal(x, -1) & equal(y, y));
    return select(is_one, x.like(1), times_power(precise_exp_of_rest(reduced, low), reduced));
}

/// `usual` if `is_usual` holds in every lane. Where it holds, both must give the same bits.
Values unless_rare(Int is_usual, llvm::function_ref<Real()> usual, llvm::function_ref<Real()> any) {
    Emitter &emitter = is_usual.emitter();
    Int const always =
        emitter.integer(mlir::vector::ReductionOp::create(emitter, mlir::vector::CombiningKind::AND, is_usual.value()));
    return emitter.either(always, [&] { return Values{usual()}; }, [&] { return Values{any()}; });
}

/// In two thirds of the operations, if every base of a vector is a normal number and every result is sure to be.
Real likely_power(Real x, Real y) {
    int const bias = x.dtype().exponent_bias();
    Binade const binade = normal_binade_of(abs(x));
    auto const usual = [&] {
        Pair const power = y * precise_log(binade);
        Reduced const reduced = reduce(power.high);
        return precise_exp_of_rest(reduced, power.low) * x.from_bits((reduced.biased - bias) << fraction_bits(x));
    };
    Real const binades = abs(binade.k) + 0.5;
    Int const is_usual = (binades < bias - 1) & (binades * abs(y) < bias - 2);
    return x.with(unless_rare(is_usual, usual, [&] { return any_power(x, y); }).front());
}

/// The nearest whole number to a magnitude. From 2 to the bits of the fraction, every number is whole.
Real nearest_whole(Real magnitude) {
    double const least_whole = std::ldexp(1.0, fraction_bits(magnitude));
    return select(magnitude < least_whole, magnitude + least_whole - least_whole, magnitude);
}

// Least-squares fits at Chebyshev's points, within an eighth of an ulp. The first two are of erf(x) / x - 1 in x^2, up
// to 1. The others are of log(erfc(x)) in x - 1, weighted by erfc(x), up to where erf(x) rounds to 1.
// clang-format off
constexpr std::array erf_near_f32{
    7.88249711e-05, -0.000801885499, 0.00518931194, -0.0268543288, 0.112835975, -0.376126269, 0.128379166};
constexpr std::array erf_near_f64{
    -7.7985438505499473e-10, 1.3721520406351094e-08, -1.6208829856810202e-07, 1.6447471190594618e-06,
    -1.4924740785377576e-05, 0.00012055295112667001, -0.00085483259825432252, 0.0052239776072699456,
    -0.026866170643256995, 0.1128379167094513, -0.37612638903183543, 0.12837916709551256};
constexpr std::array erf_far_f32{
    0.00018655171, -0.00182963569, 0.00989525301, -0.0415030535, -0.843117797, -2.63896686, -1.84960552};
constexpr std::array erf_far_f64{
    -4.7841387941070134e-12, 1.1756291244225365e-10, -1.3019201033622317e-09, 8.4196648872508234e-09,
    -3.3013941449174867e-08, 5.7010203325599016e-08, 2.0671940943277644e-07, -2.134585285128484e-06,
    9.6740589644435107e-06, -2.7200951139324132e-05, 2.6297375124214334e-05, 0.00023731604488850123,
    -0.001977901117529822, 0.010033825163216803, -0.041561098023561248, -0.8431072563594868, -2.6389675142347744,
    -1.8496055099332482};
// clang-format on

/// For an x at which 2^k is a normal number.
Real moderate_expm1(Real x) {
    Reduced const reduced = reduce(x);
    Real const power = x.from_bits((reduced.biased - x.dtype().exponent_bias()) << fraction_bits(x));
    return multiply_add(power, expm1_of_rest(reduced), power - 1);
}

} // namespace

Real exp(Real x) {
    Reduced const reduced = reduce(bounded(x));
    Real const r = whole_rest(reduced), one = x.like(1);
    return times_power(multiply_add(multiply_add(exponential_series(r), r, one), r, one), reduced);
}

Real expm1(Real x) {
    // From here on, one of the two terms is lost beside the other.
    constexpr double far = 40;
    Reduced const reduced = reduce(at_most(at_least(x, -far), exponent_limit(x)));
    Real const rest = expm1_of_rest(reduced), power = times_power(x.like(1), reduced);
    Real const result = select(far < x, times_power(rest + 1, reduced), multiply_add(power, rest, power - 1));
    return select(equal(x, 0), x, result);
}

Real log(Real x) { return log_plus(x, std::nullopt); }

Real log1p(Real x) {
    Real const sum = x + 1;
    return select(equal(sum, 1), x, log_plus(sum, (x - (sum - 1)) / sum));
}

Real tanh(Real x) {
    Real const magnitude = at_most(abs(x), 20), grown = moderate_expm1(magnitude + magnitude);
    return with_sign_of(grown / (grown + 2), x);
}

Real erf(Real x) {
    Real const magnitude = at_most(abs(x), x.by_width(4, 6));
    Real const raised = magnitude * 8; // A GPU that does not fuse could flush the product.
    Real const near =
        multiply_add(raised, polynomial(x * x, x.by_width<Coefficients>(erf_near_f32, erf_near_f64)), raised) * 0.125;
    Real const far = -moderate_expm1(polynomial(magnitude - 1, x.by_width<Coefficients>(erf_far_f32, erf_far_f64)));
    return with_sign_of(select(magnitude < 1, near, far), x);
}

Real pow(Real x, Real y) {
    bool const is_vector = mlir::isa<mlir::VectorType>(mlir::Value(x).getType());
    Real const magnitude = is_vector ? likely_power(x, y) : any_power(x, y);
    auto const with_sign = [&] {
        Real const count = abs(y), half = count * 0.5;
        Int const is_whole = equal(nearest_whole(count), count);
        Int const is_odd = is_whole & ~equal(nearest_whole(half), half);
        Int const is_complex = (x < 0) & (-HUGE_VAL < x) & ~is_whole;
        return select(is_complex, x.like(std::nan("")), select(is_odd, with_sign_of(magnitude, x), magnitude));
    };
    return is_vector ? x.with(unless_rare(0 < x, [&] { return magnitude; }, with_sign).front()) : with_sign();
}

Real floor(Real x) {
    Real const nearest = with_sign_of(nearest_whole(abs(x)), x);
    return select(x < nearest, nearest - 1, nearest);
}

Real ceil(Real x) { return -floor(-x); }

Elementary const *elementary_function(mlir::Operation &op) {
    static constexpr std::array functions{
        Elementary{"math.exp", exp, 20},     Elementary{"math.expm1", expm1, 25}, Elementary{"math.log", log, 35},
        Elementary{"math.log1p", log1p, 40}, Elementary{"math.tanh", tanh, 25},   Elementary{"math.erf", erf, 40},
        Elementary{"math.floor", floor, 8},  Elementary{"math.ceil", ceil, 10},
    };
    auto const *const found = std::ranges::find(functions, op.getName().getStringRef(), &Elementary::name);
    return found == functions.end() ? nullptr : found;
}

} // namespace nkjit
