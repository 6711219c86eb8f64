// What bench/native.py calls: one function that takes a request and gives a reply, both in JSON. Python chooses the
// contenders and reports on them, and every loop that is timed runs here.
#include "bench/onednn.hpp"
#include "bench/plain_shader.hpp"
#include "tools/measure/casts.hpp"
#include "tools/measure/compile.hpp"
#include "tools/measure/limits.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <optional>

namespace nkjit::bench {
namespace {

using measure::Contender;
using nlohmann::json;
using Contenders = std::vector<Contender>;

spec::Dtype const &dtype_of(json const &request) {
    spec::Dtype const *dtype = spec::dtype_named(request.at("dtype").get<std::string>());
    if (!dtype || !spec::has_kernels(*dtype)) throw std::runtime_error("no kernels for " + request.at("dtype").dump());
    return *dtype;
}

spec::Capability const &capability_for(spec::Dtype const &dtype, std::string const &target = "native") {
    if (auto const *named = spec::capability_named(target); named && named->is_gpu()) return *named;
    for (spec::Capability const *capability : spec::rank_capabilities(dtype))
        if (common::machine_has(*capability) && (target == "native" || target == capability->name)) return *capability;
    throw std::runtime_error("this machine cannot run target " + target);
}

std::optional<spec::Metric> metric_named(std::string_view name) {
    auto const *const found = std::ranges::find(spec::metric_names, name);
    if (found == spec::metric_names.end()) return std::nullopt;
    return static_cast<spec::Metric>(found - spec::metric_names.begin());
}

/// One problem, and those who will take turns at it.
struct Match {
    explicit Match(json const &request)
        : problem(dtype_of(request), {request.at("rows"), request.at("columns"), request.at("depth")},
                  capability_for(dtype_of(request), request.at("target")),
                  request.at("symmetric") ? spec::Form::symmetric : spec::Form::packed),
          pack(measure::pack_for(problem)) {}

    measure::Problem problem;
    measure::Pack pack;
    Contenders contenders;
    std::vector<measure::Buffer> lent; // To contenders in Python.
};

/// There is one at a time: a second would share the core.
std::optional<Match> current;

Match &match() {
    if (!current) throw std::logic_error("no match is open");
    return *current;
}

std::uintptr_t address(measure::Buffer const &buffer) { return reinterpret_cast<std::uintptr_t>(buffer.get()); }

Contenders native_contenders(std::string const &name) {
    using measure::Workspace;
    auto const &[problem, pack, contenders, lent] = match();
    constexpr spec::Metric dots = spec::Metric::dots;
    if (name == "numkong-jit") return {packed_product(name, problem, dots, pack, Workspace::reported)};
    if (name == "no workspace") return {packed_product(name, problem, dots, pack, Workspace::none)};
    if (name == "symmetric") return {symmetric_product(name, problem, dots, Workspace::reported)};
    if (auto const metric = metric_named(name))
        return {packed_product(name, problem, *metric, pack, Workspace::reported)};
    if (name == "peak")
        return {measure::arithmetic_limit(name, problem.dtype, problem.capability, problem.multiply_adds())};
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

json open_match(json const &request) {
    Match const &opened = current.emplace(request);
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

json enter_casts(json const &request) {
    auto const [to_f32, from_f32, copy] =
        casts_of(match().problem, request.at("to_f32"), request.at("from_f32"), request.at("copy"));
    match().contenders.insert(match().contenders.end(), {to_f32, from_f32, copy});
    return {};
}

/// Replies with the contender's first mistake, and enters it only if there is none.
json enter_callback(json const &request) {
    auto const run = reinterpret_cast<bool (*)(std::uint64_t)>(request.at("address").get<std::uintptr_t>());
    Contender contender{request.at("name"), [run](std::uint64_t repeats) {
                            if (!run(repeats)) throw std::runtime_error("a contender in Python raised an exception");
                        }};
    auto const metric = metric_named(request.at("metric").get<std::string>());
    if (!metric) throw std::runtime_error("no metric is named " + request.at("metric").dump());
    std::string mistake = match().problem.first_mistake(contender, spec::product_verb(*metric, spec::Form::packed));
    if (mistake.empty()) match().contenders.push_back(std::move(contender));
    return mistake;
}

/// Enters the compile of the match's shape in another dtype, and those of that dtype's slowest kernels, whose names
/// are the reply. One timing each is too noisy to name the slowest, but is enough to draw up a short list.
json enter_compiles(json const &request) {
    spec::Dtype const &dtype = dtype_of(request);
    auto const [rows, columns, depth] = match().problem.shape;
    spec::Key const key = measure::default_key(spec::Verb::dots_packed, dtype, capability_for(dtype));
    match().contenders.push_back(measure::compiling(request.at("name"), key.specialised(rows, columns, depth)));

    std::multimap<double, spec::Key, std::greater<>> slowest;
    for (spec::Key const &kind : every_kind_of_key(dtype))
        slowest.emplace(measure::seconds_of([&] { measure::compile(kind); }), kind);
    json names;
    for (auto entry = slowest.begin(); names.size() != 3; ++entry) {
        names.push_back(spec::describe(entry->second));
        match().contenders.push_back(measure::compiling(names.back(), entry->second));
    }
    return names;
}

json play(json const &request) {
    json reply;
    for (auto const &[name, timing] : take_turns(match().contenders, request.at("seconds")))
        reply[name] = {{"seconds", timing.seconds}, {"spread", timing.spread}};
    current.reset();
    return reply;
}

json serve(json const &request) {
    static std::map<std::string, json (*)(json const &)> const actions{{"describe_machine", describe_machine},
                                                                       {"describe_gpu", describe_gpu},
                                                                       {"open_match", open_match},
                                                                       {"lend", lend},
                                                                       {"enter", enter},
                                                                       {"enter_callback", enter_callback},
                                                                       {"enter_casts", enter_casts},
                                                                       {"enter_compiles", enter_compiles},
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
