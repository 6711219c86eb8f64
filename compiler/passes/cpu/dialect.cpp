// The cpu dialect's registration and text form.
#include "compiler/passes/cpu/dialect.hpp"

#include "compiler/passes/parse_pair.hpp"
#include "ir/spec/cpu_instructions.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

namespace nkjit {

// Attributes find it by argument-dependent look-up.
static llvm::hash_code hash_value(RegisterTile tile) { // NOLINT(misc-use-anonymous-namespace)
    return llvm::hash_combine(tile.rows, tile.vectors);
}

namespace cpu {
namespace {

mlir::FailureOr<spec::Instruction const *> parse_instruction(mlir::AsmParser &parser) {
    llvm::SMLoc const location = parser.getCurrentLocation();
    llvm::StringRef name;
    if (parser.parseKeyword(&name)) return mlir::failure();
    if (spec::Instruction const *instruction = spec::instruction_named(name)) return instruction;
    auto error = parser.emitError(location) << "unknown instruction '" << name << "'; the instructions are";
    for (spec::Instruction const &instruction : spec::instructions) error << " " << llvm::StringRef(instruction.name);
    return mlir::failure();
}

// [6x4, 1x4]
mlir::FailureOr<llvm::SmallVector<RegisterTile>> parse_tiles(mlir::AsmParser &parser) {
    llvm::SmallVector<RegisterTile> tiles;
    auto const parse_tile = [&]() -> mlir::ParseResult {
        mlir::FailureOr<RegisterTile> const tile = parse_pair<RegisterTile>(parser);
        if (succeeded(tile)) tiles.push_back(*tile); // NOLINT(bugprone-unchecked-optional-access)
        return mlir::success(succeeded(tile));
    };
    if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::Square, parse_tile)) return mlir::failure();
    return tiles;
}

void print_tiles(mlir::AsmPrinter &printer, llvm::ArrayRef<RegisterTile> tiles) {
    printer << '[';
    llvm::interleaveComma(tiles, printer, [&](RegisterTile tile) { printer << tile.rows << 'x' << tile.vectors; });
    printer << ']';
}

} // namespace
} // namespace cpu
} // namespace nkjit

#include "compiler/passes/cpu/cpu.dialect-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "compiler/passes/cpu/cpu.attrdef-defs.inc"
#define GET_OP_CLASSES
#include "compiler/passes/cpu/cpu.op-defs.inc"

namespace nkjit::cpu {

void CpuDialect::initialize() {
    addAttributes<
#define GET_ATTRDEF_LIST
#include "compiler/passes/cpu/cpu.attrdef-defs.inc"
        >();
    addOperations<
#define GET_OP_LIST
#include "compiler/passes/cpu/cpu.op-defs.inc"
        >();
}

MultiplierAttr multiplier_attribute(mlir::MLIRContext *context, spec::Selection selection, bool decoded) {
    return MultiplierAttr::get(context, selection.instruction, selection.a, selection.b, selection.sum, decoded,
                               selection.is_plain, selection.mixed_group);
}

} // namespace nkjit::cpu
