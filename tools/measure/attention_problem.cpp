#include "tools/measure/attention_problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>

namespace nkjit::measure {
namespace {

/// Wide enough that a few keys decide a row, so that a wrong weight shows.
constexpr double score_deviation = 2;

constexpr std::uint64_t sampled_rows = 12;

AttentionShape feasible(spec::Verb verb, spec::Dtype const &dtype, AttentionShape const &shape) {
    auto const count = [&](std::uint64_t tokens, std::uint64_t heads) {
        return static_cast<double>(tokens) * static_cast<double>(heads) * static_cast<double>(shape.segments) *
               static_cast<double>(shape.depth);
    };
    double const queries = count(shape.queries, shape.heads), keys = count(shape.keys, shape.key_heads);
    double const pages = count(shape.keys + spec::page_keys, shape.key_heads);
    double const floats = verb == spec::Verb::attention_packed_gradients ? 3 * queries + 2 * keys : queries;
    require_memory((2 * queries + 2 * keys + 4 * pages) * dtype.bits / 8 + floats * sizeof(float), "this shape");
    return shape;
}

std::shared_ptr<nk_u32_t> equal_offsets(std::uint64_t segments, std::uint64_t tokens, nk_capability_t mask) {
    auto offsets = std::reinterpret_pointer_cast<nk_u32_t>(allocate((segments + 1) * sizeof(nk_u32_t), mask));
    for (std::uint64_t index = 0; index <= segments; ++index)
        offsets.get()[index] = static_cast<nk_u32_t>(index * tokens);
    return offsets;
}

double root_mean_square(Matrix const &matrix) {
    double sum = 0, count = 0;
    for (std::uint64_t row = 0; row != matrix.distinct_rows(); ++row) {
        for (double const value : matrix.values(row)) sum += value * value;
        count += static_cast<double>(matrix.values(row).size());
    }
    return std::max(std::sqrt(sum / count), 1.0);
}

/// One head of one token.
struct Row {
    std::uint64_t token, head;
};

/// The first, the last, and others from a fixed seed.
std::vector<Row> sample(std::uint64_t tokens, std::uint64_t heads) {
    std::mt19937_64 random(tokens);
    std::vector<Row> rows{{0, 0}, {tokens - 1, heads - 1}};
    while (rows.size() != std::min(sampled_rows, tokens * heads + 1))
        rows.push_back({random() % tokens, random() % heads});
    return rows;
}

std::vector<Row> covered(Coverage coverage, std::uint64_t tokens, std::uint64_t heads) {
    if (coverage == Coverage::sample) return sample(tokens, heads);
    std::vector<Row> rows;
    rows.reserve(tokens * heads);
    for (std::uint64_t index = 0; index != tokens * heads; ++index) rows.push_back({index / heads, index % heads});
    return rows;
}

/// A sum, and the same over absolute values.
struct Sum {
    double value = 0, magnitude = 0;

    void add(Sum factor, double other) {
        value += factor.value * other;
        magnitude += factor.magnitude * std::abs(other);
    }
};

using Sums = std::vector<Sum>;
using Head = std::span<std::int16_t const>;

void add_multiple(Sums &sums, Sum factor, auto const &head) {
    for (std::size_t channel = 0; channel != sums.size(); ++channel) sums[channel].add(factor, head[channel]);
}

Sum dot(auto const &first, auto const &second) {
    Sum sum;
    for (std::size_t index = 0; index != first.size(); ++index) {
        double const value = first[index];
        sum.add({value, std::abs(value)}, second[index]);
    }
    return sum;
}

std::string compare(char const *name, Row row, double found, double truth, double bound) {
    if (found == truth || std::abs(found - truth) <= bound) return {};
    std::ostringstream text;
    text << name << " of token " << row.token << ", head " << row.head << " is " << found << " and should be " << truth;
    return text.str();
}

class Reference {
  public:
    explicit Reference(AttentionProblem const &problem)
        : problem_(problem), shape_(problem.shape), group_(shape_.heads / shape_.key_heads),
          tolerance_(problem.dtype.bits == 8 && !problem.dtype.block ? 0x1p-5 : 0x1p-7) {}

