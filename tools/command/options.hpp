// Turns the words that several subcommands take into records. Each function throws an Error that lists the valid words.
#pragma once

#include "ir/spec/key.hpp"

#include <numkong/types.h>

namespace nkjit::command {

/// The target that stands for this machine's best.
inline constexpr char const *native_target = "native";

/// As typed.
struct KernelOptions {
    std::string verb;
    std::string dtype;
    std::string target = native_target;
    std::string shape; // Empty for the shape-generic form.
};

struct Shape {
    std::uint64_t rows, columns, depth;
};

spec::Verb parse_verb(std::string_view name);

/// One that has kernels.
spec::Dtype const &parse_dtype(std::string_view name);

/// One that has kernels, on any machine. `dtype` decides what "native" means.
spec::Capability const &parse_target(std::string_view name, spec::Dtype const &dtype);

/// The same, but one whose kernels this machine can run.
spec::Capability const &parse_runnable_target(std::string_view name, spec::Dtype const &dtype);

/// "ROWSxCOLUMNSxDEPTH", each at least 1.
Shape parse_shape(std::string_view text);

/// The key that the library would compile for these options.
spec::Key parse_key(KernelOptions const &options);

bool machine_has(spec::Capability const &capability);

/// Throws the library's own sentence unless `status` is success.
void check(nk_status_t status);

} // namespace nkjit::command
