// The words that only attention takes, as records. Like those of options.hpp, each function throws an Error.
#pragma once

#include "tools/command/options.hpp"
#include "tools/common/attention.hpp"

namespace nkjit::command {

common::Band parse_band(BandOptions const &options);

/// "causal", "a window of 512" or the like. Empty if every key is seen.
std::string describe(common::Band band);

/// "8 heads", or "32 heads over 8".
std::string describe_heads(std::uint64_t heads, std::uint64_t key_heads);

/// Passes if attention's `verb` exists for `dtype`.
void check_attention_dtype(spec::Verb verb, spec::Dtype const &dtype);

/// Passes if a kernel of `verb` takes heads of `depth`. `origin` says where it came from, such as "--shape".
void check_head_depth(std::uint64_t depth, std::string_view origin, spec::Verb verb);

/// As parse_runnable_target, but "native" is what the library chooses for attention.
spec::Capability const &parse_runnable_attention_target(std::string_view name, spec::Verb verb,
                                                        spec::Dtype const &dtype);

/// `options` has a shape.
common::AttentionShape parse_attention_shape(KernelOptions const &options);

spec::Key parse_attention_key(spec::Verb verb, spec::Dtype const &dtype, KernelOptions const &options);

/// That of the queries over keys of `dtype`, which an empty `name` stands for.
spec::Dtype const &parse_query_dtype(char const *option, std::string_view name, spec::Dtype const &dtype);

} // namespace nkjit::command
