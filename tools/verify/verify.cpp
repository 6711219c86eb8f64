#include "tools/verify/verify.hpp"

#include "ir/spec/family.hpp"
#include "tools/common/device.hpp"
#include "tools/verify/crash_notice.hpp"

#include <sys/utsname.h>

#include <iomanip>
#include <iostream>
#include <set>

namespace nkjit::verify {
namespace {

using common::check;
using spec::Key;

/// Indexed by spec::Family.
constexpr std::array<char const *, spec::family_count> family_names{"products", "attention", "rope", "casts",
                                                                    "tensors"};

/// More are only counted, to keep the report short.
constexpr std::size_t most_named_absences = 8;

struct Count {
    std::uint64_t Tally::*field;
    char const *word;
};

constexpr std::array counts{Count{&Tally::passed, "passed"}, Count{&Tally::failed, "FAILED"},
                            Count{&Tally::skipped, "skipped"}, Count{&Tally::absent, "absent"}};

std::string describe(Tally const &tally) {
    std::string text = std::to_string(tally.passed) + " passed";
    for (auto const [field, word] : std::span(counts).subspan(1))
        if (tally.*field != 0) text += ", " + std::to_string(tally.*field) + " " + word;
    return text;
}

/// At once, since the next kernel may take long, or crash.
void print(std::string_view label, std::string const &text) {
    std::cout << "  " << std::left << std::setw(11) << label << text << '\n' << std::flush;
}

/// A generic form goes by its verb, dtypes, target and formula alone.
std::string name_of(Key const &key) {
    std::string const text = spec::describe(key);
    return key == key.generic() ? text.substr(0, text.rfind(", any shape")) : text;
}

/// The other kernels of a trial, any of which may be the one at fault.
std::string helpers_of(Trial const &trial) {
    std::string text;
    for (Key const &key : trial.keys())
        if (key.verb != trial.subject.verb)
            text.append(text.empty() ? " (with " : " and ").append(spec::name_of(key.verb));
    return text.empty() ? text : text + ")";
}

bool passes(Trial const &trial) {
    std::string const name = name_of(trial.subject) + helpers_of(trial);
    CrashNotice const notice("  FAILED     " + name + ": the checks stop here, after ");
    try {
        trial.run();
        return true;
    } catch (std::runtime_error const &error) {
        print("FAILED", name + ": " + error.what());
        return false;
    }
}

void check_form(Key const &form, Stock const &stock, Sizes sizes, Tally &tally) {
    Plan const plan = plan_for(form, stock, sizes);
    if (plan.trials.empty()) {
        print("skipped", name_of(form) + ": " + plan.obstacle);
        ++tally.skipped;
        return;
    }
    ++(std::ranges::all_of(plan.trials, passes) ? tally.passed : tally.failed);
}

Tally check_family(std::vector<Key> const &kernels, Stock const &stock, Sizes sizes, bool has_f64) {
    Tally tally;
    std::vector<Key> absent;
    for (Key const &kernel : kernels) {
        if (!has_f64 && (kernel.a_dtype == spec::f64.code || kernel.sum_dtype == spec::f64.code)) {
            ++tally.skipped;
            continue;
        }
        std::vector<Key> const forms = stock.forms_of(kernel);
        if (forms.empty()) absent.push_back(kernel);
        for (Key const &form : forms) check_form(form, stock, sizes, tally);
    }
    tally.absent = absent.size();
    if (absent.size() <= most_named_absences)
        for (Key const &kernel : absent) print("absent", name_of(kernel));
    return tally;
}

std::string ask(decltype(&nk_jit_device_name) query, spec::Capability const &capability, std::size_t ordinal) {
    std::array<char, 1024> text{};
    check(query(capability.mask(), ordinal, text.data(), text.size()));
    return text.data();
}

class Verifier {
  public:
    explicit Verifier(Request const &request) : request_(request) {
        // Kernels come from the one source that the report names, and none is left in the user's cache or manifest.
        check(nk_jit_set(nk_jit_bundles_k, ""));
        check(nk_jit_set(nk_jit_cache_k, "off"));
        check(nk_jit_set(nk_jit_manifest_k, ""));
        check(nk_jit_set(nk_jit_compile_k, request.bundle.empty() ? "auto" : "never"));
        if (request.bundle.empty()) {
            require_compiler();
            return;
        }
        check(nk_jit_load_bundle(request.bundle.c_str()));
        bytes_ = store::read_bundle_file(request.bundle);
        bundle_ = store::read_bundle(bytes_);
    }

