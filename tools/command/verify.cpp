#include "tools/command/verify.hpp"

#include "tools/command/error.hpp"
#include "tools/command/kernel_words.hpp"
#include "tools/command/list_options.hpp"
#include "tools/command/options.hpp"
#include "tools/verify/verify.hpp"

namespace nkjit::command {
namespace {

/// A target that was named must not pass for checked because this machine lacks it.
void require_named_targets(std::string const &list) {
    for (std::string_view const word : split_list(list)) {
        spec::Capability const *const named = spec::capability_named(word);
        if (named && named->is_gpu())
            gpus_for(*named); // Whether it is enabled may depend on the bundle, which is not loaded yet.
        else if (named)
            parse_runnable_target(word, spec::i8);
    }
}

std::vector<spec::Key> kernels_listed(KernelLists const &lists) {
    KernelList const listed = kernels_matching(lists);
    require_named_targets(one_list(lists.targets));

    std::vector<spec::Key> keys;
    for (auto const &[name, kernel] : listed.kernels())
        if (kernel == kernel.generic()) keys.push_back(kernel.key);
    return keys;
}

} // namespace

void verify(VerifyOptions const &options, std::string const &title) {
    auto const tally = nkjit::verify::verify({title, kernels_listed(options.kernels), options.bundle});
    if (tally.failed != 0) fail(count_of(tally.failed, "kernel"), " failed");
    if (tally.passed == 0 && tally.skipped != 0) fail("nothing was checked: every listed kernel was skipped or absent");
    if (tally.passed == 0)
        fail("nothing was checked: this machine can run none of the listed kernels",
             options.bundle.empty()
                 ? ""
                 : " from the bundle, and those of tensors have no checks; `numkong-jit inspect` lists what it has");
}

} // namespace nkjit::command