    std::string check_output(Row query) const {
        double const log_sum = log_sum_exp(query);
        Sums sums(shape_.depth);
        double largest = 0;
        for_each_key(query, [&](Row key) {
            double const weight = std::exp(score(query, key) - log_sum);
            add_multiple(sums, {weight, weight}, head(problem_.values, key));
            for (double const value : head(problem_.values, key)) largest = std::max(largest, std::abs(value));
        });
        for (Sum &sum : sums) sum.magnitude += largest / 8;
        return compare_head("the output", problem_.output, query, sums, tolerance_);
    }

    std::string check_log_sum_exp(Row query) const {
        return compare("the log-sum-exp", query, given_log_sum_exp(query), log_sum_exp(query), tolerance_);
    }

    std::string check_query_gradient(Row query) const {
        Sums sums(shape_.depth);
        for_each_key(query, [&](Row key) { add_multiple(sums, dot_gradient(query, key), head(problem_.keys, key)); });
        return compare_head("the query gradient", problem_.query_gradient, query, sums, gradient_tolerance);
    }

    std::string check_key_and_value_gradients(Row key) const {
        Sums key_sums(shape_.depth), value_sums(shape_.depth);
        for_each_query(key, [&](Row query) {
            double const weight = given_weight(query, key);
            add_multiple(key_sums, dot_gradient(query, key), head(problem_.queries, query));
            add_multiple(value_sums, {weight, weight}, head(problem_.output_gradient, query));
        });
        std::string mistake =
            compare_head("the key gradient", problem_.key_gradient, key, key_sums, gradient_tolerance);
        if (!mistake.empty()) return mistake;
        return compare_head("the value gradient", problem_.value_gradient, key, value_sums, gradient_tolerance);
    }

  private:
    static constexpr double gradient_tolerance = 0x1p-6;

    Head head(Matrix const &matrix, Row row) const {
        return matrix.values(row.token).subspan(row.head * shape_.depth, shape_.depth);
    }
    std::span<float const> head(Floats const &floats, Row row) const {
        return {floats.row(row.token) + row.head * shape_.depth, static_cast<std::size_t>(shape_.depth)};
    }

    common::Range key_tokens_of(std::uint64_t token) const {
        auto const [begin, end] = shape_.band.seen_by(token % shape_.queries, shape_.queries, shape_.keys);
        std::uint64_t const first = token / shape_.queries * shape_.keys;
        return {first + begin, first + end};
    }

    void for_each_key(Row query, std::function<void(Row)> const &visit) const {
        auto const [begin, end] = key_tokens_of(query.token);
        for (std::uint64_t token = begin; token != end; ++token) visit({token, query.head / group_});
    }

    void for_each_query(Row key, std::function<void(Row)> const &visit) const {
        std::uint64_t const first = key.token / shape_.keys * shape_.queries;
        for (std::uint64_t token = first; token != first + shape_.queries; ++token)
            if (auto const [begin, end] = key_tokens_of(token); begin <= key.token && key.token < end)
                for (std::uint64_t member = 0; member != group_; ++member) visit({token, key.head * group_ + member});
    }

    double score(Row query, Row key) const {
        return problem_.scale * dot(head(problem_.queries, query), head(problem_.keys, key)).value;
    }

    /// The scores are too small to overflow.
    double log_sum_exp(Row query) const {
        double sum = 0;
        for_each_key(query, [&](Row key) { sum += std::exp(score(query, key)); });
        return std::log(sum);
    }

    double given_log_sum_exp(Row query) const {
        return problem_.log_sum_exp.row(0)[query.token * shape_.heads + query.head];
    }
    double given_weight(Row query, Row key) const { return std::exp(score(query, key) - given_log_sum_exp(query)); }

    /// Of the loss, with respect to the dot of a query and a key.
    Sum dot_gradient(Row query, Row key) const {
        auto const gradient = head(problem_.output_gradient, query);
        Sum const own = dot(gradient, head(problem_.values, key)), mean = dot(gradient, head(problem_.output, query));
        double const factor = problem_.scale * given_weight(query, key);
        return {factor * (own.value - mean.value), factor * (own.magnitude + mean.magnitude)};
    }

