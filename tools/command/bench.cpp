#include "tools/command/bench.hpp"

#include "tools/command/attention_options.hpp"
#include "tools/command/error.hpp"
#include "tools/command/match.hpp"
#include "tools/measure/compile.hpp"

#include <iomanip>
#include <iostream>

namespace nkjit::command {
namespace {

using measure::Timing;

std::string fixed(double value, int decimals) { return concatenate(std::fixed, std::setprecision(decimals), value); }

std::string duration(double seconds) {
    if (seconds < 1e-5) return fixed(seconds * 1e9, 0) + " ns";
    if (seconds < 1e-3) return fixed(seconds * 1e6, 1) + " us";
    return fixed(seconds * 1e3, 1) + " ms";
}

std::string percent(double fraction) { return fixed(100 * fraction, 0) + "%"; }

std::string rate(Amount amount, Timing timing) {
    return concatenate(fixed(amount.count / timing.seconds / 1e9, 1), ' ', amount.unit);
}

struct Machine {
    std::string description;
    spec::GpuDevice device;
};

/// A driver's threads would inherit the pin, so only a CPU gets one.
Machine take_machine(spec::Capability const &capability) {
    if (capability.is_gpu()) {
        common::Gpu const gpu = common::list_gpus(capability).at(0);
        return {gpu.name, gpu.device};
    }
    int const core = measure::pin_to_core();
    return {measure::processor_name() + (core < 0 ? ", not pinned" : concatenate(", pinned to core ", core)), {}};
}

template <typename... Parts>
void print(std::string_view label, Parts const &...parts) {
    std::cout << std::left << std::setw(9) << label << concatenate(parts...) << '\n' << std::flush;
}

} // namespace

void bench(BenchOptions const &options) {
    KernelOptions named = options.kernel;
    spec::Verb const verb = parse_verb(named.verb);
    if (named.shape.empty()) named.shape = spec::is_attention(verb) ? default_attention_shape : default_product_shape;
    if (spec::Form const form = spec::record_of(verb).form; form == spec::Form::peak || form == spec::Form::cast)
        fail("bench does not time '", named.verb,
             "'; choose dots_pack, a product such as dots_packed or angulars_symmetric, or a verb of attention");
    spec::Key const key = parse_key(named);
    if (!(options.seconds >= 0 && options.seconds <= 3600))
        fail("--seconds is ", options.seconds, "; it must be from 0 to 3600");
    spec::Dtype const &dtype = parse_dtype(named.dtype);
    spec::Capability const &capability = spec::is_attention(verb)
                                             ? parse_runnable_attention_target(named.target, verb, dtype)
                                             : parse_runnable_target(named.target, dtype);

    Machine const machine = take_machine(capability);
    double const load_seconds = measure::compiler_load_seconds(key, machine.device);
    Match const match = prepare_match(named, capability,
                                      options.no_workspace ? measure::Workspace::none : measure::Workspace::reported);
    print("kernel", named.verb, ' ', named.dtype, ' ', capability.name, ", ", match.subject,
          options.no_workspace ? ", no workspace" : "");
    print("machine", machine.description);
    print("check", match.verdict);

    auto const timings = measure::take_turns(match.contenders, options.seconds);
    Timing const kernel = timings.at(kernel_name);
    print("speed", rate(match.amount, kernel), ", ", duration(kernel.seconds), " a call (the median turn was ",
          percent(kernel.spread), " slower)");
    for (Limit const &limit : match.limits) {
        Timing const timing = timings.at(limit.label);
        print(limit.label, percent(timing.seconds / kernel.seconds), " of ", rate(limit.amount, timing), ", ",
              limit.description);
    }

    Timing const compile = measure::take_turns({measure::compiling("compile", key, machine.device)}, 0).at("compile");
    print("compile", duration(compile.seconds), ", and ", duration(load_seconds), " once to load the compiler");
}

} // namespace nkjit::command
