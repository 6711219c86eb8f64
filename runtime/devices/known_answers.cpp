#include "runtime/devices/known_answers.hpp"

#include "runtime/attention/verbs.hpp"
#include "runtime/products.hpp"
#include "runtime/store/gate_kernels.hpp"

#include <chrono>
#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

namespace nkjit::gpu {
namespace {

using store::GateQuestion;
using store::GateValues;

/// A float's value is a whole number up to 3.
std::uint32_t code_of(spec::Dtype const &dtype, int value, GateValues kind = GateValues::small) {
    if (!dtype.is_float()) return static_cast<std::uint32_t>(value) & ((1U << dtype.bits) - 1);
    if (value == 0) return 0;
    int const magnitude = std::abs(value);
    std::uint32_t const sign = value < 0 ? 1U << (dtype.code_bits() - 1) : 0;
    if (kind == GateValues::subnormal) return sign | magnitude;
    std::uint32_t const exponent = dtype.exponent_bias() + magnitude / 2, half = (1U << dtype.mantissa_bits) / 2;
    return sign | exponent << dtype.mantissa_bits | (magnitude == 3 ? half : 0);
}

/// It starts as NaN, so that a cell which no kernel wrote is wrong.
template <typename Cell>
Cell *allocate(Trial &trial, std::uint64_t count) {
    return static_cast<Cell *>(std::memset(trial.allocate(count * sizeof(Cell)), 0xFF, count * sizeof(Cell)));
}

/// Whole numbers with no pattern, under scales of 1 and 2. Even FP8's short sums of them are exact.
class Operand {
  public:
    Operand(Trial &trial, GateQuestion const &question, std::uint64_t rows, std::uint64_t seed)
        : dtype_(*question.dtype), depth_(question.depth), values_(rows * depth_) {
        auto const draw = [&](unsigned count) {
            seed = seed * 6364136223846793005 + 1442695040888963407;
            return static_cast<int>((seed >> 40) % count);
        };
        auto *const codes = allocate<nk_u8_t>(trial, rows * stride());
        auto *const scales = dtype_.block ? allocate<nk_u8_t>(trial, values_.size() / dtype_.block) : nullptr;
        reference_ = {codes, scales, nullptr};
        auto const draw_value = [&] {
            if (question.values == GateValues::large) return 255 - draw(32);
            return dtype_.bits == 1 ? draw(2) : draw(7) - 3;
        };
        int scale = 1;
        for (std::size_t index = 0; index != values_.size(); ++index) {
            if (scales && index % dtype_.block == 0)
                scales[index / dtype_.block] = code_of(*dtype_.scale, scale = 1 + draw(2));
            int const value = draw_value();
            values_[index] = value * scale;
            std::uint32_t const code = code_of(dtype_, value, question.values);
            nk_u8_t &first = codes[index * dtype_.bits / 8];
            if (dtype_.bits < 8)
                first = first << dtype_.bits | code;
            else
                std::memcpy(&first, &code, dtype_.bytes());
        }
    }

    void const *argument() const { return dtype_.block ? static_cast<void const *>(&reference_) : reference_.elements; }
    std::uint64_t stride() const { return dtype_.bytes(depth_); }
    std::span<int const> row(std::uint64_t index) const { return std::span(values_).subspan(index * depth_, depth_); }

