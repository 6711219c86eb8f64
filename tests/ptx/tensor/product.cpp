#include "tensor/product.hpp"

#include "machine/fault.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ptx {
namespace {

constexpr int max_depth = 64; // But for single bits, which are not unpacked.
constexpr int least_f32_exponent = -126;
constexpr s16 exponent_of_zero = -1000; // So low that a zero product aligns nothing.

u8 const *row_of(Product const &product, Factor const &factor, int row) {
    return &factor.bytes[static_cast<std::size_t>(row) * product.row_bytes()];
}

u32 pattern_at(u8 const *row, int index, int slot_bits, Element const &element) {
    if (slot_bits == 4) return row[index / 2] >> index % 2 * 4 & 15;
    if (slot_bits == 16) return row[index * 2L] | row[index * 2 + 1] << 8;
    u32 slot = row[index];
    if (slot_bits == 32) std::memcpy(&slot, row + index * 4L, 4);
    if (element.bits == slot_bits) return slot;
    int const shift = padding_below(element.bits);
    if (slot & ~(((1U << element.bits) - 1) << shift))
        throw Fault(FaultKind::illegal, 0,
                    "the padding of an " + std::string(element.name) + " is set in " + hex(slot));
    return slot >> shift;
}

template <class Word>
Word word_at(u8 const *row, std::size_t index) {
    Word word;
    std::memcpy(&word, row + index * sizeof word, sizeof word);
    return word;
}

/// Unpacks each row and column once, and replaces each sum with `dot(row, column, sum)`.
template <class Unpack, class Dot>
void for_each_sum(Product const &product, Factor const &rows, Factor const &columns, Sums &sums, Unpack unpack,
                  Dot dot) {
    using Line = decltype(unpack(rows, 0, product.a));
    std::array<Line, max_product_rows> lines;
    for (int i = 0; i < product.m; ++i) lines[i] = unpack(rows, i, product.a);
    for (int j = 0; j < product.n; ++j) {
        Line const column = unpack(columns, j, product.b);
        for (int i = 0; i < product.m; ++i) sums[i][j] = dot(lines[i], column, sums[i][j]);
    }
}

void accumulate_words(Product const &product, Factor const &rows, Factor const &columns, Sums &sums) {
    auto const find = [&](Factor const &factor, int row, Element const &) { return row_of(product, factor, row); };
    if (product.slot_bits == 64) {
        for_each_sum(product, rows, columns, sums, find, [&](u8 const *a, u8 const *b, u64 c) {
            auto sum = std::bit_cast<double>(c);
            for (int i = 0; i < product.k; ++i) sum = std::fma(word_at<double>(a, i), word_at<double>(b, i), sum);
            return std::bit_cast<u64>(sum);
        });
        return;
    }
    for_each_sum(product, rows, columns, sums, find, [&](u8 const *a, u8 const *b, u64 c) {
        for (int i = 0; i < product.k / 64; ++i) {
            u64 const x = word_at<u64>(a, i), y = word_at<u64>(b, i);
            c += std::popcount(product.counts_differences ? x ^ y : x & y);
        }
        return static_cast<u32>(c);
    });
}

void accumulate_integers(Product const &product, Factor const &rows, Factor const &columns, Sums &sums) {
    using Integers = std::array<s16, max_depth>;
    auto const unpack = [&](Factor const &factor, int row, Element const &element) {
        Integers line{};
        u8 const *bytes = row_of(product, factor, row);
        for (int i = 0; i < product.k; ++i) line[i] = element.integer(pattern_at(bytes, i, product.slot_bits, element));
        return line;
    };
    for_each_sum(product, rows, columns, sums, unpack, [&](Integers const &a, Integers const &b, u64 c) {
        s32 dot = 0;
        for (int i = 0; i < max_depth; ++i) dot += a[i] * b[i];
        s64 const sum = s64{dot} + static_cast<s32>(c);
        using Limits = std::numeric_limits<s32>;
        return static_cast<u32>(product.saturates ? std::clamp<s64>(sum, Limits::min(), Limits::max()) : sum);
    });
}

/// A row of floats with its scales applied.
template <int depth>
struct Floats {
    std::array<double, depth> values;
    std::array<s16, depth> exponents; ///< As stored: a subnormal is not normalised.
    bool finite;
};

int exponent_of(double value) { return static_cast<int>(std::bit_cast<u64>(value) >> 52 & 2047) - 1023; }

s16 stored_exponent(double value, int least) {
    return value == 0 ? exponent_of_zero : static_cast<s16>(std::max(exponent_of(value), least));
}

double scale_at(Product const &product, u32 scales, int index) {
    u32 const pattern = scales >> index * product.scale_blocks / product.k * 8 & 255;
    if (product.e4m3_scales) return elements::e4m3.value(pattern & 127);
    return pattern == 255 ? std::nan("") : power_of_two(static_cast<int>(pattern) - 127);
}

template <int depth>
Floats<depth> unpack_floats(Product const &product, Factor const &factor, int row, Element const element) {
    Floats<depth> line;
    u8 const *bytes = row_of(product, factor, row);
    bool finite = true;
    for (int i = 0; i < depth; ++i) {
        double const value = element.value(pattern_at(bytes, i, product.slot_bits, element));
        line.values[i] = value;
        line.exponents[i] = stored_exponent(value, element.least_exponent());
        finite &= std::isfinite(value);
    }
    for (int i = 0; product.scale_blocks && i < depth; ++i) {
        double const scale = scale_at(product, factor.scales[row], i);
        s16 const exponent = stored_exponent(scale, product.e4m3_scales ? elements::e4m3.least_exponent() : -127);
        line.values[i] *= scale;
        // Packed e2m1 are summed in sixteens first, and those sums are aligned by their scales alone.
        line.exponents[i] = static_cast<s16>(exponent + (product.slot_bits == 4 ? 0 : line.exponents[i]));
        finite &= std::isfinite(scale);
    }
    line.finite = finite;
    return line;
}

/// Keeps `bits` of an f32's fraction. Unlike other truncations, it overflows to infinity.
double truncate_sum(double value, int bits) {
    int const exponent = exponent_of(value), quantum = std::max(exponent, least_f32_exponent) - bits;
    if (exponent > 127) return value * std::numeric_limits<double>::infinity();
    return static_cast<double>(static_cast<s64>(value * power_of_two(-quantum))) * power_of_two(quantum);
}

/// One pass of the adder over `count` terms from `first`. `half` says whether the sum is an f16.
template <int count, int depth>
double add_pass(Adder const &adder, bool half, Floats<depth> const &a, Floats<depth> const &b, int first, double sign,
                double c) {
    if (!a.finite || !b.finite || !std::isfinite(c)) {
        double plain = c;
        for (int i = first; i < first + count; ++i) plain += sign * a.values[i] * b.values[i];
        if (!std::isfinite(plain)) return plain;
    }
    int const least = half ? elements::f16.least_exponent() : least_f32_exponent;
    constexpr bool in_sixteens = count == max_depth;
    s16 top = std::max<s16>(stored_exponent(c, least), least_f32_exponent);
    for (int i = 0; i < count; ++i)
        top = std::max(top, static_cast<s16>(a.exponents[first + i] + b.exponents[first + i]));

    int const quantum = top - (in_sixteens ? 35 : adder.kept_bits);
    double const per_quantum = power_of_two(-quantum), factor = sign * per_quantum;
    auto quanta = static_cast<s64>(c * per_quantum);
    if constexpr (in_sixteens) {
        for (int group = 0; group < count; group += 16) {
            double exact = 0;
            for (int i = group; i < group + 16; ++i) exact += a.values[i] * b.values[i];
            quanta += static_cast<s64>(exact * factor);
        }
    } else {
        for (int i = 0; i < count; ++i) quanta += static_cast<s32>(a.values[first + i] * b.values[first + i] * factor);
    }

    double const exact = static_cast<double>(quanta) * power_of_two(quantum);
    return half ? elements::f16.value(elements::f16.format.code(exact)) : truncate_sum(exact, adder.result_bits);
}

template <int depth, int passes>
void accumulate_in_passes(Product const &product, Factor const &rows, Factor const &columns, Sums &sums) {
    bool const half = product.d.bits == 16;
    double const sign = product.negated ? -1 : 1;
    auto const unpack = [&](Factor const &factor, int row, Element const &element) {
        return unpack_floats<depth>(product, factor, row, element);
    };
    for_each_sum(product, rows, columns, sums, unpack, [&](Floats<depth> const &a, Floats<depth> const &b, u64 c) {
        double sum = half ? elements::f16.value(c & 0xFFFF) : std::bit_cast<float>(static_cast<u32>(c));
        for (int first = 0; first < depth; first += depth / passes)
            sum = add_pass<depth / passes>(product.adder, half, a, b, first, sign, sum);
        return half ? elements::f16.format.code(sum) : std::bit_cast<u32>(canonical(static_cast<float>(sum)));
    });
}

template <int depth>
void accumulate_floats(Product const &product, Factor const &rows, Factor const &columns, Sums &sums) {
    if (product.row_bytes() > product.adder.pass_bytes)
        accumulate_in_passes<depth, 2>(product, rows, columns, sums);
    else
        accumulate_in_passes<depth, 1>(product, rows, columns, sums);
}

} // namespace

Adder Adder::of_mma(int sm, Element a) {
    if (sm >= 90) return {};
    return a.bits == 8 ? Adder{13, 13, 16} : Adder{24, 23, 16};
}

Adder Adder::of_wgmma(Element a) { return a.bits == 8 ? Adder{13, 13, 32} : Adder{}; }

void Product::accumulate(Factor const &rows, Factor const &columns, Sums &sums) const {
    if (slot_bits == 64 || slot_bits == 1)
        accumulate_words(*this, rows, columns, sums);
    else if (!a.is_float())
        accumulate_integers(*this, rows, columns, sums);
    else if (k == 4)
        accumulate_in_passes<4, 1>(*this, rows, columns, sums);
    else if (k == 8)
        accumulate_floats<8>(*this, rows, columns, sums);
    else if (k == 16)
        accumulate_floats<16>(*this, rows, columns, sums);
    else if (k == 32)
        accumulate_floats<32>(*this, rows, columns, sums);
    else
        accumulate_in_passes<max_depth, 1>(*this, rows, columns, sums);
}

} // namespace ptx
