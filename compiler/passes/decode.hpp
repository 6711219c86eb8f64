// Turns codes into numbers, from the dtype records alone.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "ir/spec/dtype.hpp"

namespace nkjit {

/// The exact values, in `to`, of an integer or a vector of integers that hold codes of `from`, zero-extended if
/// they are wider.
/// `widens` says whether the target has an instruction for it, which needs codes of their own width.
mlir::Value emit_decode(Int codes, spec::Dtype const &from, spec::Dtype const &to, bool widens);

/// spec::Dtype::whole_of for each of `codes`, in integers of their width, which must hold it.
Int emit_whole(Int codes, spec::Dtype const &from);

} // namespace nkjit
