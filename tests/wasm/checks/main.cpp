// Puts each kernel that was linked through the trials of `numkong-jit verify`, and a product also through the edges of
// its dtype. It names those that pass.
#include "ir/spec/formula.hpp"
#include "runtime/wasm/linked_kernels.hpp"
#include "tests/support/caller.hpp"
#include "tests/support/scenarios.hpp"
#include "tools/verify/trials.hpp"

#include <cstdio>
#include <cstdlib>

// Nothing can be caught here, so the first wrong cell ends the run.
extern "C" void *__cxa_allocate_exception(std::size_t bytes) noexcept { return std::malloc(bytes); }

extern "C" [[noreturn]] void __cxa_throw(void *thrown, std::type_info *, void *(*)(void *)) {
    std::printf("FAILED: %s\n", static_cast<std::exception *>(thrown)->what());
    std::exit(1);
}

namespace {

void check_edges(nkjit::spec::Key const &key) {
    using namespace nkjit::test;
    using nkjit::spec::Form;
    auto const [form, metric] = nkjit::spec::record_of(key.verb);
    if (key != key.generic() || nkjit::spec::has_formula(key) || (form != Form::packed && form != Form::symmetric))
        return;
    Caller const caller{.mask = nk_capability_t{1} << key.capability, .metric = static_cast<Metric>(metric)};
    for (Scenario const &scenario : edge_scenarios(format_of(static_cast<nk_dtype_t>(key.a_dtype)))) {
        Operand const a = scenario.a.slice(0, telling_rows + 1), b = scenario.b.slice(0, telling_rows + 1);
        std::string const fault = form == Form::packed
                                      ? Reference(a, b, scenario.values).judge(caller.packed(a, b))
                                      : Reference(a, a, scenario.values).judge_triangle(caller.symmetric(a));
        if (!fault.empty()) throw std::runtime_error(scenario.name + ": " + fault);
    }
}

} // namespace

int main() {
    using namespace nkjit;
    std::vector<spec::Key> keys;
    for (spec::LinkedKernel const &linked : linked_kernels()) keys.push_back(linked.key);
    for (spec::Key const &key : keys) {
        std::printf("%s: ", spec::describe(key).c_str());
        std::fflush(stdout);
        std::vector<spec::Key> of_target = keys;
        std::erase_if(of_target, [&](spec::Key const &other) { return other.capability != key.capability; });
        verify::Plan const plan = verify::plan_for(key, verify::Stock(of_target), verify::Sizes::usual);
        for (verify::Trial const &trial : plan.trials) trial.run();
        check_edges(key);
        std::puts(plan.trials.empty() ? plan.obstacle.c_str() : "passed");
    }
}
