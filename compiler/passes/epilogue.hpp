// Replays a product's epilogue on whatever holds the sums once they are lowered: a vector, or one number.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/passes/grid_form.hpp"

namespace nkjit {

/// What the grid stores for `sums`, in the same shape.
mlir::Value emit_epilogue(Emitter &emitter, GridForm form, mlir::Value sums);

} // namespace nkjit
