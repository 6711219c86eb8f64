// What comes before a broadcast is done once for a row or a column, so roots and divisions go there.
#include "templates/metrics.hpp"

namespace nkjit::templates {
namespace {

Tile angulars(Tile d, Tile p, Tile q) {
    auto const is_present = [](Tile squares) { return select(equal(squares, 0), squares.like(0), squares.like(1)); };
    Tile const cosine = d * by_row(1 / sqrt(p)) * by_column(1 / sqrt(q));
    Tile const with_no_dot = at_least(by_row(is_present(p)), by_column(is_present(q)));
    return select(equal(d, 0), with_no_dot, at_most(at_least(1 - cosine, 0), 2));
}

/// The square is scaled down so that it cannot overflow, or up if both norms are small, so that a device that flushes
/// subnormals keeps it. Equal rows still cancel exactly.
Tile euclideans(Tile d, Tile p, Tile q) {
    auto const root = [](Tile squares) { return select(squares < 1, squares.like(0x1p-32), squares.like(2)); };
    auto const factor = [](Tile squares) { return select(squares < 1, squares.like(0x1p64), squares.like(0.25)); };
    Tile const scale = at_most(by_row(factor(p)), by_column(factor(q)));
    Tile const dot = d * scale;
    Tile const square = (by_row(p) * scale - dot) + (by_column(q) * scale - dot);
    return sqrt(at_least(square, 0)) * at_least(by_row(root(p)), by_column(root(q)));
}

/// p + q - 2d may need 33 bits, so its half and its last bit are worked out apart.
Tile integer_euclideans(Tile d, Tile p, Tile q) {
    Tile const odd = by_row(p & 1) + by_column(q & 1);
    Tile const half = by_row(p >> 1) + by_column(q >> 1) + (odd >> 1) - d;
    return sqrt(half.converted(spec::u32, spec::f32) * 2 + (odd & 1).converted(spec::i32, spec::f32));
}

Tile hammings(Tile d, Tile p, Tile q) { return by_row(p) + by_column(q) - (d + d); }

/// No count passes the depth, so each is a signed number too, which converts faster.
Tile jaccards(Tile d, Tile p, Tile q) {
    Tile const either = by_row(p) + by_column(q) - d;
    return (either - d).converted(spec::i32, spec::f32) / at_least(either, 1).converted(spec::i32, spec::f32);
}

} // namespace

Tile distances(spec::Metric metric, Tile d, Tile p, Tile q, spec::Dtype const &sum) {
    auto const real = [&](Tile sums) { return sums.converted(sum, spec::f32); };
    switch (metric) {
    case spec::Metric::angulars: return angulars(real(d), real(p), real(q));
    case spec::Metric::euclideans: return sum.is_float() ? euclideans(d, p, q) : integer_euclideans(d, p, q);
    case spec::Metric::hammings: return hammings(d, p, q);
    case spec::Metric::jaccards: return jaccards(d, p, q);
    case spec::Metric::dots: break;
    }
    return d;
}

} // namespace nkjit::templates
