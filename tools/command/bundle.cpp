#include "tools/command/bundle.hpp"

#include "runtime/compiler_link.hpp"
#include "runtime/store/bundle.hpp"
#include "tools/command/error.hpp"
#include "tools/command/expression.hpp"
#include "tools/command/input_file.hpp"
#include "tools/command/kernel_words.hpp"
#include "tools/command/list_options.hpp"
#include "tools/command/manifest.hpp"
#include "tools/command/output_file.hpp"
#include "tools/command/parallel.hpp"
#include "tools/command/plain_text.hpp"
#include "tools/command/progress.hpp"

#include <bit>

namespace nkjit::command {
namespace {

/// It names no time, path or host, so that two builds give the same bytes.
constexpr char const *producer = "numkong-jit " NKJIT_VERSION;

bool would_replace(std::string const &output, std::string const &input) {
    std::error_code ignored;
    return std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, output == "-" ? "/dev/stdout" : output,
                                       ignored);
}

void require_taker(std::string const &device, KernelList const &list) {
    std::uint64_t const takers = targets_taking(device);
    if ((list.targets() & takers) != 0) return;
    if (takers & spec::vulkan_capability.mask())
        fail("--device describes a GPU to Vulkan, but no target is vulkan; add --target vulkan");
    fail("--device names a processor of AMD's, but no target is rocm; add --target rocm");
}

void add_expressions(KernelList &list, BundleOptions const &options, std::vector<std::string> const &devices) {
    std::string const targets = one_list(options.kernels.targets), dtypes = one_list(options.kernels.dtypes);
    std::vector<store::Field> places;
    if (!targets.empty()) places.push_back({"target", targets});
    for (std::string const &device : devices) places.push_back({"device", device});
    as_options([&] {
        list.for_each_place(places, [&](spec::Capability const &capability, spec::GpuDevice const &device) {
            for (std::string_view const dtype : split_list(dtypes))
                for (std::string const &text : options.expressions)
                    for (spec::Key const &key :
                         kernels_of_expression(text, options.inputs, parse_tensor_dtype(dtype), capability, true))
                        list.add_for_tensors({key, device});
        });
    });
}

KernelList list_kernels(BundleOptions const &options) {
    Retargeting const changes{one_list(options.kernels.targets), options.devices};
    std::vector<std::string> devices; // Those for --target's targets. The others may be for a manifest's.
    as_options([&] {
        std::uint64_t const listed = changes.targets.empty() ? 0 : targets_listed(changes.targets);
        for (std::string const &device : changes.devices) {
            for (std::string_view const word : split_devices(device)) device_named({"device", word});
            if (targets_taking(device) & listed) devices.push_back(device);
        }
    });

    if (options.kernels.verbs.empty()) check_no_formula(options.formula, "expressions or manifests");
    KernelList list(this_machine());
    if (!options.expressions.empty())
        add_expressions(list, options, devices);
    else if (!options.kernels.verbs.empty())
        add_listed(list, options.kernels, options.shapes, devices, options.formula);
    else if (options.manifests.empty() || !options.kernels.dtypes.empty() || !options.shapes.empty())
        fail("name the kernels with --verb and --dtype, with --expression or with --manifest; see `numkong-jit bundle "
             "--help`");

    for (std::string const &path : options.manifests) {
        InputFile file(path);
        if (would_replace(options.output, path)) fail("-o would replace the manifest that ", file.name(), " holds");
        read_manifest(file.prefix(most_text_bytes + 1), file.name(), list, changes);
    }
    if (list.kernels().empty()) fail("there are no kernels in ", join(options.manifests));
    for (std::string const &device : options.devices) require_taker(device, list);
    if (options.any_shape) list.serve_any_shape();
    list.add_gate_kernels();
    return list;
}

std::vector<CompilerResult> compile_all(std::vector<store::KernelId> const &kernels, unsigned threads) {
    std::vector<CompilerResult> results(kernels.size());
    Progress progress(static_cast<double>(kernels.size()));
    run_tasks(kernels.size(), threads, [&](std::uint64_t task, unsigned) {
        CompilerResult &result = results[task];
        result = ask_compiler({.key = kernels[task].key, .device = kernels[task].device});
        if (result.status == CompilerResult::Status::missing) fail(result.bytes);
        if (result.status == CompilerResult::Status::failed)
            fail("cannot compile '", store::name_of(kernels[task]), "': ", result.bytes);
        progress.advance(1);
    });
    return results;
}

std::vector<std::string_view> names_of(std::uint64_t targets) {
    std::vector<std::string_view> names;
    for (; targets != 0; targets &= targets - 1)
        names.push_back(spec::capability_with_bit(std::countr_zero(targets))->name);
    return names;
}

} // namespace

void bundle(BundleOptions const &options) {
    KernelList const list = list_kernels(options);
    OutputFile output(options.output);
    if (output.is_terminal()) fail("a bundle is binary, which is not for a terminal; pass -o FILE");

    std::vector<store::KernelId> kernels;
    for (auto const &[name, kernel] : list.kernels()) kernels.push_back(kernel);
    unsigned const threads = choose_threads(options.threads, spec::capabilities.front());
    std::vector<CompilerResult> const results = compile_all(kernels, threads);

    store::Bundle made{producer, {}};
    for (std::size_t index = 0; index != kernels.size(); ++index)
        made.kernels.push_back({store::name_of(kernels[index]), store::code_kind_of(kernels[index]),
                                results[index].bytes, results[index].launches});
    std::string const bytes = store::write_bundle(made);
    std::ranges::copy(bytes, output.allocate(bytes.size()).begin());
    output.commit();
    note(count_of(kernels.size(), "kernel"), " for ", join(names_of(list.targets())), ", in ", bytes.size(), " bytes");
}

} // namespace nkjit::command