    std::string compare_head(char const *name, Floats const &floats, Row row, Sums const &sums, double share) const {
        std::string mistake;
        for (std::size_t channel = 0; mistake.empty() && channel != sums.size(); ++channel)
            mistake =
                compare(name, row, head(floats, row)[channel], sums[channel].value, share * sums[channel].magnitude);
        return mistake;
    }

    AttentionProblem const &problem_;
    AttentionShape const &shape_;
    std::uint64_t group_;
    double tolerance_;
};

std::string first_mistake(AttentionProblem const &problem, std::vector<Row> const &rows,
                          std::string (Reference::*check_row)(Row) const) {
    Reference const reference(problem);
    for (Row const row : rows)
        if (std::string mistake = (reference.*check_row)(row); !mistake.empty()) return mistake;
    return {};
}

std::uint64_t if_gradients(spec::Verb verb, std::uint64_t rows) {
    return verb == spec::Verb::attention_packed_gradients ? rows : 0;
}

} // namespace

Floats::Floats(std::uint64_t row_count, std::uint64_t columns, spec::Capability const &capability)
    : rows(row_count), stride(common::least_stride(spec::f32.bytes(columns), capability)),
      buffer(allocate(rows * stride, capability.mask())) {}

void Floats::spoil() const { std::fill_n(buffer.get(), rows * stride, std::byte{0xFF}); }

AttentionProblem::AttentionProblem(spec::Verb verb, spec::Dtype const &operand_dtype, AttentionShape const &sizes,
                                   spec::Capability const &target, Coverage checked, spec::Dtype const *of_queries)
    : dtype(operand_dtype), query_dtype(of_queries ? *of_queries : dtype), shape(feasible(verb, dtype, sizes)),
      capability(target), coverage(checked),
      queries(query_dtype, query_tokens(), shape.heads * shape.depth, capability, /*seed=*/1),
      keys(dtype, key_tokens(), shape.key_heads * shape.depth, capability, /*seed=*/2),
      values(dtype, key_tokens(), shape.key_heads * shape.depth, capability, /*seed=*/3),
      query_offsets(equal_offsets(shape.segments, shape.queries, capability.mask())),
      key_offsets(equal_offsets(shape.segments, shape.keys, capability.mask())),
      scale(static_cast<float>(score_deviation / std::sqrt(shape.depth) / root_mean_square(queries) /
                               root_mean_square(keys))),
      output(query_tokens(), shape.heads * shape.depth, capability),
      log_sum_exp(1, query_tokens() * shape.heads, capability),
      output_gradient(if_gradients(verb, query_tokens()), shape.heads * shape.depth, capability),
      query_gradient(output_gradient.rows, shape.heads * shape.depth, capability),
      key_gradient(if_gradients(verb, key_tokens()), shape.key_heads * shape.depth, capability),
      value_gradient(key_gradient.rows, shape.key_heads * shape.depth, capability) {
    // Small whole numbers, which a peer can hold in any type.
    std::minstd_rand random(shape.depth);
    for (std::uint64_t row = 0; row != output_gradient.rows; ++row)
        std::generate_n(output_gradient.row(row), shape.heads * shape.depth,
                        [&] { return static_cast<float>(random() % 15) - 7; });
}

double AttentionProblem::multiply_adds(spec::Verb verb) const {
    return common::products_in(verb) * static_cast<double>(shape.segments * shape.heads * shape.depth) *
           shape.band.visible_pairs(shape.queries, shape.keys);
}

std::string AttentionProblem::output_mistake() const {
    return first_mistake(*this, covered(coverage, query_tokens(), shape.heads), &Reference::check_output);
}

std::string AttentionProblem::log_sum_exp_mistake() const {
    return first_mistake(*this, covered(coverage, query_tokens(), shape.heads), &Reference::check_log_sum_exp);
}

std::string AttentionProblem::gradient_mistake() const {
    std::string mistake =
        first_mistake(*this, covered(coverage, query_tokens(), shape.heads), &Reference::check_query_gradient);
    if (!mistake.empty()) return mistake;
    return first_mistake(*this, covered(coverage, key_tokens(), shape.key_heads),
                         &Reference::check_key_and_value_gradients);
}

} // namespace nkjit::measure
