// Each algorithm, written once in the tile IR. A template adds one kernel to a module and knows nothing of targets.
#pragma once

#include "ir/spec/key.hpp"
#include "ir/spec/program.hpp"

#include <mlir/IR/BuiltinOps.h>

namespace nkjit::templates {

/// Every packed and symmetric verb, and matmul. Its parameters are spec::ProductArguments or spec::SearchArguments,
/// and then its epilogue's.
void build_product(mlir::ModuleOp module, spec::Key const &key);

/// dots_pack. Its parameters are spec::PackArguments.
void build_pack(mlir::ModuleOp module, spec::Key const &key);

/// The verbs of spec::Form::cast. Its parameters are spec::CastArguments.
void build_cast(mlir::ModuleOp module, spec::Key const &key);

/// attention_pack and attention_append. Their parameters are spec::CachePackArguments and spec::CacheAppendArguments.
void build_fill(mlir::ModuleOp module, spec::Key const &key);

/// attention_rope. Its parameters are spec::RopeArguments.
void build_rope(mlir::ModuleOp module, spec::Key const &key);

/// attention_packed. Its parameters are spec::AttentionArguments.
void build_attention(mlir::ModuleOp module, spec::Key const &key);

/// attention_packed_gradients. Its parameters are spec::GradientArguments.
void build_attention_gradients(mlir::ModuleOp module, spec::Key const &key);

/// The verb expression, for every use but leapfrog and for that. docs/bundles.md lists their parameters.
void build_expression(mlir::ModuleOp module, spec::Key const &key, spec::Program const &program);
void build_leapfrog(mlir::ModuleOp module, spec::Key const &key, spec::Program const &program);

} // namespace nkjit::templates
