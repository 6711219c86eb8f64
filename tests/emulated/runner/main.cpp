// Checks the kernels of a bundle that this processor runs. It has no compiler, so it builds for any architecture.
#include "runtime/store/bundle.hpp"
#include "tests/emulated/runner/checks.hpp"
#include "tools/common/library.hpp"
#include "tools/verify/verify.hpp"

#include <iostream>

namespace {

using namespace nkjit;
using emulated::Kernels;

constexpr char const *usage = "usage: runner BUNDLE (verify | verify-large | edges | save FOLDER | open FOLDER)...";

Kernels kernels_in(std::string const &path) {
    std::string const bytes = store::read_bundle_file(path);
    Kernels kernels;
    for (store::BundledKernel const &kernel : store::read_bundle(bytes).kernels) {
        std::optional<store::KernelId> const id = kernel.id();
        if (!id) throw std::runtime_error("the runner does not know '" + kernel.name + "'; build it again");
        if (common::machine_has(id->capability())) kernels.push_back(id->key);
    }
    if (kernels.empty()) throw std::runtime_error("this processor runs none of the bundle's kernels");
    return kernels;
}

/// Stricter than the command, for which a kernel that cannot be checked is no fault.
bool verify_all(std::string const &path, Kernels const &kernels, verify::Sizes sizes) {
    Kernels generic;
    for (spec::Key const &key : kernels)
        if (std::ranges::none_of(generic, [&](spec::Key const &other) { return verify::is_form_of(other, key); }))
            generic.push_back(key.generic());
    auto const without_epilogue = static_cast<std::size_t>(std::ranges::count(kernels, 0U, &spec::Key::program));
    return verify::verify({"verify", generic, path, sizes}).passed == without_epilogue;
}

bool run(std::vector<std::string> const &words) {
    if (words.size() < 2) throw std::runtime_error(usage);
    std::string const &path = words[0];
    common::check(nk_jit_set(nk_jit_cache_k, "off"));
    common::check(nk_jit_set(nk_jit_compile_k, "never"));
    common::check(nk_jit_load_bundle(path.c_str()));
    Kernels const kernels = kernels_in(path);

    bool is_well = true;
    for (std::size_t index = 1; index != words.size(); ++index) {
        std::string const &word = words[index];
        bool const has_more = index + 1 != words.size();
        if (word == "verify")
            is_well &= verify_all(path, kernels, verify::Sizes::small);
        else if (word == "verify-large")
            is_well &= verify_all(path, kernels, verify::Sizes::usual);
        else if (word == "edges")
            is_well &= emulated::check_edges(kernels);
        else if (word == "save" && has_more)
            emulated::save_packs(kernels, words[++index]);
        else if (word == "open" && has_more)
            is_well &= emulated::check_packs(kernels, words[++index]);
        else
            throw std::runtime_error(usage);
    }
    return is_well;
}

} // namespace

int main(int count, char **words) {
    try {
        return run({words + 1, words + count}) ? 0 : 1;
    } catch (std::exception const &error) {
        std::cout << "runner: " << error.what() << '\n';
        return 2;
    }
}
