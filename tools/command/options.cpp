#include "tools/command/options.hpp"

#include "ir/spec/cast.hpp"
#include "ir/spec/chips.hpp"
#include "ir/spec/ranking.hpp"
#include "runtime/store/kernel_name.hpp"
#include "tools/command/attention_options.hpp"
#include "tools/command/error.hpp"
#include "tools/command/formula.hpp"
#include "tools/command/shape_text.hpp"

#include <bit>
#include <span>
#include <vector>

namespace nkjit::command {
namespace {

template <typename Enumeration>
Enumeration parse_name(std::string_view name, std::span<std::string_view const> names, char const *noun) {
    auto const found = std::ranges::find(names, name);
    if (found == names.end()) fail("unknown ", noun, " '", name, "'; choose from ", join(names));
    return static_cast<Enumeration>(found - names.begin());
}

std::string targets_of(common::Gpu const &gpu) {
    std::vector<std::string_view> names;
    for (spec::Capability const &capability : spec::gpu_capabilities)
        if (gpu.has(capability)) names.push_back(capability.name);
    return names.empty() ? "none" : join(names);
}

char const *how_to_choose_another(spec::Capability const &capability) {
    if (spec::nvidia_chip_of(capability)) return "; CUDA_VISIBLE_DEVICES chooses another";
    return spec::amd_chip_of(capability) ? "; HIP_VISIBLE_DEVICES chooses another" : "";
}

void check_gpu(spec::Capability const &capability, spec::Dtype const &dtype) {
    std::vector<common::Gpu> const gpus = gpus_for(capability);
    if (!gpus.front().has(capability))
        fail("the first device, ", gpus.front().name, ", has no target '", capability.name, "' (it has ",
             targets_of(gpus.front()), ")", how_to_choose_another(capability));
    if (!common::abilities_of(capability, gpus.front().device).serves(dtype))
        fail(gpus.front().name, " has no ", dtype.sum->name, ", in which ", dtype.name,
             " is summed; choose another --dtype, or leave out --target to run on the CPU");
}

/// Only the library can say, since it prefers what the bundles have.
spec::Capability const &native_for_products(spec::Dtype const &dtype) {
    nk_kernel_punned_t unused = nullptr;
    nk_capability_t chosen = 0;
    common::check(nk_dots_find_kernel(nk_kernel_dots_pack_k, common::code_of(dtype), nk_cap_cpus_k, &unused, &chosen));
    return *spec::capability_with_bit(std::countr_zero(chosen));
}

spec::Key parse_conversion_key(spec::Verb verb, spec::Dtype const &to, KernelOptions const &options) {
    spec::Dtype const &from = options.from.empty() ? spec::f32 : parse_dtype(options.from);
    if (!spec::serves(verb, from, to)) {
        std::vector<std::string_view> choices;
        for (spec::Dtype const *dtype : spec::kernel_dtypes)
            if (spec::serves(verb, from, *dtype)) choices.push_back(dtype->name);
        fail("there is no ", options.verb, " from ", from.name, " to ", to.name, "; ",
             choices.empty() ? "choose --from f32 or bf16" : "choose a --dtype from " + join(choices));
    }
    if (!options.shape.empty())
        for (spec::Dtype const *dtype : {&from, &to}) check_whole(parse_shape(options.shape).depth, *dtype);
    return spec::conversion_key(verb, from, to, parse_target(options.target, to));
}

} // namespace

std::vector<common::Gpu> gpus_for(spec::Capability const &capability) {
    std::vector<common::Gpu> gpus = common::list_gpus(capability);
    if (gpus.empty())
        fail("this machine has no device for target '", capability.name, "' (", nk_jit_last_error(),
             "); install a driver, or leave out --target to run on the CPU");
    if (std::ranges::none_of(gpus, [&](common::Gpu const &gpu) { return gpu.has(capability); }))
        fail("this machine has no device for target '", capability.name, "'; ", gpus.front().name, " has ",
             targets_of(gpus.front()));
    return gpus;
}

std::vector<std::string_view> listed_verbs() {
    std::vector<std::string_view> names;
    for (std::size_t index = 0; index != spec::verbs.size(); ++index)
        if (spec::is_listed(static_cast<spec::Verb>(index))) names.push_back(spec::verb_names[index]);
    return names;
}

spec::Verb parse_verb(std::string_view name) {
    if (name == name_of(spec::Verb::matmul))
        fail("matmul is a function of expressions; pass --expression 'matmul(a, b)'");
    parse_name<std::size_t>(name, listed_verbs(), "verb");
    return parse_name<spec::Verb>(name, spec::verb_names, "verb");
}

spec::Metric parse_metric(std::string_view name) {
    return parse_name<spec::Metric>(name, spec::metric_names, "metric");
}

spec::Dtype const &parse_dtype(std::string_view name) {
    spec::Dtype const *dtype = spec::dtype_named(name);
    if (dtype && spec::has_kernels(*dtype)) return *dtype;
    std::string const choices = "; choose from " + join(spec::kernel_dtypes, &spec::Dtype::name);
    if (name.empty()) fail("--dtype is required", choices);
    if (dtype) fail("dtype '", name, "' has no kernels", choices);
    fail("unknown dtype '", name, "'", choices);
}

void check_metric(spec::Metric metric, spec::Dtype const &dtype) {
    if (spec::serves(metric, dtype)) return;
    std::vector<std::string_view> metrics;
    for (std::size_t index = 0; index != spec::metric_names.size(); ++index)
        if (spec::serves(static_cast<spec::Metric>(index), dtype)) metrics.push_back(spec::metric_names[index]);
    fail(dtype.name, " has no ", name_of(metric), ", only ", join(metrics),
         dtype == spec::u1 ? "" : "; sets are compared as bits, with --dtype u1");
}

void check_depth(std::uint64_t depth, std::string_view origin, spec::Metric metric, spec::Dtype const &dtype) {
    if (std::uint64_t const most = spec::most_depth(metric, dtype); depth > most)
        fail("depth ", depth, " in ", origin, " is over the limit of ", most, " for ", name_of(metric), " of ",
             dtype.name, most < spec::max_depth ? "; --dtype f32 takes more" : "");
}

spec::Capability const &parse_target(std::string_view name, spec::Dtype const &dtype) {
    if (name == native_target) {
        for (spec::Capability const *capability : spec::rank_capabilities(dtype))
            if (machine_has(*capability)) return *capability;
        fail("this machine has no capability with kernels; name a --target");
    }
    if (spec::Capability const *capability = spec::capability_named(name)) return *capability;
    std::string const choices =
        concatenate("; choose from ", native_target, ", ", join(spec::capabilities, &spec::Capability::name), ", ",
                    join(spec::gpu_capabilities, &spec::Capability::name));
    fail("unknown target '", name, "'", choices);
}

spec::Capability const &parse_runnable_target(std::string_view name, spec::Dtype const &dtype) {
    if (name == native_target) return native_for_products(dtype);
    spec::Capability const &capability = parse_target(name, dtype);
    if (capability.is_gpu()) check_gpu(capability, dtype);
    // If a GPU's target is switched off, the first call says why.
    if (capability.is_gpu() || machine_has(capability)) return capability;
    std::vector<std::string_view> runnable{native_target};
    for (spec::Capability const &other : spec::capabilities)
        if (machine_has(other)) runnable.push_back(other.name);
    fail("this machine cannot run target '", name, "'; choose from ", join(runnable));
}

Shape parse_shape(std::string_view text, std::string_view form) {
    std::optional<Shape> const shape = read_shape(text);
    if (!shape)
        fail("--shape '", text, "' is not ", form, " with each from 1 to ", INT64_MAX, ", such as 128x4096x768");
    if (shape->depth > spec::max_depth)
        fail("depth ", shape->depth, " in --shape is over the limit of ", spec::max_depth);
    return *shape;
}

void check_whole(std::uint64_t depth, spec::Dtype const &dtype) {
    if (depth % dtype.depth_multiple() != 0)
        fail("depth ", depth, " in --shape splits a ", dtype.block ? "block" : "byte", " of ", dtype.name,
             "; use a multiple of ", dtype.depth_multiple());
}

void check_no_batch(KernelOptions const &options, std::string_view subject) {
    if (options.batch != BatchOptions{})
        fail("heads, segments and bands are options of attention's verbs, and do not apply to ", subject);
}

void check_no_formula(FormulaOptions const &options, std::string_view subject) {
    if (options != FormulaOptions{})
        fail("--a-dtype, --sum, --result and --epilogue are options of packed products and searches, and do not apply "
             "to ",
             subject);
}

spec::Key parse_key(KernelOptions const &options) {
    spec::Verb const verb = parse_verb(options.verb);
    spec::Dtype const &dtype = parse_dtype(options.dtype);
    if (!spec::is_attention(verb)) check_no_batch(options, options.verb);
    bool const is_packed = spec::record_of(verb).form == spec::Form::packed;
    FormulaOptions beyond_queries = options.formula;
    if (verb == spec::Verb::attention_packed) beyond_queries.a_dtype.clear();
    if (!is_packed) check_no_formula(beyond_queries, options.verb);
    if (spec::record_of(verb).form == spec::Form::cast) return parse_conversion_key(verb, dtype, options);
    if (!options.from.empty()) fail("--from is for casts, and the verb is ", options.verb);
    if (spec::is_attention(verb)) return parse_attention_key(verb, dtype, options);
    spec::Metric const metric = spec::record_of(verb).metric;
    check_metric(metric, dtype);
    spec::Capability const &capability = parse_target(options.target, dtype);
    if (verb == spec::Verb::peak && capability.is_gpu())
        fail("'peak' is the limit of a CPU's core, and target '", capability.name, "' has none");
    spec::PackLayout const layout = spec::default_layout(capability, dtype);
    spec::Key const key = is_packed ? parse_formula(verb, dtype, options.formula).key(capability, layout)
                                    : spec::generic_key(verb, dtype, capability, layout);
    if (options.shape.empty()) return key;
    Shape const shape = parse_shape(options.shape);
    check_depth(shape.depth, "--shape", metric, dtype);
    check_whole(shape.depth, dtype);
    return key.specialised(shape.rows, shape.columns, shape.depth);
}

spec::GpuDevice parse_device(std::string const &description, spec::Capability const &capability) {
    if (!store::takes_device(capability)) {
        if (!description.empty())
            fail("--device describes a GPU, but the target is ", capability.name,
                 capability.is_gpu() ? ", whose name says all that its kernels need; leave it out"
                                     : "; add --target vulkan or rocm");
        return {};
    }
    if (auto const gpus = description.empty() ? common::list_gpus(capability) : std::vector<common::Gpu>();
        !gpus.empty()) {
        note("compiling for ", gpus.front().name, "; --device describes another");
        return gpus.front().device;
    }
    std::string error;
    auto const device = store::parse_device(capability, description, error);
    if (!device) fail(error);
    if (description.empty())
        note("no device is present, so compiling for ",
             *device == spec::GpuDevice{} ? "the least that Vulkan allows" : spec::describe(*device),
             "; --device describes another");
    return *device;
}

} // namespace nkjit::command
