// Lowers the grids of attention that have no schedule: those that fill a cache, and those that rotate heads.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/fill_form.hpp"
#include "compiler/passes/rope_form.hpp"
#include "compiler/passes/simt/dialect.hpp"

namespace nkjit::simt {

// Each emits the program of one invocation in front of its grid, and says how to launch it.

/// A workgroup writes one page of one head. Rows are heads. An append's columns are its keys. A pack has three spans,
/// and its columns are its pages: at least as many as it has, and at least two more than its segments.
LaunchAttr emit_fill(FillForm const &form, spec::Capability const &capability, Arguments const &arguments);

/// Rows are tokens, and columns are the pairs of channels of all the heads.
LaunchAttr emit_rope(RopeForm const &form, Arguments const &arguments);

} // namespace nkjit::simt
