// A cast on a GPU: the program of one invocation.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/cast_form.hpp"
#include "compiler/passes/simt/dialect.hpp"

namespace nkjit::simt {

/// Emits it before the form's grid, and returns how to launch it.
LaunchAttr emit_cast(CastForm const &form, Arguments const &arguments);

} // namespace nkjit::simt
