#include "tools/command/run_attention.hpp"

#include "ir/spec/rounding.hpp"
#include "tools/command/attention.hpp"
#include "tools/command/attention_options.hpp"
#include "tools/command/error.hpp"
#include "tools/command/outputs.hpp"
#include "tools/command/parallel.hpp"
#include "tools/command/summary.hpp"

#include <cmath>
#include <limits>

namespace nkjit::command {
namespace {

struct Inputs {
    Layout layout;
    Tensor queries, keys, values;
    std::optional<Tensor> output_gradient{};

    TensorShape output_shape() const {
        return {queries.shape.batch, queries.shape.tokens, queries.shape.heads, values.shape.depth};
    }
};

/// Most often the layout is not the one that was meant, so the message shows how the arrays were read.
void require(bool holds, char const *rule, Tensor const &first, Tensor const &second, Layout const &layout) {
    if (holds) return;
    fail(rule, ", but ", first.array.name, " has shape ", describe_shape(first.array.shape), " and ", second.array.name,
         " has ", describe_shape(second.array.shape), "; they are read as ", layout.describe(),
         ", which --layout changes");
}

Inputs open_inputs(AttentionOptions const &options, spec::Dtype const *requested, spec::Verb verb) {
    Array first =
        open_any_array(options.queries, options.query_dtype.empty() ? requested : &parse_dtype(options.query_dtype));
    Layout const layout(options.tensors.layout, first);
    Tensor const queries = arrange_first(std::move(first), layout, options.tensors, verb);

    Array const key_array = open_any_array(options.keys, requested);
    std::uint64_t const depth = queries.shape.depth;
    Tensor const keys =
        arrange(key_array, layout, key_array.depth % depth ? 1 : std::max<std::uint64_t>(key_array.depth / depth, 1));
    require(keys.shape.depth == depth, "queries and keys must have one depth", queries, keys, layout);
    require(keys.shape.batch == queries.shape.batch, "queries and keys must have one batch", queries, keys, layout);
    require(queries.shape.heads % keys.shape.heads == 0, "the query heads must be a multiple of the key heads", queries,
            keys, layout);

    Tensor const values = arrange(open_any_array(options.values, requested), layout, keys.shape.heads);
    TensorShape const as_keys{values.shape.batch, values.shape.tokens, values.shape.heads, depth};
    require(as_keys == keys.shape, "keys and values may differ only in depth", keys, values, layout);
    check_head_depth(values.shape.depth, values.array.name, verb);

    Inputs inputs{layout, queries, keys, values};
    if (options.output_gradient.empty()) return inputs;
    Tensor const gradient = arrange(open_any_array(options.output_gradient, requested), layout, queries.shape.heads);
    if (gradient.shape != inputs.output_shape())
        fail(gradient.array.name, " has shape ", describe_shape(gradient.array.shape), ", but must have the output's, ",
             describe_shape(file_shape(layout, inputs.output_shape())));
    inputs.output_gradient = gradient;
    return inputs;
}

Batch describe_batch(AttentionOptions const &options, Inputs const &inputs, spec::Dtype const &dtype) {
    CountsOption const offsets{"--offsets", options.tensors.offsets};
    CountsOption const key_offsets =
        options.key_offsets.empty() ? offsets : CountsOption{"--key-offsets", options.key_offsets};
    Counts const of_queries = find_offsets(offsets, inputs.queries, inputs.layout);
    bool const shares_offsets = options.key_offsets.empty() && !offsets.text.empty();
    if (shares_offsets && inputs.queries.shape.tokens != inputs.keys.shape.tokens)
        fail("there are ", inputs.queries.shape.tokens, " queries and ", inputs.keys.shape.tokens,
             " keys, so --offsets cannot divide both; add --key-offsets");
    Counts const of_keys = shares_offsets ? of_queries : find_offsets(key_offsets, inputs.keys, inputs.layout);
    if (of_queries.size() != of_keys.size())
        fail("--offsets divides the queries into ", of_queries.size() - 1,
             " sequences, but --key-offsets the keys into ", of_keys.size() - 1);

    std::uint64_t const depth = inputs.queries.shape.depth;
    double const scale = options.scale.value_or(1 / std::sqrt(depth));
    if (std::isnan(scale) || std::abs(scale) > std::numeric_limits<float>::max())
        fail("--scale is ", scale, "; it must be a finite f32");
    // Zeros change no score, and only add channels to the results.
    return {inputs.queries.shape.heads,
            inputs.keys.shape.heads,
            round_up(std::max(depth, inputs.values.shape.depth), dtype.depth_multiple()),
            of_queries,
            of_keys,
            find_lengths({"--key-lengths", options.key_lengths}, of_keys),
            parse_band(options.band),
            static_cast<float>(scale)};
}

/// Padding may hold anything, and must neither be refused nor choose a tensor scale.
Tensor without_padding(Tensor tensor, Batch const &batch) {
    std::uint64_t const heads = tensor.shape.heads;
    for (std::uint64_t segment = 0; segment != batch.segments(); ++segment)
        for (std::uint64_t row = (std::uint64_t{batch.key_offsets[segment]} + batch.key_lengths[segment]) * heads;
             row != batch.key_offsets[segment + 1] * heads; ++row) {
            tensor.array.is_padding.resize(tensor.array.rows);
            tensor.array.is_padding[row] = true;
        }
    return tensor;
}

void note_padded_queries(Batch const &batch) {
    if (describe(batch.band).empty() || batch.query_offsets != batch.key_offsets) return;
    for (std::uint64_t segment = 0; segment != batch.segments(); ++segment) {
        std::uint64_t const queries = batch.query_offsets[segment + 1] - batch.query_offsets[segment];
        if (queries <= batch.key_lengths[segment]) continue;
        note("sequence ", segment, " has ", queries, " queries and ", batch.key_lengths[segment],
             " keys, and the band puts its last query at its last key; if the queries are padded too, "
             "leave out --key-lengths under --causal, or remove the padding and give --offsets");
        return;
    }
}

std::string describe(Batch const &batch, Inputs const &inputs) {
    std::string const band = command::describe(batch.band);
    return concatenate(batch.query_tokens(), " queries and ", inputs.keys.shape.all_tokens(), " keys in ",
                       count_of(batch.segments(), "sequence"), ", ", describe_heads(batch.heads, batch.key_heads),
                       " of depth ", inputs.queries.shape.depth, band.empty() ? "" : ", ", band);
}

} // namespace

void run_attention(AttentionOptions const &options) {
    Summary const summary;
    bool const has_gradients = !options.output_gradient.empty();
    if (has_gradients && (options.query_gradient + options.key_gradient + options.value_gradient).empty())
        fail("--output-gradient needs a file to write: --query-gradient, --key-gradient or --value-gradient");
    spec::Verb const verb = has_gradients ? spec::Verb::attention_packed_gradients : spec::Verb::attention_packed;
    spec::Dtype const *requested = requested_dtype(options.tensors, verb);
    Inputs const inputs = open_inputs(options, requested, verb);
    spec::Dtype const &dtype =
        requested ? *requested : default_dtype({&inputs.queries, &inputs.keys, &inputs.values}, verb);
    spec::Dtype const &query_dtype = parse_query_dtype("--query-dtype", options.query_dtype, dtype);
    Batch const batch = describe_batch(options, inputs, dtype);
    note_padded_queries(batch);
    spec::Capability const &capability = parse_runnable_attention_target(options.tensors.target, verb, dtype);
    unsigned const threads = choose_threads(options.tensors.threads, capability);

    // The outputs come before the work, so that a wrong path or a small disk is found at once.
    Outputs outputs;
    auto const reserve = [&](char const *option, std::string const &path, TensorShape shape, std::uint64_t depth) {
        return TensorResult(path.empty() ? nullptr : &outputs.open(option, path), inputs.layout, shape, depth,
                            capability);
    };
    Forward const forward{reserve("-o", options.tensors.output, inputs.output_shape(), batch.depth),
                          reserve("--log-sum-exp", options.log_sum_exp, inputs.output_shape(), 0)};
    std::optional<Gradients> gradients;
    if (has_gradients)
        gradients = {reserve("--query-gradient", options.query_gradient, inputs.queries.shape, batch.depth),
                     reserve("--key-gradient", options.key_gradient, inputs.keys.shape, batch.depth),
                     reserve("--value-gradient", options.value_gradient, inputs.values.shape, batch.depth)};

    auto const convert = [&](Tensor const &tensor, spec::Dtype const &to) {
        return convert_tokens(tensor, to, batch.depth, capability, threads);
    };
    // Braces convert in order, so the first value that is refused does not depend on the compiler.
    Attention const attention{batch,
                              convert(inputs.queries, query_dtype),
                              convert(without_padding(inputs.keys, batch), dtype),
                              convert(without_padding(inputs.values, batch), dtype),
                              capability,
                              threads};
    attention.compute(forward);
    for (TensorResult const *result : {&forward.output, &forward.log_sum_exp}) result->deliver();
    if (gradients && inputs.output_gradient) {
        attention.compute(*gradients, forward, convert(*inputs.output_gradient, spec::f32));
        for (TensorResult const *result : {&gradients->queries, &gradients->keys, &gradients->values})
            result->deliver();
    }
    outputs.commit();

    double const products =
        common::products_in(spec::Verb::attention_packed) + (has_gradients ? common::products_in(verb) : 0);
    summary.print(concatenate(describe(batch, inputs), has_gradients ? ", with gradients" : "", ", in ",
                              query_dtype == dtype ? "" : concatenate(query_dtype.name, " over "), dtype.name, " on ",
                              capability.name),
                  threads,
                  2 * products * static_cast<double>(batch.heads * inputs.queries.shape.depth) * batch.visible_pairs());
}

} // namespace nkjit::command
