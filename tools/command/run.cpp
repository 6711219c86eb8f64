#include "tools/command/run.hpp"

#include "ir/spec/rounding.hpp"
#include "tools/command/convert.hpp"
#include "tools/command/error.hpp"
#include "tools/command/full_matrix.hpp"
#include "tools/command/npy.hpp"
#include "tools/command/outputs.hpp"
#include "tools/command/parallel.hpp"
#include "tools/command/summary.hpp"
#include "tools/command/top_k.hpp"

#include <cmath>

namespace nkjit::command {
namespace {

struct Inputs {
    Array a;
    std::optional<Array> b;

    Array const &right() const { return b ? *b : a; }
};

/// What --packed-bits does: each byte of a uint8 array becomes eight elements. Returns whether `array` was one.
bool take_as_bits(Array &array) {
    if (*array.dtype != spec::u8 || array.boolean) return false;
    array.dtype = &spec::u1;
    array.depth = std::min(array.depth, UINT64_MAX / 8) * 8;
    return true;
}

Inputs open_inputs(RunOptions const &options, spec::Dtype const *requested) {
    std::string const &a_dtype = options.formula.a_dtype;
    bool const has_own_dtype = !a_dtype.empty() && !options.b.empty();
    Inputs inputs{open_array(options.a, has_own_dtype ? &parse_dtype(a_dtype) : requested), std::nullopt};
    if (!options.b.empty()) inputs.b = open_array(options.b, requested);
    if (!options.packed_bits) return inputs;
    bool const took_a = take_as_bits(inputs.a), took_b = inputs.b && take_as_bits(*inputs.b);
    if (!took_a && !took_b) fail("--packed-bits is for uint8 rows, as numpy.packbits makes, and no input holds uint8");
    return inputs;
}

/// Packed bits have lost their exact count, so they match any that needs as many bytes.
std::uint64_t shared_depth(Array const &a, Array const &b) {
    for (Array const *array : {&a, &b})
        if (array->depth > spec::max_depth)
            fail("rows of ", array->name, " have ", array->depth, " elements, over the limit of ", spec::max_depth);
    std::uint64_t const unit = *a.dtype == spec::u1 || *b.dtype == spec::u1 ? 8 : 1;
    if (round_up(a.depth, unit) != round_up(b.depth, unit))
        fail("rows of ", a.name, " have ", a.depth, " elements, but rows of ", b.name, " have ", b.depth,
             b.rows == a.depth ? "; the product is A @ B.T, so save the transpose of the second" : "; they must match");
    return std::max(a.depth, b.depth);
}

/// The inputs' own if they agree on one that has the metric. Otherwise f32, which holds every such type but f64.
spec::Dtype const &default_dtype(Inputs const &inputs, spec::Metric metric, bool has_a_dtype) {
    if (!spec::serves(metric, spec::f32)) return spec::u1;
    spec::Dtype const &b = *inputs.right().dtype, &a = has_a_dtype ? b : *inputs.a.dtype;
    if (a == b && spec::has_kernels(a) && spec::serves(metric, a)) return a;
    note("no kernel gives ", name_of(metric), " of ", a.name, " and ", b.name,
         ", so computing in f32; --dtype chooses another type");
    return spec::f32;
}

/// A dot can wrap wherever a norm can.
void warn_of_wrapping(spec::Dtype const &dtype, std::uint64_t depth) {
    if (depth > spec::most_depth(spec::Metric::euclideans, dtype))
        note("at depth ", depth, ", sums of ", dtype.name, " can wrap around in ", dtype.sum->name,
             "; --dtype f32 keeps them exact");
}

/// A converted B is freed on return, once it is packed.
Product prepare_product(Recipe const &recipe, Inputs const &inputs, std::uint64_t depth,
                        spec::Capability const &capability, unsigned threads) {
    spec::Formula const &formula = recipe.formula;
    Matrix const a = convert(inputs.a, *formula.a, depth, threads);
    std::optional<Matrix> b;
    if (inputs.b || formula.a != formula.b)
        b = convert(inputs.right(), *formula.b, depth, threads);
    else if (spec::is_search(formula.verb) || !recipe.is_like_by_like())
        b = a;
    return {recipe, a, b, capability, threads};
}

void summarise(Summary const &summary, Product const &product, std::uint64_t columns, std::uint64_t depth,
               spec::Formula const &formula, unsigned threads) {
    std::uint64_t const rows = product.extent().rows;
    auto const width = static_cast<double>(columns);
    double const cells = static_cast<double>(rows) * (product.symmetric() ? (width + 1) / 2 : width);
    summary.print(concatenate(rows, "x", columns, "x", depth, product.symmetric() ? " symmetric " : " ",
                              name_of(product.metric()), " of ", formula.a->name,
                              formula.a == formula.b ? "" : concatenate(" by ", formula.b->name), " on ",
                              product.capability().name),
                  threads, 2 * cells * static_cast<double>(depth));
}

} // namespace

void run(RunOptions const &options) {
    Summary const summary;
    spec::Metric const metric = parse_metric(options.metric);
    if (options.exclude_self && !options.b.empty()) fail("--exclude-self needs one input, and there are two");
    if (options.threshold && std::isnan(*options.threshold)) fail("--threshold is NaN, but must be a number");
    if (options.start_column > options.end_column)
        fail("--start-column is ", options.start_column, ", which is past the --end-column of ", options.end_column);
    spec::Dtype const *requested = options.dtype.empty() ? nullptr : &parse_dtype(options.dtype);
    if (requested) check_metric(metric, *requested);

    Inputs const inputs = open_inputs(options, requested);
    std::uint64_t const stored_depth = shared_depth(inputs.a, inputs.right());
    spec::Dtype const &dtype = requested ? *requested : default_dtype(inputs, metric, !options.formula.a_dtype.empty());
    std::uint64_t const depth = round_up(stored_depth, dtype.depth_multiple()); // Zeros change no metric.
    check_depth(depth, inputs.a.name, metric, dtype);
    spec::Capability const &capability = parse_runnable_target(options.target, dtype);
    unsigned const threads = choose_threads(options.threads, capability);
    bool const searches = options.top_k != 0;
    spec::Verb const verb = searches ? spec::search_verb(metric) : spec::product_verb(metric, spec::Form::packed);
    Extent const extent{inputs.a.rows, inputs.right().rows};
    Recipe const recipe(parse_formula(verb, dtype, options.formula), options.formula, extent, capability);
    if (*recipe.formula.a == dtype) warn_of_wrapping(dtype, depth);
    Range const searched{std::min(options.start_column, extent.columns), std::min(options.end_column, extent.columns)};
    TopK top{options.top_k, options.exclude_self, options.threshold, searched};
    if (!options.allowed.empty())
        top.allowed = read_vector(options.allowed, spec::u1, extent.columns, "row of B", capability);

    // The outputs come before the work, so that a wrong path or a small disk is found at once.
    Outputs outputs;
    OutputFile &output = outputs.open("-o", options.output);
    OutputFile *const scores = options.scores.empty() ? nullptr : &outputs.open("--scores", options.scores);
    OutputFile *const counts = options.counts.empty() ? nullptr : &outputs.open("--counts", options.counts);
    std::vector const shape{extent.rows, searches ? options.top_k : extent.columns};
    spec::Dtype const &result = *recipe.formula.result;
    char *const cells = allocate_npy(output, searches ? spec::i64 : result, shape);
    top.indices = reinterpret_cast<std::int64_t *>(cells);
    if (scores) top.scores = allocate_npy(*scores, result, shape);
    if (counts) top.counts = reinterpret_cast<std::int64_t *>(allocate_npy(*counts, spec::i64, {extent.rows}));

    Product const product = prepare_product(recipe, inputs, depth, capability, threads);
    if (!searches)
        write_full_matrix(product, cells, threads);
    else if (std::uint64_t const crowded = write_top_k(product, top, threads); crowded != 0)
        note("in ", count_of(crowded, "row"), " more than ", options.top_k, " cells match; the best are kept");

    outputs.commit();
    summarise(summary, product, searched.size(), inputs.a.depth, recipe.formula, threads);
}

} // namespace nkjit::command
