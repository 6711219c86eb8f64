#include "bench/match.hpp"

#include "tools/measure/compile.hpp"

namespace nkjit::bench {
namespace {

std::unique_ptr<Match> current;

} // namespace

spec::Dtype const &dtype_of(json const &request) {
    spec::Dtype const *dtype = spec::dtype_named(request.at("dtype").get<std::string>());
    if (!dtype || !spec::has_kernels(*dtype)) throw std::runtime_error("no kernels for " + request.at("dtype").dump());
    return *dtype;
}

spec::Capability const &capability_named(std::string const &target, spec::Capability const &native) {
    spec::Capability const *named = target == "native" ? &native : spec::capability_named(target);
    if (named && (named->is_gpu() || common::machine_has(*named))) return *named;
    throw std::runtime_error("this machine cannot run target " + target);
}

Match &match() {
    if (!current) current = std::make_unique<Match>();
    return *current;
}

void close_match() { current.reset(); }

// One timing each is too noisy to name the slowest, but is enough to draw up a short list.
json enter_slowest_compiles(std::string const &name, spec::Key const &key, std::vector<spec::Key> const &kinds,
                            std::size_t count) {
    match().contenders.push_back(measure::compiling(name, key));
    std::multimap<double, spec::Key, std::greater<>> slowest;
    for (spec::Key const &kind : kinds) slowest.emplace(measure::seconds_of([&] { measure::compile(kind); }), kind);
    json names;
    for (auto entry = slowest.begin(); names.size() != count; ++entry) {
        names.push_back(spec::describe(entry->second));
        match().contenders.push_back(measure::compiling(names.back(), entry->second));
    }
    return names;
}

} // namespace nkjit::bench
