// The command line. CLI11 is slow to compile, so only this file sees it: each subcommand takes a plain struct of
// options, and has one `add_` function here that fills it.
#include "tools/command/error.hpp"
#include "tools/command/options.hpp"
#include "tools/command/targets.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

namespace nkjit::command {
namespace {

constexpr int failure_status = 1, usage_status = 2;

std::string dtype_choices() { return join(spec::operand_dtypes, &spec::Dtype::name); }

void add_target_option(CLI::App &command, std::string &target) {
    command.add_option("--target", target, "A capability from `numkong-jit targets`. Default: native, the best here")
        ->type_name("NAME");
}

/// The options that name one kernel.
[[maybe_unused]] void add_kernel_options(CLI::App &command, KernelOptions &options, std::string const &verb_help) {
    command.add_option("verb", options.verb, verb_help)->required()->type_name("");
    command.add_option("--dtype", options.dtype, "The operands' type: " + dtype_choices())->type_name("NAME");
    add_target_option(command, options.target);
    command.add_option("--shape", options.shape, "Rows x columns x depth, such as 128x4096x768")->type_name("RxCxD");
}

void add_targets(CLI::App &app) {
    CLI::App &command = *app.add_subcommand("targets", "List the capabilities, and which this machine has");
    command.footer("Example:\n  numkong-jit targets");
    command.callback(list_targets);
}

int report(std::string_view message, int status) {
    std::cerr << "numkong-jit: " << message << '\n';
    return status;
}

int dispatch(int count, char **arguments) {
    CLI::App app("Compiles, shows and runs matrix kernels.", "numkong-jit");
    app.set_version_flag("--version", "numkong-jit " NKJIT_VERSION);
    app.require_subcommand(1);
    add_targets(app);

    try {
        app.parse(count, arguments);
    } catch (CLI::Success const &request) {
        return app.exit(request);
    } catch (CLI::ParseError const &error) {
        return report(error.what(), usage_status);
    }
    if (!std::cout.flush()) fail("cannot write to standard output");
    return 0;
}

} // namespace
} // namespace nkjit::command

int main(int count, char **arguments) {
    using namespace nkjit::command;
    try {
        return dispatch(count, arguments);
    } catch (std::bad_alloc const &) {
        return report("out of memory", failure_status);
    } catch (std::exception const &error) {
        return report(error.what(), failure_status);
    }
}
