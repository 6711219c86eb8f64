#include "ir/spec/formula.hpp"
#include "tests/emulated/runner/checks.hpp"
#include "tests/support/caller.hpp"
#include "tests/support/formulas.hpp"
#include "tests/support/scenarios.hpp"
#include "tools/verify/crash_notice.hpp"

#include <cfenv>
#include <cmath>
#include <iostream>

namespace nkjit::emulated {
namespace {

using namespace test;

/// The reference is emulated too, so a scenario's rows meet only so many others.
constexpr std::size_t few_columns = 11;

/// The product of one kernel, packed or symmetric.
struct Product {
    Format const &format;
    Caller caller;
    bool is_packed;

    Cells of(Operand const &a) const { return is_packed ? caller.packed(a, a) : caller.symmetric(a); }

    std::string judge(Scenario const &scenario) const {
        auto const &[name, a, b, values] = scenario;
        if (!is_packed) {
            Operand const rows = a.slice(0, 2 * few_columns);
            return Reference(rows, rows, values).judge_triangle(caller.symmetric(rows));
        }
        Operand const columns = b.slice(0, few_columns);
        Reference const reference(a, columns, values);
        Pack const pack = caller.pack(columns);
        Cells const cells = caller.packed(a, pack);
        std::string fault = reference.judge(cells);
        for (std::size_t row = 0; fault.empty() && row != telling_rows; ++row)
            fault = difference(caller.packed(a.slice(row, row + 1), pack), cells.slice({row, row + 1}, {}));
        return fault;
    }

    /// Across the edge of a panel, against the other guard page, and at odd strides.
    std::string judge_window() const {
        Operand const b = Operand::random(format, 70, format.depth(37), Values::rounded, 1);
        Caller const bare = caller.bare();
        constexpr Range window{59, 69};
        if (!is_packed) return Reference(b, b, Values::rounded).judge_triangle(bare.symmetric(b, window), window);
        Operand const a = b.slice(0, 19);
        Pack const pack = bare.pack(b, {window, {window.end, b.rows}, {0, window.begin}});
        return Reference(a, b, Values::rounded).judge(bare.packed(a, pack, window), window.begin);
    }
};

void round_up() { std::fesetround(FE_UPWARD); }

/// It does nothing where the processor cannot trap.
void trap_on_all() { feenableexcept(FE_ALL_EXCEPT); }

void flush_subnormals() {
#ifdef __aarch64__
    constexpr std::uint64_t flush = 1 << 24, flush_f16 = 1 << 19, other_f16 = 1 << 26, fused_bfdot = 1 << 13;
    asm volatile("msr fpcr, %0" : : "r"(flush | flush_f16 | other_f16 | fused_bfdot));
#endif
}

/// Not fegetmode(), which on most of these processors has the flags of past exceptions too.
std::array<std::int64_t, 3> current_mode() {
    std::int64_t control = 0;
#ifdef __aarch64__
    asm volatile("mrs %0, fpcr" : "=r"(control));
#endif
    return {std::fegetround(), fegetexcept(), control};
}

std::string judge_modes(Product const &product) {
    Format const &format = product.format;
    Operand a = Operand::random(format, 7, format.depth(37), Values::rounded, 2);
    std::fill_n(&a.at(2, 0), a.depth, 1); // Subnormal, in a float.
    std::fill_n(&a.at(3, 0), a.depth, 0); // Its distances divide by zero.
    if (format.is_float()) a.at(5, 0) = format.encode(INFINITY);

    Cells const usual = product.of(a);
    for (auto *const set_mode : {round_up, trap_on_all, flush_subnormals}) {
        std::feclearexcept(FE_ALL_EXCEPT);
        set_mode();
        auto const before = current_mode();
        Cells const cells = product.of(a);
        auto const after = current_mode();
        std::fesetenv(FE_DFL_ENV);
        if (after != before) return "it has changed";
        if (std::string fault = difference(cells, usual); !fault.empty()) return fault;
    }
    return "";
}

bool passes(std::string const &name, auto const &judge) {
    verify::CrashNotice const notice("  FAILED     " + name + ": the checks stop here, after ");
    std::string const fault = judge();
    if (!fault.empty()) std::cout << "  FAILED     " << name << ": " << fault << '\n' << std::flush;
    return fault.empty();
}

} // namespace

bool check_edges(Kernels const &kernels) {
    std::size_t passed = 0, tried = 0;
    std::cout << std::flush;
    for (spec::Key const &key : kernels) {
        auto const [form, metric] = spec::record_of(key.verb);
        if (key != key.generic() || (form != spec::Form::packed && form != spec::Form::symmetric)) continue;
        Format const &format = format_of(static_cast<nk_dtype_t>(key.a_dtype));
        Product const product{format,
                              {.mask = nk_capability_t{1} << key.capability, .metric = static_cast<Metric>(metric)},
                              form == spec::Form::packed};
        auto const check = [&](std::string const &subject, auto const &judge) {
            ++tried;
            passed += passes(spec::describe(key) + ", " + subject, judge);
        };
        if (key.program != 0) check("its epilogue", [&] { return judge_epilogue(format, product.caller); });
        if (spec::has_formula(key)) continue;
        for (Scenario const &scenario : edge_scenarios(format))
            check(scenario.name, [&] { return product.judge(scenario); });
        check("a window", [&] { return product.judge_window(); });
        check("the caller's floating-point mode", [&] { return judge_modes(product); });
    }
    std::cout << "Edges: " << passed << " of " << tried << " passed\n";
    return passed == tried;
}

} // namespace nkjit::emulated