    Tally run() {
        utsname system{};
        uname(&system);
        std::cout << request_.title << ", on " << system.sysname << ' ' << system.release << ' ' << system.machine
                  << "\nKernels from "
                  << (bundle_ ? request_.bundle + ", made by " + bundle_->producer : "the compiler") << '\n';
        for (spec::Capability const &capability : spec::capabilities) check_target(capability);
        for (spec::Capability const &capability : spec::gpu_capabilities) check_target(capability);
        std::cout << "\nIn all: " << describe(total_) << '\n';
        if (bundle_ && bundle_->kernels.size() > tried_.size())
            std::cout << "The bundle has " << bundle_->kernels.size() - tried_.size()
                      << " more, for other devices or outside the lists.\n";
        return total_;
    }

  private:
    /// One message says it better than a failure of every kernel.
    static void require_compiler() {
        float const from = 0;
        float to = 0;
        if (nk_jit_cast(nk_f32_k, &from, nk_f32_k, &to, 1, 1, sizeof from, sizeof to, 0, nk_cap_serial_k, nullptr) ==
            nk_missing_library_k)
            throw std::runtime_error(std::string(nk_jit_last_error()) + ". With no compiler, name a --bundle to check");
    }

    void check_target(spec::Capability const &capability) {
        std::vector<Key> kernels = request_.kernels;
        std::erase_if(kernels, [&](Key const &key) { return key.capability != capability.bit; });
        if (kernels.empty()) return;
        if (!capability.is_gpu() && common::machine_has(capability)) check_device(kernels, capability, 0, {});
        std::vector<common::Gpu> const gpus = common::list_gpus(capability);
        for (std::size_t ordinal = 0; ordinal != gpus.size(); ++ordinal)
            if (gpus[ordinal].has(capability)) check_device(kernels, capability, ordinal, gpus[ordinal].device);
    }

    void check_device(std::vector<Key> const &kernels, spec::Capability const &capability, std::size_t ordinal,
                      spec::GpuDevice const &device) {
        std::cout << '\n'
                  << capability.name << (capability.is_gpu() ? " device " + std::to_string(ordinal) : "") << ": "
                  << ask(nk_jit_device_name, capability, ordinal) << '\n';
        print("features", ask(nk_jit_device_features, capability, ordinal));
        Stock const stock = bundle_ ? Stock(*bundle_, capability, device) : Stock();
        if (stock.is_empty()) {
            print("absent", "the bundle has nothing for it");
            total_.absent += kernels.size();
            return;
        }
        if (!common::is_enabled(capability, ordinal)) {
            print("FAILED", std::string("it is switched off; ") + common::why_switched_off);
            ++total_.failed;
            return;
        }
        bool const has_f64 =
            !capability.is_gpu() || common::abilities_of(capability, device).has(spec::gpu_feature::f64);
        if (!has_f64) print("skipped", "whatever needs f64, which the device lacks");

        common::CurrentDevice const current(capability, ordinal);
        for (std::size_t family = 0; family != spec::family_count; ++family) {
            std::vector<Key> members = kernels;
            std::erase_if(members, [&](Key const &key) { return spec::family_of(key.verb) != spec::Family(family); });
            if (members.empty()) continue;
            Tally const tally = check_family(members, stock, request_.sizes, has_f64);
            print(family_names[family], describe(tally));
            for (Count const count : counts) total_.*count.field += tally.*count.field;
        }
        for (Key const &kernel : kernels)
            for (Key const &form : stock.forms_of(kernel)) tried_.insert(store::name_of({form}));
    }

    Request const &request_;
    std::string bytes_;
    std::optional<store::Bundle> bundle_; // It points into the bytes.
    std::set<std::string> tried_;
    Tally total_;
};

} // namespace

Tally verify(Request const &request) { return Verifier(request).run(); }

} // namespace nkjit::verify
