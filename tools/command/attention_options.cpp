#include "tools/command/attention_options.hpp"

#include "tools/command/error.hpp"

namespace nkjit::command {
namespace {

using common::Band;

common::AttentionShape parse_heads(BatchOptions const &options) {
    std::uint64_t const heads = options.heads.value_or(default_heads), key_heads = options.key_heads.value_or(heads);
    if (heads % key_heads != 0)
        fail("--kv-heads is ", key_heads, ", which does not divide the ", heads, " query heads; set --heads to a ",
             "multiple of it");
    return {0, 0, 0, heads, key_heads, options.segments.value_or(1), parse_band(options.band)};
}

std::string_view resolve_native(std::string_view name, spec::Verb verb, spec::Dtype const &dtype) {
    return name == native_target ? common::native_for_attention(verb, dtype).name : name;
}

} // namespace

Band parse_band(BandOptions const &options) {
    if (options.window) return {*options.window - 1, 0};
    return {options.keys_before.value_or(Band::unbounded),
            options.causal ? 0 : options.keys_after.value_or(Band::unbounded)};
}

std::string describe(Band band) {
    if (band.after == 0)
        return band.before == Band::unbounded ? "causal" : concatenate("a window of ", band.before + 1);
    if (band.before == Band::unbounded && band.after == Band::unbounded) return "";
    auto const side = [](std::uint64_t keys) { return keys == Band::unbounded ? "all" : std::to_string(keys); };
    return concatenate(side(band.before), " keys before and ", side(band.after), " after");
}

std::string describe_heads(std::uint64_t heads, std::uint64_t key_heads) {
    return count_of(heads, "head") + (key_heads != heads ? concatenate(" over ", key_heads) : "");
}

void check_attention_dtype(spec::Verb verb, spec::Dtype const &dtype) {
    if (spec::serves(verb, dtype)) return;
    std::vector<std::string_view> choices;
    for (spec::Dtype const *other : spec::kernel_dtypes)
        if (spec::serves(verb, *other)) choices.push_back(other->name);
    fail(dtype.name, " has no ", name_of(verb), "; choose a --dtype from ", join(choices));
}

spec::Dtype const &parse_query_dtype(char const *option, std::string_view name, spec::Dtype const &dtype) {
    spec::Dtype const &queries = name.empty() ? dtype : parse_dtype(name);
    if (!spec::takes_queries(queries, dtype))
        fail(option, " is ", name, " over keys of ", dtype.name, ", but must ", spec::rule_of_queries);
    return queries;
}

void check_head_depth(std::uint64_t depth, std::string_view origin, spec::Verb verb) {
    if (depth == 0 || depth > spec::max_head_depth)
        fail("depth ", depth, " in ", origin, " is not that of a head, which is from 1 to ", spec::max_head_depth);
    if (verb == spec::Verb::attention_rope && depth % 2 != 0)
        fail("depth ", depth, " in ", origin, " is odd, but RoPE rotates pairs of channels");
}

spec::Capability const &parse_runnable_attention_target(std::string_view name, spec::Verb verb,
                                                        spec::Dtype const &dtype) {
    // Attention sums every dtype in f32, as dots do bf16, so a GPU needs no f64.
    return parse_runnable_target(resolve_native(name, verb, dtype), spec::bf16);
}

common::AttentionShape parse_attention_shape(KernelOptions const &options) {
    spec::Verb const verb = parse_verb(options.verb);
    common::AttentionShape shape = parse_heads(options.batch);
    Shape const sizes = parse_shape(options.shape, "QUERIESxKEYSxDEPTH");
    check_head_depth(sizes.depth, "--shape", verb);
    check_whole(sizes.depth, parse_dtype(options.dtype));
    if (std::max(sizes.rows, sizes.columns) > UINT32_MAX / shape.segments)
        fail("--shape ", options.shape, shape.segments > 1 ? concatenate(" in ", shape.segments, " segments") : "",
             " has more than ", UINT32_MAX, " tokens, the most that a batch holds");
    if (verb == spec::Verb::attention_append && sizes.rows > sizes.columns)
        fail("--shape ", options.shape, " appends ", sizes.rows, " tokens to a segment that then has only ",
             sizes.columns, " keys");
    shape.queries = sizes.rows;
    shape.keys = sizes.columns;
    shape.depth = sizes.depth;
    return shape;
}

spec::Key parse_attention_key(spec::Verb verb, spec::Dtype const &dtype, KernelOptions const &options) {
    check_attention_dtype(verb, dtype);
    spec::Capability const &capability = parse_target(resolve_native(options.target, verb, dtype), dtype);
    common::AttentionShape const shape =
        options.shape.empty() ? parse_heads(options.batch) : parse_attention_shape(options);
    return spec::with_queries(shape.key(verb, dtype, capability),
                              parse_query_dtype("--a-dtype", options.formula.a_dtype, dtype));
}

} // namespace nkjit::command
