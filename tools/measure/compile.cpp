#include "tools/measure/compile.hpp"

#include "runtime/compiler_link.hpp"

#include <algorithm>
#include <stdexcept>

namespace nkjit::measure {

spec::Key default_key(spec::Verb verb, spec::Dtype const &dtype, spec::Capability const &capability) {
    return spec::generic_key(verb, dtype, capability, spec::default_layout(capability, dtype));
}

Image compile(spec::Key const &key) {
    CompilerResult const result = ask_compiler({.task = spec::Task::compile, .key = key});
    if (result.status != CompilerResult::Status::ok) throw std::runtime_error(result.bytes);
    return {result.bytes, result.launches};
}

Contender compiling(std::string name, spec::Key const &key) {
    return repeating(std::move(name), [key] { compile(key); });
}

double compiler_load_seconds(spec::Key const &key) {
    double const first = seconds_of([&] { compile(key); });
    double const second = seconds_of([&] { compile(key); });
    return std::max(first - second, 0.0);
}

} // namespace nkjit::measure
