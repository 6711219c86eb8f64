// The cost of a first call. These go to the compiler directly, past the library's cache, so that they can be repeated.
#pragma once

#include "runtime/image.hpp"
#include "tools/measure/turns.hpp"

namespace nkjit::measure {

/// The shape-generic key, in the layout that new packs get.
spec::Key default_key(spec::Verb verb, spec::Dtype const &dtype, spec::Capability const &capability);

/// From a CPU's key to code that can run. Throws the compiler's message if it refuses.
Image compile(spec::Key const &key);

/// For a GPU, as far as the module that its driver is given.
Contender compiling(std::string name, spec::Key const &key, spec::GpuDevice const &device = {});

/// What the first kernel of a process costs beyond any other: loading LLVM, setting it up, and faulting in its pages.
/// Call it before anything else compiles.
double compiler_load_seconds(spec::Key const &key, spec::GpuDevice const &device = {});

} // namespace nkjit::measure
