// The simt dialect's registration and text form.
#include "compiler/passes/simt/dialect.hpp"

#include "compiler/passes/parse_pair.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

namespace nkjit {

// Attributes find it by argument-dependent look-up.
static llvm::hash_code hash_value(Extent extent) { // NOLINT(misc-use-anonymous-namespace)
    return llvm::hash_combine(extent.rows, extent.columns);
}

} // namespace nkjit

#include "compiler/passes/simt/simt.dialect-defs.inc"
#include "compiler/passes/simt/simt.enum-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "compiler/passes/simt/simt.attrdef-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "compiler/passes/simt/simt.typedef-defs.inc"
#define GET_OP_CLASSES
#include "compiler/passes/simt/simt.op-defs.inc"

namespace nkjit::simt {

void SimtDialect::initialize() {
    addAttributes<
#define GET_ATTRDEF_LIST
#include "compiler/passes/simt/simt.attrdef-defs.inc"
        >();
    addTypes<
#define GET_TYPEDEF_LIST
#include "compiler/passes/simt/simt.typedef-defs.inc"
        >();
    addOperations<
#define GET_OP_LIST
#include "compiler/passes/simt/simt.op-defs.inc"
        >();
}

} // namespace nkjit::simt
