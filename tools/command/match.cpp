#include "tools/command/match.hpp"

#include "ir/spec/ranking.hpp"
#include "tools/command/attention_options.hpp"
#include "tools/command/error.hpp"
#include "tools/command/formula.hpp"
#include "tools/measure/attention.hpp"
#include "tools/measure/limits.hpp"
#include "tools/measure/rope.hpp"

namespace nkjit::command {
namespace {

/// With more rows than this, no core multiplies as fast as it reads, so a read says nothing about the kernel.
constexpr std::uint64_t few_rows = 16;

constexpr char const *within_bounds = "every cell is within its error bound";

/// What every match is made from.
struct Setting {
    spec::Verb verb;
    spec::Dtype const &dtype;
    spec::Capability const &capability;
    measure::Workspace workspace;

    /// For a kernel that moves the first `bytes` of each of `sources`.
    void count_bytes(Match &match, std::vector<measure::Buffer> const &sources, std::uint64_t bytes,
                     std::string const &what) const {
        match.amount = {static_cast<double>(bytes * sources.size()), "GB/s"};
        if (capability.is_gpu()) return;
        match.contenders.push_back(measure::copy_limit("limit", sources, bytes));
        match.limits.push_back({"limit", "a plain copy of " + what, match.amount});
    }

    void count_operations(Match &match, measure::Arithmetic arithmetic, double multiply_adds) const {
        match.amount = {2 * multiply_adds, "GOP/s"};
        if (capability.is_gpu()) return;
        std::string_view const instruction = arithmetic.instruction(capability).name;
        match.contenders.push_back(measure::arithmetic_limit("limit", arithmetic, capability, multiply_adds));
        match.limits.push_back({"limit", concatenate(instruction, " on registers alone"), match.amount});
    }

    void compare_with_read(Match &match, measure::Pack const &pack, std::uint64_t rows) const {
        if (capability.is_gpu() || rows > few_rows) return;
        std::ranges::move(measure::read_limits("memory", pack), std::back_inserter(match.contenders));
        match.limits.push_back({"memory", "a plain read of the pack", {static_cast<double>(pack.bytes), "GB/s"}});
    }
};

Match product_match(Setting const &setting, Shape shape, FormulaOptions const &options) {
    auto const [form, metric] = spec::record_of(setting.verb);
    bool const is_fused = spec::is_search(setting.verb) || options != FormulaOptions{};
    spec::Formula const formula =
        parse_formula(is_fused ? setting.verb : spec::Verb::dots_packed, setting.dtype, options);
    auto const problem = std::make_shared<measure::Problem>(formula, shape, setting.capability, form);
    Match match{concatenate(shape.rows, 'x', shape.columns, 'x', shape.depth),
                measure::Problem::is_exact(metric) ? "every cell is exact" : within_bounds, problem};
    if (form == spec::Form::pack) {
        match.contenders.push_back(measure::packing(kernel_name, *problem, measure::pack_for(*problem)));
        setting.count_bytes(match, {problem->b.codes}, setting.dtype.bytes(shape.columns * shape.depth), "B");
        return match;
    }
    setting.count_operations(match, measure::Arithmetic::of(formula), problem->multiply_adds(form));
    if (form == spec::Form::symmetric) {
        match.contenders.push_back(measure::symmetric_product(kernel_name, *problem, metric, setting.workspace));
        return match;
    }
    measure::Pack const pack = measure::pack_for(*problem);
    match.contenders.push_back(is_fused
                                   ? measure::fused_product(kernel_name, *problem, pack, setting.workspace)
                                   : measure::packed_product(kernel_name, *problem, metric, pack, setting.workspace));
    setting.compare_with_read(match, pack, shape.rows);
    return match;
}

std::string describe(common::AttentionShape const &shape) {
    std::string const band = command::describe(shape.band);
    return concatenate(
        shape.queries, 'x', shape.keys, 'x', shape.depth, ", ", describe_heads(shape.heads, shape.key_heads),
        shape.segments > 1 ? concatenate(", ", shape.segments, " segments") : "", band.empty() ? "" : ", ", band);
}

Match rope_match(Setting const &setting, common::AttentionShape const &shape) {
    auto const [x, contender] = measure::rotation_of(kernel_name, setting.dtype, shape, setting.capability);
    Match match{describe(shape), within_bounds, nullptr, {}, {contender}};
    setting.count_bytes(match, {x.codes},
                        setting.dtype.bytes(shape.segments * shape.queries * shape.heads * shape.depth), "the queries");
    return match;
}

Match attention_match(Setting const &setting, common::AttentionShape const &shape, FormulaOptions const &options) {
    spec::Verb const verb = setting.verb;
    auto const problem = std::make_shared<measure::AttentionProblem>(
        verb, setting.dtype, shape, setting.capability, measure::Coverage::sample,
        &parse_query_dtype("--a-dtype", options.a_dtype, setting.dtype));
    Match match{describe(shape), "sampled rows are within their error bounds", problem};
    if (spec::record_of(verb).form == spec::Form::fill) {
        bool const appends = verb == spec::Verb::attention_append;
        match.contenders.push_back(appends ? measure::appending(kernel_name, *problem)
                                           : measure::packing(kernel_name, *problem, measure::pack_for(*problem)));
        std::uint64_t const tokens = appends ? problem->query_tokens() : problem->key_tokens();
        setting.count_bytes(match, {problem->keys.codes, problem->values.codes},
                            setting.dtype.bytes(tokens * shape.key_heads * shape.depth), "the keys and values");
        return match;
    }
    setting.count_operations(match, measure::Arithmetic::of(measure::attention_peak_dtype(setting.dtype)),
                             problem->multiply_adds(verb));
    measure::Pack const pack = measure::pack_for(*problem);
    match.contenders.push_back(measure::attending(kernel_name, *problem, verb, pack, setting.workspace));
    // A window reads only a part of the pack.
    if (verb == spec::Verb::attention_packed && shape.band.seen_by(0, shape.queries, shape.keys).begin == 0)
        setting.compare_with_read(match, pack, shape.rows());
    return match;
}

} // namespace

Match prepare_match(KernelOptions const &options, spec::Capability const &capability, measure::Workspace workspace) {
    Setting const setting{parse_verb(options.verb), parse_dtype(options.dtype), capability, workspace};
    if (!spec::is_attention(setting.verb)) return product_match(setting, parse_shape(options.shape), options.formula);
    common::AttentionShape const shape = parse_attention_shape(options);
    return setting.verb == spec::Verb::attention_rope ? rope_match(setting, shape)
                                                      : attention_match(setting, shape, options.formula);
}

} // namespace nkjit::command
