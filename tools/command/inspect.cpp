#include "runtime/compiler_link.hpp"
#include "runtime/store/bundle.hpp"
#include "runtime/store/device_fit.hpp"
#include "tools/command/bundle.hpp"
#include "tools/command/error.hpp"
#include "tools/command/list_options.hpp"
#include "tools/command/options.hpp"
#include "tools/command/plain_text.hpp"
#include "tools/command/table.hpp"

#include <map>
#include <set>

namespace nkjit::command {
namespace {

using store::BundledKernel;
using store::KernelId;

/// Keeps, in any shape and for any device, the kernels that the options stand for.
void apply_filter(KernelLists filter, std::vector<BundledKernel> &kernels) {
    if (filter.verbs.empty() && filter.dtypes.empty() && filter.targets.empty()) return;
    // `serial` has every kernel, and so can stand for any target of any architecture.
    bool const takes_any_target = filter.targets.empty();
    if (takes_any_target) filter.targets = {"serial"};
    KernelList const list = kernels_matching(filter);
    auto const kind_of = [&](spec::Key const &key) {
        bool const is_cast = spec::family_of(key.verb) == spec::Family::casts;
        return std::tuple{key.verb, is_cast ? key.a_dtype : 0, key.b_dtype, takes_any_target ? 0 : key.capability};
    };

    std::set<decltype(kind_of({}))> wanted;
    for (auto const &[name, kernel] : list.kernels()) wanted.insert(kind_of(kernel.key));
    std::erase_if(kernels, [&](BundledKernel const &kernel) {
        std::optional<KernelId> const id = kernel.id();
        return !id || !wanted.contains(kind_of(id->key));
    });
}

void print_kernels(std::vector<BundledKernel> const &kernels) {
    std::map<unsigned, std::vector<common::Gpu>> gpus; // By capability. Listing them starts their drivers.
    auto const runs_here = [&](KernelId const &id) {
        spec::Capability const &capability = id.capability();
        if (!capability.is_gpu()) return machine_has(capability);
        if (!gpus.contains(capability.bit)) gpus[capability.bit] = common::list_gpus(capability);
        return std::ranges::any_of(gpus[capability.bit], [&](common::Gpu const &gpu) {
            return gpu.has(capability) && store::runs_on(id.device, gpu.device);
        });
    };
    std::vector<std::vector<std::string>> rows{{"bytes", "here", "kernel"}};
    for (BundledKernel const &kernel : kernels) {
        std::optional<KernelId> const id = kernel.id();
        char const *const here = id && runs_here(*id) ? "yes" : "no";
        rows.push_back({std::to_string(kernel.code.size()), id ? here : "unknown", kernel.name});
    }
    print_table(rows);
}

void print_code(BundledKernel const &kernel) {
    std::cout << '\n' << kernel.name << '\n';
    std::optional<KernelId> const id = kernel.id();
    if (!id) {
        std::cout << "This release does not know the kernel.\n";
        return;
    }
    std::string const entries = join(kernel.launches, &spec::Launch::entry_offset, " ");
    CompilerResult const result = ask_compiler({.task = spec::Task::disassemble,
                                                .key = id->key,
                                                .stage = entries.c_str(),
                                                .source = kernel.code.data(),
                                                .source_bytes = kernel.code.size(),
                                                .device = id->device});
    if (result.status != CompilerResult::Status::ok) fail("cannot disassemble '", kernel.name, "': ", result.bytes);
    // A GPU's code has text of its own.
    std::istringstream lines(result.bytes);
    for (std::string line; std::getline(lines, line);) {
        std::ranges::replace(line, '\t', ' ');
        std::cout << visible(line) << '\n';
    }
}

} // namespace

void inspect(InspectOptions const &options) {
    try {
        std::string const bytes = store::read_bundle_file(options.file);
        store::Bundle bundle = store::read_bundle(bytes);
        for (BundledKernel const &kernel : bundle.kernels) kernel.require_intact();
        std::size_t const count = bundle.kernels.size();
        apply_filter(options.filter, bundle.kernels);
        if (bundle.kernels.empty() && count != 0)
            fail("no kernel in ", options.file, " has that verb, dtype and target");

        std::cout << "Made by " << bundle.producer << ": " << count_of(count, "kernel") << " in " << bytes.size()
                  << " bytes, and every checksum holds.\n\n";
        print_kernels(bundle.kernels);
        if (options.disassemble) std::ranges::for_each(bundle.kernels, print_code);
    } catch (store::BadBundle const &error) {
        fail(options.file, " ", error.what());
    }
}

} // namespace nkjit::command
