#include "tools/command/bundle.hpp"

#include "runtime/compiler_link.hpp"
#include "runtime/store/bundle.hpp"
#include "tools/command/error.hpp"
#include "tools/command/input_file.hpp"
#include "tools/command/kernel_words.hpp"
#include "tools/command/list_options.hpp"
#include "tools/command/manifest.hpp"
#include "tools/command/output_file.hpp"
#include "tools/command/parallel.hpp"
#include "tools/command/plain_text.hpp"
#include "tools/command/progress.hpp"

#include <set>

namespace nkjit::command {
namespace {

/// It names no time, path or host, so that two builds give the same bytes.
constexpr char const *producer = "numkong-jit " NKJIT_VERSION;

bool would_replace(std::string const &output, std::string const &input) {
    std::error_code ignored;
    return std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, output == "-" ? "/dev/stdout" : output,
                                       ignored);
}

KernelList list_kernels(BundleOptions const &options) {
    Retargeting const changes{one_list(options.kernels.targets), options.devices};
    bool has_gpu = false;
    as_options([&] {
        has_gpu = !changes.targets.empty() && lists_gpu(changes.targets);
        for (std::string const &device : changes.devices) device_named({"device", device});
    });

    KernelList list(this_machine());
    if (!options.kernels.verbs.empty())
        add_listed(list, options.kernels, options.shapes, has_gpu ? options.devices : std::vector<std::string>{});
    else if (options.manifests.empty() || !options.kernels.dtypes.empty() || !options.shapes.empty())
        fail("name the kernels with --verb and --dtype, or with --manifest; see `numkong-jit bundle --help`");

    for (std::string const &path : options.manifests) {
        InputFile file(path);
        if (would_replace(options.output, path)) fail("-o would replace the manifest that ", file.name(), " holds");
        read_manifest(file.prefix(most_text_bytes + 1), file.name(), list, changes);
    }
    if (list.kernels().empty()) fail("there are no kernels in ", join(options.manifests));
    auto const is_gpu = [](auto const &named) { return named.second.is_gpu(); };
    if (!options.devices.empty() && std::ranges::none_of(list.kernels(), is_gpu))
        fail("--device describes a GPU, but no target is one; add --target vulkan");
    if (options.any_shape) list.serve_any_shape();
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

std::vector<std::string_view> targets_of(std::vector<store::KernelId> const &kernels) {
    std::set<std::uint8_t> bits;
    for (store::KernelId const &kernel : kernels) bits.insert(kernel.key.capability);
    std::vector<std::string_view> names(bits.size());
    std::ranges::transform(bits, names.begin(), [](std::uint8_t bit) { return spec::capability_names[bit]; });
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
    note(count_of(kernels.size(), "kernel"), " for ", join(targets_of(kernels)), ", in ", bytes.size(), " bytes");
}

} // namespace nkjit::command
