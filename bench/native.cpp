// What bench/native.py calls: one function that takes a request and gives a reply, both in JSON. Python chooses the
// contenders and reports on them, and every loop that is timed runs here.
#include "bench/attention_actions.hpp"
#include "bench/onednn.hpp"
#include "bench/plain_shader.hpp"
#include "ir/spec/ranking.hpp"
#include "tools/measure/casts.hpp"
#include "tools/measure/compile.hpp"
#include "tools/measure/limits.hpp"

#include <algorithm>
#include <optional>

namespace nkjit::bench {
namespace {

using measure::Contender;

spec::Capability const &capability_for(spec::Dtype const &dtype, std::string const &target = "native") {
    spec::Ranking const ranking = spec::rank_capabilities(dtype);
    return capability_named(target, **std::ranges::find_if(ranking, [](auto const *capability) {
                                return common::machine_has(*capability);
                            }));
}

std::optional<spec::Metric> metric_named(std::string_view name) {
    auto const *const found = std::ranges::find(spec::metric_names, name);
    if (found == spec::metric_names.end()) return std::nullopt;
    return static_cast<spec::Metric>(found - spec::metric_names.begin());
}

Packed<measure::Problem> const &product() {
    auto const &opened = match().product;
    if (!opened) throw std::logic_error("the match has no product");
    return *opened;
}

Contenders native_contenders(std::string const &name) {
    using measure::Workspace;
    auto const &[problem, pack] = product();
    constexpr spec::Metric dots = spec::Metric::dots;
    if (name == "numkong-jit") return {packed_product(name, problem, dots, pack, Workspace::reported)};
    if (name == "no workspace") return {packed_product(name, problem, dots, pack, Workspace::none)};
    if (name == "handle") return {bound_dots(name, problem, pack)};
    if (name == "symmetric") return {symmetric_product(name, problem, dots, Workspace::reported)};
    if (auto const metric = metric_named(name))
        return {packed_product(name, problem, *metric, pack, Workspace::reported)};
    if (name == "peak")
        return {measure::arithmetic_limit(name, measure::Arithmetic::of(problem.dtype), problem.capability,
                                          problem.multiply_adds())};
    if (name == "read") return read_limits(name, pack);
#ifdef NKJIT_HAS_ONEDNN
    if (name == "oneDNN") return onednn_products(name, problem);
#endif
#ifdef NKJIT_HAS_PLAIN_SHADER
    if (name == "plain shader") return plain_shader_products(name, problem);
#endif
    throw std::runtime_error("no contender is named " + name);
}

/// A key of each kind that calls on `dtype` can lead to, at a depth that leaves a remainder in every loop.
std::vector<spec::Key> every_kind_of_key(spec::Dtype const &dtype) {
    std::uint64_t const depth =
        (1027 + dtype.depth_multiple() - 1) / dtype.depth_multiple() * std::uint64_t{dtype.depth_multiple()};
    auto const generic = [&](spec::Verb verb) { return measure::default_key(verb, dtype, capability_for(dtype)); };
    spec::Key const packed = generic(spec::Verb::dots_packed), symmetric = generic(spec::Verb::dots_symmetric);
    std::vector keys{generic(spec::Verb::dots_pack), packed, symmetric, symmetric.specialised(depth, depth, depth)};
    // Of the metrics, these have the most to do once the dot is summed.
    spec::Metric const metric =
        spec::serves(spec::Metric::angulars, dtype) ? spec::Metric::angulars : spec::Metric::jaccards;
    for (spec::Form const form : {spec::Form::packed, spec::Form::symmetric})
        keys.push_back(generic(spec::product_verb(metric, form)).specialised(depth, depth, depth));
    for (spec::SizeClass const rows : std::span(spec::row_classes).subspan(1))
        for (spec::SizeClass const columns : std::span(spec::column_classes).subspan(1))
            keys.push_back(packed.specialised(rows.least, columns.least, depth));
    return keys;
}

json describe_machine(json const &) {
    json reply{{"core", measure::pin_to_core()}, {"processor", measure::processor_name()}, {"onednn", nullptr}};
#ifdef NKJIT_HAS_ONEDNN
    reply["onednn"] = onednn_version();
#endif
    for (spec::Capability const &capability : spec::capabilities)
        if (common::machine_has(capability)) reply["targets"].push_back(capability.name);
    reply["load_seconds"] =
        measure::compiler_load_seconds(measure::default_key(spec::Verb::peak, spec::f32, capability_for(spec::f32)));
    return reply;
}

/// The first device, or the obstacle to timing on it.
json describe_gpu([[maybe_unused]] json const &request) {
#ifdef NKJIT_HAS_PLAIN_SHADER
    std::vector<common::Gpu> const gpus = common::list_gpus(capability_for(spec::f32, request.at("target")));
    if (gpus.empty()) return {{"obstacle", nk_jit_last_error()}};
    json reply{{"name", gpus.front().name}};
    for (spec::Dtype const *dtype : spec::kernel_dtypes)
        if (gpus.front().device.serves(*dtype)) reply["dtypes"].push_back(dtype->name);
    return reply;
#else
    return {{"obstacle", "the baseline was not built, since CMake found no Vulkan loader or no glslangValidator"}};
#endif
}

json open_match(json const &) {
    close_match();
    return {};
}

json open_product(json const &request) {
    spec::Dtype const &dtype = dtype_of(request);
    auto const &opened =
        match().product.emplace(dtype, measure::Shape{request.at("rows"), request.at("columns"), request.at("depth")},
                                capability_for(dtype, request.at("target")),
                                request.at("symmetric") ? spec::Form::symmetric : spec::Form::packed);
    return {{"a", address(opened.problem.a.codes)},
            {"b", address(opened.problem.b.codes)},
            {"c", address(opened.problem.c)},
            {"pack_bytes", opened.pack.bytes}};
}

json lend(json const &request) { return address(match().lent.emplace_back(measure::allocate(request.at("bytes")))); }

json enter(json const &request) {
    std::ranges::move(native_contenders(request.at("name")), std::back_inserter(match().contenders));
    return {};
}

json enter_bundled(json const &request) {
    auto const &[problem, pack] = product();
    match().contenders.push_back(packed_product(request.at("name"), problem, spec::Metric::dots, pack,
                                                measure::Workspace::reported, finder_of(request)));
    return {};
}

json enter_casts(json const &request) {
    auto const [to_f32, from_f32, copy] =
        casts_of(product().problem, request.at("to_f32"), request.at("from_f32"), request.at("copy"));
    match().contenders.insert(match().contenders.end(), {to_f32, from_f32, copy});
    return {};
}

Contender callback_of(json const &request) {
    auto const run = reinterpret_cast<bool (*)(std::uint64_t)>(request.at("address").get<std::uintptr_t>());
    return {request.at("name"), [run](std::uint64_t repeats) {
                if (!run(repeats)) throw std::runtime_error("a contender in Python raised an exception");
            }};
}

/// Replies with the first mistake that the callback makes in the product, if any.
json check_callback(json const &request) {
    auto const metric = metric_named(request.at("metric").get<std::string>());
    if (!metric) throw std::runtime_error("no metric is named " + request.at("metric").dump());
    return product().problem.first_mistake(callback_of(request), spec::product_verb(*metric, spec::Form::packed));
}

json enter_callback(json const &request) {
    match().contenders.push_back(callback_of(request));
    return {};
}

/// Of the product's shape in another dtype, and of that dtype's slowest kernels.
json enter_compiles(json const &request) {
    spec::Dtype const &dtype = dtype_of(request);
    auto const [rows, columns, depth] = product().problem.shape;
    spec::Key const key = measure::default_key(spec::Verb::dots_packed, dtype, capability_for(dtype));
    return enter_slowest_compiles(request.at("name"), key.specialised(rows, columns, depth), every_kind_of_key(dtype),
                                  3);
}

json play(json const &request) {
    json reply;
    for (auto const &[name, timing] : take_turns(match().contenders, request.at("seconds")))
        reply[name] = {{"seconds", timing.seconds}, {"spread", timing.spread}};
    close_match();
    return reply;
}

json serve(json const &request) {
    static std::map<std::string, json (*)(json const &)> const actions{
        {"describe_machine", describe_machine},
        {"describe_gpu", describe_gpu},
        {"open_match", open_match},
        {"open_product", open_product},
        {"lend", lend},
        {"enter", enter},
        {"check_callback", check_callback},
        {"enter_callback", enter_callback},
        {"enter_bundled", enter_bundled},
        {"enter_casts", enter_casts},
        {"enter_compiles", enter_compiles},
        {"enter_attention", enter_attention},
        {"enter_bundled_attention", enter_bundled_attention},
        {"enter_attention_limit", enter_attention_limit},
        {"check_attention", check_attention},
        {"enter_attention_compiles", enter_attention_compiles},
        {"play", play}};
    return actions.at(request.at("action"))(request);
}

} // namespace
} // namespace nkjit::bench

/// The reply has a "value" or an "error", and lasts until the next call.
extern "C" [[gnu::visibility("default")]] char const *nkjit_bench_serve(char const *request) {
    using nlohmann::json;
    static std::string reply;
    try {
        reply = json{{"value", nkjit::bench::serve(json::parse(request))}}.dump();
    } catch (std::exception const &error) {
        reply = json{{"error", error.what()}}.dump(-1, ' ', false, json::error_handler_t::replace);
    }
    return reply.c_str();
}
