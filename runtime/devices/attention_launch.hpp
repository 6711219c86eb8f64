// Queues attention's kernels, by the rules of ir/spec/gpu_attention.hpp.
#pragma once

#include "ir/spec/gpu_attention.hpp"
#include "runtime/devices/gpu.hpp"

namespace nkjit::gpu {

/// The window is not empty, and lies within the tokens.
void launch_attention(Stream &stream, spec::Key const &key, spec::AttentionArguments const &arguments);

/// The window may run past the last segment.
void launch_attention(Stream &stream, spec::Key const &key, spec::GradientArguments const &arguments);

} // namespace nkjit::gpu
