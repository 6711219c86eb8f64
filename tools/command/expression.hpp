// What the subcommands that take an expression share: its inputs, its mistakes and its kernels.
#pragma once

#include "runtime/tensor/parser.hpp"

#include <map>

namespace nkjit::command {

/// The text after each NAME=, by name. `option` is what messages call the words.
std::map<std::string, std::string> split_inputs(std::vector<std::string> const &words, std::string_view option);

/// Empty unless all of `text` is a number.
std::optional<double> read_number(std::string const &text);

/// Fails, and shows the place of the mistake under the line of `text`.
[[noreturn]] void report_mistake(tensor::Mistake const &mistake, std::string const &text);

/// Plans the whole expression, and reports its mistakes.
void plan_expression(tensor::Work &work, std::string const &text, tensor::Lookup const &lookup);

/// The different kernels that a call would use, in order. Each of `inputs` is NAME=SHAPE or NAME=number, and any other
/// name is a matrix. With `for_any_size`, those of the same matrices at other sizes follow.
std::vector<spec::Key> kernels_of_expression(std::string const &text, std::vector<std::string> const &inputs,
                                             spec::Dtype const &dtype, spec::Capability const &capability,
                                             bool for_any_size);

/// f32 if `name` is empty.
spec::Dtype const &parse_tensor_dtype(std::string_view name);

} // namespace nkjit::command
