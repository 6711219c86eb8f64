#include "tools/command/emit.hpp"

#include "runtime/compiler_link.hpp"
#include "tools/command/error.hpp"
#include "tools/command/expression.hpp"
#include "tools/command/input_file.hpp"
#include "tools/command/output_file.hpp"
#include "tools/command/plain_text.hpp"

#include <iomanip>

namespace nkjit::command {
namespace {

/// A kernel named by its key, or tile IR with a key that gives only the capability.
struct Subject {
    spec::Key key;
    std::string source, source_name;
    spec::GpuDevice device{};

    spec::Capability const &capability() const { return *spec::capability_with_bit(key.capability); }
};

bool names_a_file(std::string const &word) {
    if (std::ranges::count(spec::verb_names, word) != 0) return false;
    std::error_code ignored;
    return word == "-" || word.find_first_of("./") != std::string::npos ||
           std::filesystem::is_regular_file(word, ignored);
}

std::string read_source(InputFile &file) {
    std::string source = plain_text(file.prefix(most_text_bytes + 1), file.name(), "tile IR");
    if (source.empty()) fail(file.name(), " is empty");
    std::erase(source, '\r');
    return source;
}

/// Nothing here knows a file's dtypes, so "native" is the machine's highest capability, which has every instruction.
spec::Capability const &highest_capability() {
    spec::Capability const *highest = &spec::capabilities.front();
    for (spec::Capability const &capability : spec::capabilities)
        if (machine_has(capability)) highest = &capability;
    return *highest;
}

/// No verb has any of these, and hardly a file.
bool is_expression(std::string const &word) {
    std::error_code ignored;
    return word.find_first_of("(+*@<>") != std::string::npos && !std::filesystem::exists(word, ignored);
}

spec::Key find_expression_key(std::string const &text, KernelOptions const &options) {
    if (!options.shape.empty())
        fail("--shape does not apply to an expression; give each tensor's as --input NAME=SHAPE");
    if (!options.from.empty()) fail("--from does not apply to an expression, which casts with f32() and f64()");
    check_no_batch(options, "an expression");
    check_no_formula(options.formula, "an expression");
    std::vector<spec::Key> const keys = kernels_of_expression(text, options.inputs, parse_tensor_dtype(options.dtype),
                                                              parse_target(options.target, spec::f32), false);
    auto const is_product = [](spec::Key const &key) { return key.verb == spec::Verb::matmul; };
    std::uint64_t const usual =
        std::ranges::any_of(keys, is_product) ? std::ranges::find_if(keys, is_product) - keys.begin() : 0;
    std::uint64_t const number = options.kernel_number.value_or(usual + 1);
    if (number > keys.size())
        fail("--kernel is ", number, ", but the expression takes ", count_of(keys.size(), "kernel"));
    if (keys.size() > 1 && !options.kernel_number)
        note("this is kernel ", number, " of ", keys.size(), "; --kernel chooses another");
    return keys[number - 1];
}

Subject find_subject(KernelOptions const &options) {
    if (options.verb.empty() == options.expression.empty()) fail("name one verb, file of tile IR or expression");
    if (options.verb.empty() || is_expression(options.verb))
        return {find_expression_key(options.verb + options.expression, options), "", ""};
    if (!options.inputs.empty() || options.kernel_number) fail("--input and --kernel apply only to an expression");
    if (!names_a_file(options.verb)) return {parse_key(options), "", ""};
    if (!options.shape.empty()) fail("--shape does not apply to tile IR, which states its own sizes");
    if (!options.from.empty()) fail("--from does not apply to tile IR, which states its own types");
    check_no_batch(options, "tile IR");
    check_no_formula(options.formula, "tile IR");
    InputFile file(options.verb);
    KernelOptions stand_in = options;
    stand_in.verb = spec::verb_names.front();
    if (options.dtype.empty()) stand_in.dtype = spec::kernel_dtypes.front()->name;
    if (options.dtype.empty() && options.target == native_target) stand_in.target = highest_capability().name;
    return {parse_key(stand_in), read_source(file), file.name()};
}

std::string ask(spec::Task task, Subject const &subject, char const *stage = nullptr) {
    spec::CompilerRequest request{.task = task, .key = subject.key, .stage = stage, .device = subject.device};
    if (!subject.source.empty()) {
        request.source = subject.source.c_str();
        request.source_bytes = subject.source.size();
        request.source_name = subject.source_name.c_str();
    }
    CompilerResult result = ask_compiler(request);
    if (result.status == CompilerResult::Status::ok) return std::move(result.bytes);
    while (result.bytes.ends_with('\n')) result.bytes.pop_back();
    fail(result.bytes);
}

struct Stage {
    std::string name, summary;
};

std::vector<Stage> list_stages(spec::Key const &key) {
    std::istringstream lines(ask(spec::Task::list_stages, {key, "", ""}));
    std::vector<Stage> stages;
    for (Stage stage; std::getline(lines, stage.name, '\t') && std::getline(lines, stage.summary);)
        stages.push_back(stage);
    return stages;
}

std::string describe(std::vector<Stage> const &stages) {
    int width = 0;
    for (Stage const &stage : stages) width = std::max(width, static_cast<int>(stage.name.size()));
    auto const line = [&](Stage const &stage) {
        return concatenate("  ", std::left, std::setw(width), stage.name, "  ", stage.summary);
    };
    return join(stages, line, "\n");
}

} // namespace

void emit(EmitOptions const &options) {
    Subject subject = find_subject(options.kernel);
    std::vector<Stage> const stages = list_stages(subject.key);
    if (options.stage == "help") {
        std::cout << describe(stages) << '\n';
        return;
    }
    bool const is_known = std::ranges::count(stages, options.stage, &Stage::name) != 0;
    if (!is_known && options.stage == "cuda")
        fail("stage 'cuda' prints the portable form, which has no tensor cores, so it needs --target cuda");
    if (!is_known && options.stage == "hip")
        fail("stage 'hip' prints the portable form, which has no matrix cores, so it needs --target rocm");
    if (!is_known) fail("unknown stage '", options.stage, "'; choose from\n", describe(stages));

    OutputFile output(options.output);
    subject.device = parse_device(options.kernel.device, subject.capability());
    std::string const bytes = ask(spec::Task::emit, subject, options.stage.c_str());
    if (output.is_terminal() && bytes.find('\0') != std::string::npos)
        fail("stage '", options.stage, "' is binary, which is not for a terminal; pass -o FILE");
    std::ranges::copy(bytes, output.allocate(bytes.size()).begin());
    output.commit();
}

void explain(KernelOptions const &options) {
    Subject subject = find_subject(options);
    subject.device = parse_device(options.device, subject.capability());
    std::cout << ask(spec::Task::explain, subject);
}

} // namespace nkjit::command
