#include "tools/command/bench.hpp"

#include "tools/command/error.hpp"
#include "tools/measure/compile.hpp"
#include "tools/measure/limits.hpp"

#include <iomanip>
#include <iostream>

namespace nkjit::command {
namespace {

using measure::Timing;

/// With more rows than this, no core multiplies as fast as it reads, so a read says nothing about the kernel.
constexpr std::uint64_t few_rows = 16;

std::string fixed(double value, int decimals) { return concatenate(std::fixed, std::setprecision(decimals), value); }

std::string duration(double seconds) {
    if (seconds < 1e-5) return fixed(seconds * 1e9, 0) + " ns";
    if (seconds < 1e-3) return fixed(seconds * 1e6, 1) + " us";
    return fixed(seconds * 1e3, 1) + " ms";
}

std::string percent(double fraction) { return fixed(100 * fraction, 0) + "%"; }

/// Work to be divided by a time.
struct Amount {
    double count;
    char const *unit;

    std::string rate(Timing timing) const { return concatenate(fixed(count / timing.seconds / 1e9, 1), ' ', unit); }
};

struct Limit {
    std::string label; // Also the name of its contenders.
    std::string description;
    Amount amount;
};

/// A kernel and its limits, ready to take turns.
struct Match {
    Amount amount;
    std::vector<measure::Contender> contenders;
    std::vector<Limit> limits;
};

constexpr char const *kernel_name = "the kernel";

// The limits are those of a core, so a GPU's match has none.
Match packing_match(measure::Problem const &problem) {
    Amount const bytes{static_cast<double>(problem.dtype.bytes(problem.shape.columns * problem.shape.depth)), "GB/s"};
    Match match{bytes, {measure::packing(kernel_name, problem, measure::pack_for(problem))}, {}};
    if (problem.capability.is_gpu()) return match;
    match.contenders.push_back(measure::copy_limit("limit", problem.b.codes, problem.shape.columns * problem.b.stride));
    match.limits.push_back({"limit", "a plain copy of B", bytes});
    return match;
}

Match product_match(measure::Problem const &problem, spec::VerbRecord verb, measure::Workspace workspace) {
    spec::Capability const &capability = problem.capability;
    double const multiply_adds = problem.multiply_adds(verb.form);
    Match match{{2 * multiply_adds, "GOP/s"}, {}, {}};
    if (!capability.is_gpu()) {
        std::string_view const instruction = spec::best_instruction(capability, problem.dtype).name;
        match.contenders.push_back(measure::arithmetic_limit("limit", problem.dtype, capability, multiply_adds));
        match.limits.push_back({"limit", concatenate(instruction, " on registers alone"), match.amount});
    }
    if (verb.form == spec::Form::symmetric) {
        match.contenders.push_back(measure::symmetric_product(kernel_name, problem, verb.metric, workspace));
        return match;
    }

    measure::Pack const pack = measure::pack_for(problem);
    match.contenders.push_back(measure::packed_product(kernel_name, problem, verb.metric, pack, workspace));
    if (!capability.is_gpu() && problem.shape.rows <= few_rows) {
        std::ranges::move(measure::read_limits("memory", pack), std::back_inserter(match.contenders));
        match.limits.push_back({"memory", "a plain read of the pack", {static_cast<double>(pack.bytes), "GB/s"}});
    }
    return match;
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
    spec::Key const key = parse_key(options.kernel);
    spec::VerbRecord const verb = spec::record_of(key.verb);
    if (verb.form != spec::Form::pack && verb.form != spec::Form::packed && verb.form != spec::Form::symmetric)
        fail("bench does not time '", options.kernel.verb,
             "'; choose dots_pack, or a product such as dots_packed or angulars_symmetric");
    if (!(options.seconds >= 0 && options.seconds <= 3600))
        fail("--seconds is ", options.seconds, "; it must be from 0 to 3600");
    spec::Dtype const &dtype = parse_dtype(options.kernel.dtype);
    spec::Capability const &capability = parse_runnable_target(options.kernel.target, dtype);
    Shape const shape = parse_shape(options.kernel.shape);
    auto const workspace = options.no_workspace ? measure::Workspace::none : measure::Workspace::reported;

    // The library says best why a metric does not serve a dtype.
    common::find_kernels(verb.metric, dtype, capability);

    Machine const machine = take_machine(capability);
    measure::Problem const problem(dtype, shape, capability, verb.form);
    double const load_seconds = measure::compiler_load_seconds(key, machine.device);
    Match const match =
        verb.form == spec::Form::pack ? packing_match(problem) : product_match(problem, verb, workspace);
    print("kernel", options.kernel.verb, ' ', dtype.name, ' ', capability.name, ", ", shape.rows, 'x', shape.columns,
          'x', shape.depth, options.no_workspace ? ", no workspace" : "");
    print("machine", machine.description);
    print("check",
          measure::Problem::is_exact(verb.metric) ? "every cell is exact" : "every cell is within its error bound");

    auto const timings = measure::take_turns(match.contenders, options.seconds);
    Timing const kernel = timings.at(kernel_name);
    print("speed", match.amount.rate(kernel), ", ", duration(kernel.seconds), " a call (the median turn was ",
          percent(kernel.spread), " slower)");
    for (Limit const &limit : match.limits) {
        Timing const timing = timings.at(limit.label);
        print(limit.label, percent(timing.seconds / kernel.seconds), " of ", limit.amount.rate(timing), ", ",
              limit.description);
    }

    Timing const compile = measure::take_turns({measure::compiling("compile", key, machine.device)}, 0).at("compile");
    print("compile", duration(compile.seconds), ", and ", duration(load_seconds), " once to load the compiler");
}

} // namespace nkjit::command