  private:
    spec::Dtype const &dtype_;
    std::uint64_t depth_;
    std::vector<int> values_;
    nk_nvfp4_cref_t reference_{};
};

int dot(std::span<int const> a, std::span<int const> b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0); }

void expect(GateQuestion const &question, std::uint64_t row, std::uint64_t column, double got, double wanted,
            double slack = 0) {
    if (std::abs(got - wanted) <= slack) return;
    std::string const cell = std::to_string(got) + " where " + std::to_string(wanted);
    refuse(nk_device_code_mismatch_k, spec::name_of(question.verb), " of ", question.dtype->name, " gave ",
           cell.c_str(), " is right, in row ", row, " and column ", column);
}

double cell_of(spec::Dtype const &sum, void const *cells, std::uint64_t index) {
    if (!sum.is_float()) return static_cast<nk_i32_t const *>(cells)[index];
    return sum == spec::f64 ? static_cast<double const *>(cells)[index] : static_cast<float const *>(cells)[index];
}

void check_product(GateQuestion const &question, nk_capability_t mask, Trial &trial) {
    auto const &[verb, dtype, units, rows, columns, depth, kind] = question;
    auto const [form, metric] = spec::record_of(verb);
    Product const &product = all_products[product_index(metric, dtype->code)];
    bool const is_packed = form == spec::Form::packed;
    Operand const a(trial, question, rows, 1), b = is_packed ? Operand(trial, question, columns, 2) : a;
    std::uint64_t const c_stride = product.result->bytes(columns);
    void *const c = allocate<std::byte>(trial, rows * c_stride);

    if (is_packed) {
        nk_size_t bytes = 0;
        require(products::pack_size(*product.plan, columns, depth, &bytes, mask));
        void *const pack = trial.allocate(bytes);
        require(products::pack(*product.plan, b.argument(), columns, depth, b.stride(), pack, 0, columns,
                               trial.stream(), mask));
        require(products::packed(product, a.argument(), pack, c, rows, columns, depth, a.stride(), c_stride, nullptr, 0,
                                 trial.stream(), mask));
    } else {
        require(products::symmetric(product, a.argument(), rows, depth, a.stride(), c, c_stride, 0, rows, nullptr, 0,
                                    trial.stream(), mask));
    }
    trial.wait();

    int const to_whole = kind == GateValues::subnormal ? 2 * (dtype->exponent_bias() + dtype->mantissa_bits - 1) : 0;
    for (std::uint64_t row = 0; row != rows; ++row)
        for (std::uint64_t column = is_packed ? 0 : row; column != columns; ++column) {
            double const got = std::ldexp(cell_of(*product.result, c, row * columns + column), to_whole);
            std::span const x = a.row(row), y = b.row(column);
            if (metric == spec::Metric::dots)
                expect(question, row, column, got, dot(x, y));
            else // A Euclidean distance, whose square is a whole number.
                expect(question, row, column, got * got, dot(x, x) + dot(y, y) - 2 * dot(x, y), 0.25);
        }
}

/// The scores are exact, and spread widely enough that a weight on the wrong key shows.
void check_attention(GateQuestion const &question, nk_capability_t mask, Trial &trial) {
    constexpr float scale = 1.0F / 32;
    constexpr double slack = 1.0 / 128 * (3 + 3.0 / 8); // Attention's bound, for values up to 3.
    auto const &[verb, dtype, units, rows, key_count, depth, kind] = question;
    nkjit::Plan const *plan = nullptr;
    require(attention::find_plan(verb, static_cast<nk_dtype_t>(dtype->code), plan));
    Operand const queries(trial, question, rows, 1), keys(trial, question, key_count, 2),
        values(trial, question, key_count, 3);
    auto const offsets_up_to = [&](std::uint64_t count) {
        auto *const offsets = allocate<nk_u32_t>(trial, 2);
        offsets[0] = 0;
        offsets[1] = count;
        return offsets;
    };
    nk_u32_t const *const key_offsets = offsets_up_to(key_count), *const query_offsets = offsets_up_to(rows);
    auto *const output = allocate<float>(trial, rows * depth);

    nk_size_t bytes = 0;
    require(attention::pack_size(*plan, 1, depth, key_count, 1, &bytes, mask));
    void *const pack = trial.allocate(bytes);
    require(attention::pack(*plan, 1, depth, key_offsets, nullptr, 1, keys.argument(), keys.stride(), values.argument(),
                            values.stride(), pack, 0, 1, trial.stream(), mask));
    require(attention::forward(*plan, 1, 1, depth, query_offsets, rows, scale, NUMKONG_SIZE_MAX, 0, queries.argument(),
                               queries.stride(), pack, output, depth * sizeof(float), nullptr, 0, rows, nullptr, 0,
                               trial.stream(), mask));
    trial.wait();

    for (std::uint64_t row = 0; row != rows; ++row) {
        std::vector<double> sums(depth);
        double total = 0;
        for (std::uint64_t key = 0; key <= row + key_count - rows; ++key) {
            double const weight = std::exp(double{scale} * dot(queries.row(row), keys.row(key)));
            total += weight;
            for (std::uint64_t channel = 0; channel != depth; ++channel)
                sums[channel] += weight * values.row(key)[channel];
        }
        for (std::uint64_t channel = 0; channel != depth; ++channel)
            expect(question, row, channel, output[row * depth + channel], sums[channel] / total, slack);
    }
}

} // namespace

void wait_patiently(std::function<bool()> const &has_ended) {
    using Clock = std::chrono::steady_clock;
    constexpr std::uint64_t seconds = 20; // The work takes microseconds, but other programs may be sharing the device.
    auto const deadline = Clock::now() + std::chrono::seconds(seconds);
    for (;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
        bool const is_late = Clock::now() > deadline;
        if (has_ended()) return;
        if (is_late) refuse(nk_device_code_mismatch_k, "a kernel still ran after ", seconds, " s");
    }
}

void check_known_answers(spec::Capability const &capability, Trial &trial) {
    for (GateQuestion const &question : store::gate_questions_for(capability))
        (spec::is_attention(question.verb) ? check_attention : check_product)(question, capability.mask(), trial);
}

} // namespace nkjit::gpu
