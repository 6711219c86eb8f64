// The command line. CLI11 is slow to compile, so only this file sees it: each subcommand takes a plain struct of
// options, and has one `add_` function here that fills it.
#include "ir/spec/attention.hpp"
#include "tools/command/archive.hpp"
#include "tools/command/bench.hpp"
#include "tools/command/bundle.hpp"
#include "tools/command/cache.hpp"
#include "tools/command/emit.hpp"
#include "tools/command/error.hpp"
#include "tools/command/eval.hpp"
#include "tools/command/kernel_words.hpp"
#include "tools/command/options.hpp"
#include "tools/command/run.hpp"
#include "tools/command/run_attention.hpp"
#include "tools/command/run_rope.hpp"
#include "tools/command/targets.hpp"
#include "tools/command/verify.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <iostream>

namespace nkjit::command {
namespace {

constexpr int failure_status = 1, usage_status = 2;
constexpr std::uint64_t most_heads = 1 << 16;

/// Too many for the line of an option, so they follow the options.
template <typename Items, typename Name = std::identity>
std::string list_choices(std::string const &title, Items const &items, Name const &name = {}) {
    return wrap(title + ": " + join(items, name)) + "\n\n";
}

std::string list_dtypes() { return list_choices("Dtypes", spec::kernel_dtypes, &spec::Dtype::name); }

/// An unset shell variable must not pass for an argument that was left out.
std::string check_not_empty(std::string const &text) { return text.empty() ? "is empty" : ""; }

/// Decimal only: CLI11 alone would read "010" as octal.
CLI::Validator count_up_to(std::uint64_t most, std::uint64_t least = 1) {
    auto const check = [least, most](std::string &text) {
        std::uint64_t count = 0;
        auto const [stop, error] = std::from_chars(text.data(), text.data() + text.size(), count);
        if (error != std::errc{} || stop != text.data() + text.size() || count < least || count > most)
            return concatenate("'", text, "' is not a whole number from ", least, " to ", most);
        text = std::to_string(count);
        return std::string();
    };
    return {check, ""};
}

void add_target_option(CLI::App &command, std::string &target) {
    command.add_option("--target", target, "A capability from `numkong-jit targets`. Default: native, this CPU's best")
        ->type_name("NAME");
}

CLI::Option *add_count(CLI::App &command, std::string const &name, std::optional<std::uint64_t> &count,
                       std::string const &help, std::uint64_t most, std::uint64_t least = 1) {
    return command.add_option(name, count, help)->transform(count_up_to(most, least))->type_name("N");
}

/// It may be repeated, and takes one value each time.
void add_list(CLI::App &command, std::string const &name, std::vector<std::string> &values, std::string const &help,
              std::string const &type = "LIST") {
    command.add_option(name, values, help)->allow_extra_args(false)->check(check_not_empty)->type_name(type);
}

CLI::Option *add_text(CLI::App &command, std::string const &name, std::string &text, std::string const &help,
                      std::string const &type = "FILE") {
    return command.add_option(name, text, help)->check(check_not_empty)->type_name(type);
}

void add_operand_options(CLI::App &command, FormulaOptions &options) {
    command.option_defaults()->group("Options of formulas");
    add_text(command, "--a-dtype", options.a_dtype, "bf16 or f32, for A's rows against a narrower --dtype", "NAME");
    add_text(command, "--sum", options.sum, "f32, to sum f32 in f32 and not in f64", "NAME");
    command.option_defaults()->group("Options");
}

/// `vector` is how one of the epilogue's is given.
void add_result_options(CLI::App &command, FormulaOptions &options, std::string const &vector = "NAME") {
    command.option_defaults()->group("Options of formulas");
    add_text(command, "--result", options.result, "f32, bf16 or f16, to round the cells to", "NAME");
    CLI::Option *const epilogue = add_text(command, "--epilogue", options.epilogue,
                                           "An expression of each cell x, such as 'relu(x + b)'", "TEXT");
    add_list(command, "--per-column", options.per_column, "A vector of it, with a number for each row of B", vector);
    add_list(command, "--per-row", options.per_row, "The same for each row of A", vector);
    for (char const *const name : {"--per-column", "--per-row"}) command.get_option(name)->needs(epilogue);
    command.option_defaults()->group("Options");
}

void add_inputs_option(CLI::App &command, std::vector<std::string> &inputs) {
    add_list(command, "--input", inputs, "A name's shape, such as a=128x768, or a=number. Default: a square matrix",
             "NAME=SHAPE");
    command.get_option("--input")->group("Options of expressions");
}

void add_band_options(CLI::App &command, BandOptions &options) {
    CLI::Option *const causal = command.add_flag("--causal", options.causal, "A query sees no key after its position");
    CLI::Option *const window =
        add_count(command, "--window", options.window, "Causal, and it sees N keys at most, with its own", INT64_MAX);
    add_count(command, "--keys-before", options.keys_before, "It sees N keys before its position. Default: all",
              INT64_MAX, 0)
        ->excludes(window);
    add_count(command, "--keys-after", options.keys_after, "It sees N keys after its position. Default: all", INT64_MAX,
              0)
        ->excludes(window)
        ->excludes(causal);
}

void add_batch_options(CLI::App &command, BatchOptions &options) {
    command.option_defaults()->group("Options of attention");
    add_count(command, "--heads", options.heads, concatenate("Query heads. Default: ", default_heads), most_heads);
    add_count(command, "--kv-heads", options.key_heads, "Key-value heads. Default: as many", most_heads);
    add_count(command, "--segments", options.segments, "Sequences, each of that shape. Default: 1", UINT32_MAX);
    add_band_options(command, options.band);
    command.option_defaults()->group("Options");
}

/// The options that name one kernel.
void add_kernel_options(CLI::App &command, KernelOptions &options, std::string const &verb_help) {
    command.add_option("verb", options.verb, verb_help)->required()->type_name("");
    command.add_option("--dtype", options.dtype, "The operands' type")->type_name("NAME");
    add_target_option(command, options.target);
    command.add_option("--shape", options.shape, "Rows x columns x depth, or for attention queries x keys x depth")
        ->type_name("RxCxD");
    add_batch_options(command, options.batch);
    add_operand_options(command, options.formula);
}

/// Those of a kernel that is compiled but not run.
void add_compile_options(CLI::App &command, KernelOptions &options) {
    add_kernel_options(command, options, "A verb, an expression, or a file of tile IR, with - for standard input");
    command.get_option("verb")->required(false);
    add_result_options(command, options.formula);
    command.add_option("--expression", options.expression, "One that could be taken for a verb, a file or an option")
        ->type_name("TEXT")
        ->group("Options of expressions");
    add_inputs_option(command, options.inputs);
    add_count(command, "--kernel", options.kernel_number, "Which of its kernels, if it takes several", UINT32_MAX)
        ->group("Options of expressions");
    command.add_option("--from", options.from, "The type that a cast reads; it writes --dtype. Default: f32")
        ->check(check_not_empty)
        ->type_name("NAME");
    command
        .add_option("--device", options.device,
                    "For vulkan or rocm, one as `numkong-jit targets` describes it. Default: the first present")
        ->check(check_not_empty)
        ->type_name("DESCRIPTION");
}

void add_targets(CLI::App &app) {
    CLI::App &command = *app.add_subcommand("targets", "List the capabilities, which this machine has, and its GPUs");
    command.footer("Example:\n  numkong-jit targets");
    command.callback(list_targets);
}

void add_bench(CLI::App &app) {
    auto const options = std::make_shared<BenchOptions>();
    CLI::App &command = *app.add_subcommand("bench", "Check and time one kernel, on a CPU beside the core's limit");
    add_kernel_options(command, options->kernel,
                       "dots_pack, a product or a search, such as dots_top_k, or a verb of attention");
    command.add_flag("--no-workspace", options->no_workspace, "Call the product with a null workspace");
    command.add_option("--seconds", options->seconds, "How long to time for. Default: 2")->type_name("S");
    command.footer(list_dtypes() + "The shape is " + default_product_shape + ", or for attention " +
                   default_attention_shape +
                   ", unless given.\n\n"
                   "Examples:\n"
                   "  numkong-jit bench dots_packed --dtype bf16\n"
                   "  numkong-jit bench dots_packed --dtype i8 --shape 1x65536x4096\n"
                   "  numkong-jit bench dots_packed --a-dtype bf16 --dtype mxfp4\n"
                   "  numkong-jit bench angulars_top_k --dtype f32 --sum f32 --shape 128x100000x384\n"
                   "  numkong-jit bench angulars_symmetric --dtype nvfp4 --target haswell\n"
                   "  numkong-jit bench dots_packed --dtype f16 --target vulkan\n"
                   "  numkong-jit bench attention_packed --dtype bf16 --causal\n"
                   "  numkong-jit bench attention_packed --dtype e4m3 --shape 1x65536x128 --heads 32 --kv-heads 8");
    command.callback([options] { bench(*options); });
}

std::string list_verbs_and_dtypes() { return list_choices("Verbs", listed_verbs()) + list_dtypes(); }

void add_emit(CLI::App &app) {
    auto const options = std::make_shared<EmitOptions>();
    CLI::App &command = *app.add_subcommand("emit", "Print a kernel at any stage of its compilation, for any target");
    add_compile_options(command, options->kernel);
    command
        .add_option("--stage", options->stage, "tile, a pass, asm (the default) or object; `help` lists the target's")
        ->type_name("NAME");
    command.add_option("-o,--output", options->output, "Default: standard output")->type_name("FILE");
    command.footer(list_verbs_and_dtypes() + R"(With no --shape, the kernel is the one that serves every shape.

Examples:
  numkong-jit emit dots_packed --dtype bf16 --target genoa --shape 1024x1024x1024
  numkong-jit emit dots_packed --dtype f16 --target vulkan --device subgroup=32,f16,matrix=f16:f32:16x8x16
  numkong-jit emit dots_packed --dtype e4m3 --target hopper --shape 8192x8192x8192
  numkong-jit emit dots_packed --dtype i8 --target rocm --device gfx1100 --stage hip
  numkong-jit emit angulars_symmetric --dtype nvfp4 --target icelake
  numkong-jit emit attention_packed_gradients --dtype bf16 --shape 2048x2048x128
  numkong-jit emit cast --from bf16 --dtype mxfp4
  numkong-jit emit 'tanh(a * b + b)' --input b=2048 --target vulkan --device f64
  numkong-jit emit dots_packed --dtype i8 --stage tile -o kernel.mlir
  numkong-jit emit kernel.mlir --target haswell --stage object -o kernel.o)");
    command.callback([options] { emit(*options); });
}

void add_explain(CLI::App &app) {
    auto const options = std::make_shared<KernelOptions>();
    CLI::App &command =
        *app.add_subcommand("explain", "Say which instruction, tiles and blocking a kernel gets, and why");
    add_compile_options(command, *options);
    command.footer(list_verbs_and_dtypes() + R"(Examples:
  numkong-jit explain dots_packed --dtype bf16 --shape 1x4096x4096
  numkong-jit explain dots_packed --dtype i8 --target vulkan --device workgroup_bytes=32768,dot4
  numkong-jit explain attention_packed --dtype bf16 --shape 1x65536x128 --heads 32 --kv-heads 8
  numkong-jit explain kernel.mlir --target haswell)");
    command.callback([options] { explain(*options); });
}

void add_threads_option(CLI::App &command, unsigned &threads) {
    constexpr std::uint64_t most_threads = 4096;
    command.add_option("--threads", threads, "Default: the cores available, but at most 8 for a GPU")
        ->transform(count_up_to(most_threads))
        ->type_name("N");
}

void add_tensor_options(CLI::App &command, TensorOptions &options, std::string const &fallback) {
    add_text(command, "-o,--output", options.output, "The .npy file to write: float32, laid out as the input")
        ->required();
    add_text(command, "--dtype", options.dtype, "The type to convert to. Default: as stored, or else " + fallback,
             "NAME");
    add_text(command, "--layout", options.layout,
             "What the dimensions are. Default: tokens,heads,depth or tokens,depth", "NAMES");
    add_count(command, "--heads", options.heads, "If the layout has none, those in the last dimension. Default: 1",
              most_heads);
    add_text(command, "--offsets", options.offsets, "Where each sequence starts and the last ends, such as 0,5,12",
             "LIST");
    add_target_option(command, options.target);
    add_threads_option(command, options.threads);
}

constexpr char const *layout_help =
    R"(Arrays are FILE.npy or FILE.safetensors:NAME. A LIST is numbers with commas, or such an array.
Four dimensions need --layout. PyTorch's is batch,heads,tokens,depth.

Examples:
)";

void add_run_attention(CLI::App &run) {
    auto const options = std::make_shared<AttentionOptions>();
    CLI::App &command = *run.add_subcommand("attention", "Compute softmax(Q K^T x scale) V, and its gradients");
    add_text(command, "Q", options->queries, "The queries", "")->required();
    add_text(command, "K", options->keys, "The keys, whose heads divide the queries'", "")->required();
    add_text(command, "V", options->values, "The values", "")->required();
    add_tensor_options(command, options->tensors, "bf16");
    add_text(command, "--query-dtype", options->query_dtype, "bf16, over a --dtype of e4m3 or with block scales",
             "NAME")
        ->needs("--dtype");
    command.add_option("--scale", options->scale, "What scores are multiplied by. Default: 1 / sqrt(depth)")
        ->check(check_not_empty)
        ->type_name("X");
    add_band_options(command, options->band);
    add_text(command, "--key-offsets", options->key_offsets, "Those of the keys, if they differ from --offsets", "LIST")
        ->needs("--offsets");
    add_text(command, "--key-lengths", options->key_lengths, "How many of each sequence's keys are not padding",
             "LIST");
    add_text(command, "--log-sum-exp", options->log_sum_exp, "Write that of each query's scores");
    CLI::Option *const given = add_text(command, "--output-gradient", options->output_gradient,
                                        "Read the loss's gradient with respect to the output");
    given->excludes("--query-dtype");
    add_text(command, "--query-gradient", options->query_gradient, "Write that with respect to the queries")
        ->needs(given);
    add_text(command, "--key-gradient", options->key_gradient, "The same for the keys")->needs(given);
    add_text(command, "--value-gradient", options->value_gradient, "The same for the values")->needs(given);
    command.footer(list_choices("Dtypes", spec::attention_dtypes, &spec::Dtype::name) +
                   list_choices("With gradients", spec::gradient_dtypes, &spec::Dtype::name) +
                   "A sequence's last query has the position of its last key.\n" + layout_help +
                   R"(  numkong-jit run attention q.npy k.npy v.npy --causal -o out.npy
  numkong-jit run attention q.npy k.npy v.npy --layout batch,heads,tokens,depth --dtype mxfp4 -o out.npy
  numkong-jit run attention q.npy k.npy v.npy --offsets 0,700,1024 --window 256 -o out.npy --log-sum-exp lse.npy
  numkong-jit run attention q.npy k.npy v.npy -o out.npy --output-gradient do.npy --query-gradient dq.npy)");
    command.callback([options] { run_attention(*options); });
}

void add_run_rope(CLI::App &run) {
    auto const options = std::make_shared<RopeOptions>();
    CLI::App &command = *run.add_subcommand("rope", "Rotate channel i of each head with channel i + depth / 2");
    add_text(command, "X", options->input, "Queries or keys", "")->required();
    add_tensor_options(command, options->tensors, "f32");
    command.add_option("--base", options->base, "Pair i turns by position / X^(2i / depth). Default: 10000")
        ->check(check_not_empty)
        ->type_name("X");
    add_count(command, "--first-position", options->first_position, "That of each sequence's first token. Default: 0",
              UINT32_MAX, 0);
    add_text(command, "--cos", options->cos, "Read the cosines, of shape (positions, depth / 2), instead")
        ->excludes("--base");
    add_text(command, "--sin", options->sin, "The same for the sines")->needs("--cos");
    command.get_option("--cos")->needs("--sin");
    command.footer(list_choices("Dtypes", spec::rope_dtypes, &spec::Dtype::name) + layout_help +
                   R"(  numkong-jit run rope q.npy --base 500000 -o rotated.npy
  numkong-jit run rope k.npy --layout batch,heads,tokens,depth --cos cos.npy --sin sin.npy -o rotated.npy)");
    command.callback([options] { run_rope(*options); });
}

/// Those that take arguments of their own.
void add_tensor_runs(CLI::App &app) {
    CLI::App &run = *app.add_subcommand("run");
    run.require_subcommand(1);
    add_run_attention(run);
    add_run_rope(run);
}

bool is_tensor_run(std::string_view word) { return word == "attention" || word == "rope"; }

void add_run(CLI::App &app) {
    constexpr std::uint64_t most_places = INT32_MAX;
    auto const options = std::make_shared<RunOptions>();
    CLI::App &command = *app.add_subcommand(
        "run", "Compute dots, distances, each row's nearest, attention or RoPE, from arrays in files");
    command.add_option("metric", options->metric, join(spec::metric_names))->required()->type_name("");
    command.add_option("A", options->a, "FILE.npy or FILE.safetensors:NAME, with a vector in each row")
        ->required()
        ->check(check_not_empty)
        ->type_name("");
    command.add_option("B", options->b, "The same. Default: A again")->check(check_not_empty)->type_name("");
    command.add_option("-o,--output", options->output, "The .npy file to write")->required()->type_name("FILE");
    command
        .add_option("--dtype", options->dtype, "The type to convert to. Default: as stored, or else f32; u1 for sets")
        ->check(check_not_empty)
        ->type_name("NAME");
    command.add_flag("--packed-bits", options->packed_bits, "Read uint8 inputs as bits, as numpy.packbits makes them");
    add_target_option(command, options->target);
    CLI::Option *const top_k =
        command
            .add_option("--top-k", options->top_k, "Write the indices of each row's K greatest dots or least distances")
            ->transform(count_up_to(most_places))
            ->type_name("K");
    command.add_option("--scores", options->scores, "Write those dots or distances to this .npy file")
        ->needs(top_k)
        ->check(check_not_empty)
        ->type_name("FILE");
    command.add_flag("--exclude-self", options->exclude_self, "With one input, leave out each row's own index")
        ->needs(top_k);
    add_text(command, "--allowed", options->allowed, "A boolean for each row of B: whether it may be chosen")
        ->needs(top_k);
    auto const add_column = [&](char const *name, std::uint64_t &column, char const *help) {
        command.add_option(name, column, help)->transform(count_up_to(INT64_MAX, 0))->needs(top_k)->type_name("N");
    };
    add_column("--start-column", options->start_column, "Choose only from this row of B on");
    add_column("--end-column", options->end_column, "Choose only rows of B before this one");
    command.add_option("--threshold", options->threshold, "Choose only dots of at least X, or distances of at most X")
        ->check(check_not_empty)
        ->needs(top_k)
        ->type_name("X");
    add_text(command, "--counts", options->counts, "Write how many cells of each row reach it")
        ->needs("--threshold")
        ->excludes("--exclude-self");
    add_threads_option(command, options->threads);
    add_operand_options(command, options->formula);
    add_result_options(command, options->formula, "NAME=FILE");
    command.footer(
        list_dtypes() +
        R"(hammings and jaccards compare sets, as u1: booleans, integers that are 0 or 1, or the signs of floats.
attention and rope take other arguments: see `numkong-jit run attention --help` and `numkong-jit run rope --help`.

Examples:
  numkong-jit run dots vectors.npy -o gram.npy
  numkong-jit run euclideans queries.npy corpus.npy --dtype f16 --target vulkan -o distances.npy
  numkong-jit run angulars queries.npy corpus.npy --dtype nvfp4 --top-k 5 -o ids.npy --scores distances.npy
  numkong-jit run dots x.npy w.npy --a-dtype bf16 --dtype mxfp4 --epilogue 'relu(x + b)' --per-column b=b.npy -o y.npy
  numkong-jit run jaccards fingerprints.npy --packed-bits --top-k 3 --exclude-self -o similar.npy
  numkong-jit run dots model.safetensors:embeddings.word_embeddings.weight --top-k 10 --exclude-self -o nearest.npy)");
    command.callback([options] {
        if (is_tensor_run(options->metric))
            fail("put '", options->metric, "' directly after 'run', before its options");
        run(*options);
    });
}

void add_eval(CLI::App &app) {
    auto const options = std::make_shared<EvalOptions>();
    CLI::App &command = *app.add_subcommand("eval", "Compute an expression of arrays in files");
    add_text(command, "EXPRESSION", options->expression, "If it starts with a minus, put it in parentheses", "")
        ->required();
    command.add_option("INPUTS", options->inputs, "NAME=FILE.npy, NAME=FILE.safetensors:TENSOR or NAME=NUMBER")
        ->type_name("");
    add_text(command, "-o,--output", options->output, "The .npy file to write. Without it, one number is printed");
    add_text(command, "--dtype", options->dtype, "f32 or f64, to convert to. Default: the one that holds each", "NAME");
    add_target_option(command, options->target);
    command.footer(R"(Operators: + - * / ** @ == != < <= > >=
Functions: abs negate sign square sqrt reciprocal exp expm1 log log1p erf tanh sigmoid relu ceil floor
  min max clip select f32 f64 transpose matmul kinetic_energy normal_logpdf
Reductions: sum mean reduce_min reduce_max logsumexp, as in sum(a), sum(a, 1) or sum(a, 1, keepdims)

Examples:
  numkong-jit eval 'tanh(a * b + b)' a=a.npy b=b.npy -o out.npy
  numkong-jit eval 'logsumexp(a / t, 1)' a=logits.npy t=0.7 --target vulkan -o out.npy
  numkong-jit eval 'd = a - mean(a); sqrt(mean(d * d))' a=a.npy)");
    command.callback([options] { eval(*options); });
}

std::string list_kernel_words() {
    std::vector<std::string_view> verbs = listed_verbs();
    std::erase(verbs, name_of(spec::Verb::peak));
    return list_choices("Families", family_names()) + list_choices("Verbs", verbs) + list_dtypes();
}

void add_bundle(CLI::App &app) {
    auto const options = std::make_shared<BundleOptions>();
    CLI::App &command = *app.add_subcommand("bundle", "Compile kernels ahead of time into one file, for any targets");
    add_list(command, "--verb", options->kernels.verbs, "Verbs, or families, which bring their packing and casts");
    add_list(command, "--dtype", options->kernels.dtypes, "Dtypes, or all");
    add_list(command, "--target", options->kernels.targets, "Capabilities, cpus or all. Default: native");
    add_list(command, "--shape", options->shapes, "Each is rows x columns x depth. Default: every shape");
    command.add_flag("--any-shape", options->any_shape, "Beside the shapes that are listed, serve every other");
    add_list(command, "--device", options->devices,
             "For vulkan, one as `numkong-jit targets` describes it, or least. For rocm, processors. Default: native",
             "DESCRIPTION");
    add_list(command, "--manifest", options->manifests, "A list of kernels, such as NUMKONG_JIT_MANIFEST records",
             "FILE");
    add_list(command, "--expression", options->expressions, "An expression of tensors, in f32 unless --dtype says f64",
             "TEXT");
    command.get_option("--expression")->excludes("--verb")->excludes("--shape")->group("Options of expressions");
    add_inputs_option(command, options->inputs);
    command.get_option("--input")->needs("--expression");
    add_operand_options(command, options->formula);
    add_result_options(command, options->formula);
    for (char const *const name : {"--a-dtype", "--sum", "--result"}) command.get_option(name)->type_name("LIST");
    add_text(command, "-o,--output", options->output, "The bundle to write")->required();
    add_threads_option(command, options->threads);
    command.get_option("--threads")->description("Kernels to compile at once. Default: the cores available");
    command.footer(list_kernel_words() +
                   R"(A LIST has commas. Repeat --device, --manifest and --expression for several.
--target and --device replace a manifest's own.

Examples:
  numkong-jit bundle --verb dots --dtype bf16 --target native -o kernels.bundle
  numkong-jit bundle --verb angulars,attention --dtype bf16,i8 --target haswell,genoa -o kernels.bundle
  numkong-jit bundle --verb dots --dtype f16 --shape 1x4096x768,512x4096x768 --any-shape -o kernels.bundle
  numkong-jit bundle --verb dots --dtype f16 --target vulkan --device least --device f16,dot4 -o gpu.bundle
  numkong-jit bundle --verb dots,attention --dtype bf16 --target ampere,hopper,cdna3,apple9 -o gpu.bundle
  numkong-jit bundle --verb dots --dtype f16 --target rocm --device gfx90a,gfx1100 -o amd.bundle
  numkong-jit bundle --verb dots,search --dtype mxfp4,i8 --a-dtype bf16 -o mixed.bundle
  numkong-jit bundle --expression 'logsumexp(a * t, 1)' --input t=number -o tensors.bundle
  numkong-jit bundle --manifest used.txt --target cpus -o kernels.bundle)");
    command.callback([options] { bundle(*options); });
}

void add_inspect(CLI::App &app) {
    auto const options = std::make_shared<InspectOptions>();
    CLI::App &command = *app.add_subcommand("inspect", "Check a bundle, and list or disassemble its kernels");
    add_text(command, "BUNDLE", options->file, "A file that `numkong-jit bundle` wrote", "")->required();
    add_list(command, "--verb", options->filter.verbs, "Show only these verbs or families");
    add_list(command, "--dtype", options->filter.dtypes, "Show only these dtypes");
    add_list(command, "--target", options->filter.targets, "Show only these targets");
    command.add_flag("--disassemble", options->disassemble, "Print their code, which needs the compiler plug-in");
    command.footer(list_kernel_words() + R"(Examples:
  numkong-jit inspect kernels.bundle
  numkong-jit inspect kernels.bundle --verb dots_symmetric --target genoa --disassemble)");
    command.callback([options] { inspect(*options); });
}

void add_archive(CLI::App &app) {
    auto const options = std::make_shared<ArchiveOptions>();
    CLI::App &command = *app.add_subcommand("archive", "Make a static library of a bundle's WebAssembly kernels");
    add_text(command, "BUNDLE", options->bundle, "A file that `numkong-jit bundle` wrote", "")->required();
    add_text(command, "-o,--output", options->output, "Where to write the library")->required();
    command.footer(R"(Examples:
  numkong-jit bundle --verb dots --dtype bf16 --target v128 -o kernels.bundle
  numkong-jit archive kernels.bundle -o kernels.a)");
    command.callback([options] { archive(*options); });
}

void add_cache(CLI::App &app) {
    CLI::App &command = *app.add_subcommand("cache", "Show or clear the kernels that are kept on disk");
    command.require_subcommand(1);
    command.add_subcommand("info", "Say where the cache is, and how full")->callback(describe_cache);
    command.add_subcommand("list", "List its entries, the least recently used first")->callback(list_cache);
    command.add_subcommand("clear", "Delete its entries, and no other file")->callback(clear_cache);
    command.footer(R"(NUMKONG_JIT_CACHE names the folder. Default: numkong-jit in XDG_CACHE_HOME, or else in ~/.cache

Examples:
  numkong-jit cache info
  NUMKONG_JIT_CACHE=/var/cache/my-service numkong-jit cache clear)");
}

void add_verify(CLI::App &app) {
    auto const options = std::make_shared<VerifyOptions>();
    CLI::App &command = *app.add_subcommand("verify", "Check kernels against known answers, on every device present");
    add_text(command, "--bundle", options->bundle, "Check this bundle's kernels, and compile none");
    add_list(command, "--verb", options->kernels.verbs, "Verbs, or families. Default: all");
    add_list(command, "--dtype", options->kernels.dtypes, "Dtypes. Default: all");
    add_list(command, "--target", options->kernels.targets, "Capabilities, native or cpus. Default: all that are here");
    command.footer(list_kernel_words() + R"(The status is 1 if a kernel fails, or if none was checked.

Examples:
  numkong-jit verify
  numkong-jit verify --verb dots,attention --dtype bf16 --target vulkan
  numkong-jit verify --bundle kernels.bundle)");
    command.callback([options] { verify(*options, "numkong-jit " NKJIT_VERSION); });
}

/// CLI11's own message, but with the valid names or the way to them.
std::string describe_usage_error(CLI::App &app, CLI::ParseError const &error) {
    std::string words;
    CLI::App *last = &app;
    for (auto chosen = app.get_subcommands(); !chosen.empty(); chosen = last->get_subcommands()) {
        last = chosen.front();
        words += last->get_name() + ' ';
    }
    std::string const help = "; see `numkong-jit " + words + "--help`";
    std::string const choices = join(last->get_subcommands([](CLI::App *) { return true; }), &CLI::App::get_name);
    if (choices.empty()) return error.what() + help;
    if (last->remaining().empty()) return "name a subcommand: " + choices + help;
    return "unknown subcommand '" + last->remaining().front() + "'; choose from " + choices;
}

int report(std::string_view message, int status) {
    note(message);
    return status;
}

int dispatch(int count, char **arguments) {
    CLI::App app("Compiles, shows and runs matrix kernels.", "numkong-jit");
    app.set_version_flag("--version", "numkong-jit " NKJIT_VERSION);
    app.require_subcommand(1);
    add_targets(app);
    add_emit(app);
    add_explain(app);
    // As subcommands of the usual `run`, they would capture a file of the same name.
    if (count > 2 && arguments[1] == std::string_view("run") && is_tensor_run(arguments[2]))
        add_tensor_runs(app);
    else
        add_run(app);
    add_eval(app);
    add_bench(app);
    add_bundle(app);
    add_inspect(app);
    add_archive(app);
    add_cache(app);
    add_verify(app);
    app.footer(R"(Examples:
  numkong-jit emit dots_packed --dtype bf16 --target genoa --stage asm
  numkong-jit run angulars queries.npy corpus.npy --top-k 10 -o nearest.npy
  numkong-jit run attention q.npy k.npy v.npy --causal -o out.npy
  numkong-jit eval 'tanh(a * b + b)' a=a.npy b=b.npy -o out.npy
  numkong-jit bundle --verb dots --dtype bf16 -o kernels.bundle
  numkong-jit run --help)");

    try {
        app.parse(count, arguments);
    } catch (CLI::Success const &request) {
        return app.exit(request);
    } catch (CLI::ParseError const &error) {
        return report(describe_usage_error(app, error), usage_status);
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
