// Turns the words that several subcommands take into records. Each function throws an Error that lists the valid words.
#pragma once

#include "ir/spec/key.hpp"
#include "tools/common/library.hpp"
#include "tools/common/shape.hpp"

#include <optional>

namespace nkjit::command {

using common::check, common::machine_has, common::Shape;

/// The target that stands for the best of this machine's processor.
inline constexpr char const *native_target = "native";

inline constexpr std::uint64_t default_heads = 8;

// These are as typed.

struct BandOptions {
    bool causal = false;
    std::optional<std::uint64_t> window, keys_before, keys_after;

    bool operator==(BandOptions const &) const = default;
};

/// What attention's verbs take beside a shape.
struct BatchOptions {
    std::optional<std::uint64_t> heads, key_heads, segments;
    BandOptions band;

    bool operator==(BatchOptions const &) const = default;
};

/// What makes a packed product more than like by like. Each vector is NAME, or for `run` NAME=FILE.
struct FormulaOptions {
    std::string a_dtype, sum, result, epilogue;
    std::vector<std::string> per_column, per_row;

    bool operator==(FormulaOptions const &) const = default;
};

struct KernelOptions {
    std::string verb;
    std::string dtype;
    std::string from; // What a cast reads, or empty.
    std::string target = native_target;
    std::string shape;  // Empty for the shape-generic form.
    std::string device; // A GPU's description, or empty.
    BatchOptions batch;
    FormulaOptions formula;

    // In place of the verb.
    std::string expression;
    std::vector<std::string> inputs;
    std::optional<std::uint64_t> kernel_number; // From 1.
};

/// The devices of a GPU's group, at least one of which has `capability`. It runs nothing on them.
std::vector<common::Gpu> gpus_for(spec::Capability const &capability);

/// Those that parse_verb() takes.
std::vector<std::string_view> listed_verbs();

spec::Verb parse_verb(std::string_view name);

spec::Metric parse_metric(std::string_view name);

/// One that has kernels.
spec::Dtype const &parse_dtype(std::string_view name);

/// Passes if `metric` exists for `dtype`.
void check_metric(spec::Metric metric, spec::Dtype const &dtype);

/// Passes if `depth` is within the limit of their kernels. `origin` says where it came from, such as "--shape".
void check_depth(std::uint64_t depth, std::string_view origin, spec::Metric metric, spec::Dtype const &dtype);

/// One that has kernels, on any machine. `dtype` decides what "native" means.
spec::Capability const &parse_target(std::string_view name, spec::Dtype const &dtype);

/// The same, but one whose kernels for `dtype` this machine can run. Of its GPUs, the first is used.
spec::Capability const &parse_runnable_target(std::string_view name, spec::Dtype const &dtype);

/// Three sizes, each at least 1. `form` names them in a message.
Shape parse_shape(std::string_view text, std::string_view form = "ROWSxCOLUMNSxDEPTH");

/// Passes if the `depth` of --shape splits no byte or block.
void check_whole(std::uint64_t depth, spec::Dtype const &dtype);

/// Passes if `options` has none of attention's. `subject` is what they would have been for.
void check_no_batch(KernelOptions const &options, std::string_view subject);

/// The same for a formula's.
void check_no_formula(FormulaOptions const &options, std::string_view subject);

/// The key that the library would compile for these options.
spec::Key parse_key(KernelOptions const &options);

/// The device of `vulkan` or `rocm` to compile for: the one described, or else the first present, or else the least
/// that the target allows.
spec::GpuDevice parse_device(std::string const &description, spec::Capability const &capability);

} // namespace nkjit::command
