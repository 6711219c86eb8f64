#include "bench/attention_actions.hpp"

#include "tools/measure/limits.hpp"

namespace nkjit::bench {
namespace {

using spec::Verb;

Verb verb_of(json const &request) {
    return request.at("gradients") ? Verb::attention_packed_gradients : Verb::attention_packed;
}

common::AttentionShape shape_of(json const &request) {
    std::uint64_t const window = request.at("window");
    common::Band const band{window != 0 ? window - 1 : common::Band::unbounded, 0};
    return {request.at("rows"),
            request.at("columns"),
            request.at("depth"),
            request.at("heads"),
            request.at("key_heads"),
            1,
            band};
}

spec::Capability const &capability_of(json const &request) {
    return capability_named(request.at("target"), common::native_for_attention(verb_of(request), dtype_of(request)));
}

Packed<measure::AttentionProblem> const &first_attention() {
    if (match().attentions.empty()) throw std::logic_error("the match has no attention");
    return match().attentions.front();
}

} // namespace

json enter_attention(json const &request) {
    Verb const verb = verb_of(request);
    auto const &[problem, pack] =
        match().attentions.emplace_back(verb, dtype_of(request), shape_of(request), capability_of(request));
    match().contenders.push_back(attending(request.at("name"), problem, verb, pack, measure::Workspace::reported));
    return {{"operations", 2 * problem.multiply_adds(verb)},
            {"pack_bytes", pack.bytes},
            {"scale", problem.scale},
            {"operands", {address(problem.queries.codes), address(problem.keys.codes), address(problem.values.codes)}},
            {"output", address(problem.output.buffer)},
            {"output_gradient", address(problem.output_gradient.buffer)},
            {"gradients",
             {address(problem.query_gradient.buffer), address(problem.key_gradient.buffer),
              address(problem.value_gradient.buffer)}}};
}

json enter_bundled_attention(json const &request) {
    auto const &[problem, pack] = first_attention();
    match().contenders.push_back(attending(request.at("name"), problem, verb_of(request), pack,
                                           measure::Workspace::reported, finder_of(request)));
    return {};
}

json enter_attention_limit(json const &request) {
    auto const &[problem, pack] = first_attention();
    std::string const name = request.at("name");
    if (name == "read")
        std::ranges::move(read_limits(name, pack), std::back_inserter(match().contenders));
    else
        match().contenders.push_back(
            measure::arithmetic_limit(name, measure::Arithmetic::of(measure::attention_peak_dtype(problem.dtype)),
                                      problem.capability, problem.multiply_adds(verb_of(request))));
    return {};
}

json check_attention(json const &request) {
    measure::AttentionProblem const &problem = first_attention().problem;
    return verb_of(request) == Verb::attention_packed ? problem.output_mistake() : problem.gradient_mistake();
}

json enter_attention_compiles(json const &request) {
    spec::Dtype const &dtype = dtype_of(request);
    spec::Capability const &capability = capability_of(request);
    common::AttentionShape const shape = shape_of(request);
    // Decoding, each verb at this depth, and the kernels that serve every depth.
    std::vector kinds{spec::attention_key(Verb::attention_packed, dtype, capability, shape.depth, 4),
                      spec::attention_key(Verb::attention_packed, dtype, capability)};
    for (Verb const verb : {Verb::attention_pack, Verb::attention_packed_gradients})
        for (std::uint64_t const depth : {shape.depth, std::uint64_t{0}})
            if (spec::serves(verb, dtype)) kinds.push_back(spec::attention_key(verb, dtype, capability, depth));
    return enter_slowest_compiles(request.at("name"), shape.key(Verb::attention_packed, dtype, capability), kinds, 2);
}

} // namespace nkjit::bench
