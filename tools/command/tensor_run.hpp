// What `numkong-jit run attention` and `run rope` have in common.
#pragma once

#include "tools/command/layout.hpp"
#include "tools/command/matrix.hpp"
#include "tools/command/options.hpp"

namespace nkjit::command {

/// As typed. What was left out is empty or 0.
struct TensorOptions {
    std::string output;
    std::string dtype;
    std::string target = native_target;
    std::string layout;
    std::optional<std::uint64_t> heads;
    std::string offsets;
    unsigned threads = 0;
};

/// --dtype, which `verb` must serve, or null.
spec::Dtype const *requested_dtype(TensorOptions const &options, spec::Verb verb);

/// The first input, whose heads --heads may give.
Tensor arrange_first(Array array, Layout const &layout, TensorOptions const &options, spec::Verb verb);

/// The inputs' own if they agree on one that `verb` serves. Otherwise f32, or bf16 if it serves no f32, with a note.
spec::Dtype const &default_dtype(std::vector<Tensor const *> const &inputs, spec::Verb verb);

/// A row for each token, where `capability` reaches it. Zeros fill each head out to `depth`.
Matrix convert_tokens(Tensor const &tensor, spec::Dtype const &dtype, std::uint64_t depth,
                      spec::Capability const &capability, unsigned threads);

} // namespace nkjit::command
