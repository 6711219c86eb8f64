// What a grid becomes once it is blocked for a CPU: loops around these operations, each of which works on one
// cache-sized piece. Addresses are untyped, and strides and pitches count bytes.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Cpu_Dialect : Dialect {
  let name = "cpu";
  let cppNamespace = "::nkjit::cpu";
  let summary = "The pieces of a blocked CPU kernel";
  let useDefaultAttributePrinterParser = 1;
}

def Cpu_Address : Type<CPred<"::mlir::isa<::mlir::LLVM::LLVMPointerType>($_self)">, "address">,
                  BuildableType<"::mlir::LLVM::LLVMPointerType::get($_builder.getContext())">;

def Cpu_Dtype : AttrOrTypeParameter<"::nkjit::tile::DtypeRecord", "a dtype record"> {
  let parser = "::nkjit::tile::parse_dtype($_parser)";
  let printer = "$_printer << $_self->name";
}

def Cpu_Instruction : AttrOrTypeParameter<"::nkjit::cpu::InstructionRecord", "an instruction record"> {
  let parser = "::nkjit::cpu::parse_instruction($_parser)";
  let printer = "$_printer << $_self->name";
}

def Cpu_Tiles : ArrayRefParameter<"::nkjit::RegisterTile", "register tiles"> {
  let parser = "::nkjit::cpu::parse_tiles($_parser)";
  let printer = "::nkjit::cpu::print_tiles($_printer, $_self)";
}

def Cpu_Schedule : AttrDef<Cpu_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "a CpuSchedule";
  let parameters = (ins Cpu_Instruction:$instruction, Cpu_Tiles:$tiles, "unsigned":$chunk_steps,
                        "unsigned":$block_rows, "unsigned":$unroll, "unsigned":$prefetches, "bool":$decode_b);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Cpu_Multiplier : AttrDef<Cpu_Dialect, "Multiplier"> {
  let mnemonic = "multiplier";
  let summary = "a spec::Selection, and whether it finds B decoded already";
  let parameters = (ins Cpu_Instruction:$instruction, Cpu_Dtype:$a, Cpu_Dtype:$b, Cpu_Dtype:$sum, "bool":$decoded);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    spec::Selection selection() const {
      return spec::fit(*getInstruction(), *getA(), *getB(), *getSum()).value_or(spec::Selection{});
    }
  }];
}

def Cpu_Conversion : AttrDef<Cpu_Dialect, "Conversion"> {
  let mnemonic = "conversion";
  let summary = "decodes exactly, then adds a bias";
  let parameters = (ins Cpu_Dtype:$from, Cpu_Dtype:$to, "int":$bias);
  let assemblyFormat = "`<` struct(params) `>`";
}

class Cpu_Op<string keyword> : Op<Cpu_Dialect, keyword>;

def Cpu_CopyOp : Cpu_Op<"copy"> {
  let summary = "Copies `bytes` bytes, if that is positive, and touches no others";
  let arguments = (ins Cpu_Address:$source, Cpu_Address:$destination, I64:$bytes);
  let assemblyFormat = "$bytes `from` $source `to` $destination attr-dict";
}

def Cpu_StageOp : Cpu_Op<"stage"> {
  let summary = "Converts `count` elements of each row into scratch";
  let description = "It reads nothing past them, and converts zeros to fill each row's last vector.";
  let arguments = (ins Cpu_Address:$source, I64:$stride, Cpu_Address:$destination, I64:$rows, I64:$count,
                       I64Attr:$pitch, Cpu_Conversion:$conversion);
  let assemblyFormat = [{
    $rows `x` $count `from` $source `stride` $stride `to` $destination `pitch` $pitch $conversion attr-dict
  }];
}

def Cpu_TransposeOp : Cpu_Op<"transpose"> {
  let summary = "Turns as many staged rows as a vector has lanes into one vector for each step of a chunk of B";
  let description = "It rounds `steps` up to 16 bytes of a row.";
  let arguments = (ins Cpu_Address:$source, Cpu_Address:$destination, I64:$steps, I64Attr:$pitch,
                       Cpu_Multiplier:$multiplier);
  let assemblyFormat = "$steps `from` $source `pitch` $pitch `to` $destination $multiplier attr-dict";
}

def Cpu_UnpackRowsOp : Cpu_Op<"unpack_rows"> {
  let summary = "Turns staged rows of narrow codes, where they lie, into a RowForm";
  let arguments = (ins Cpu_Address:$slots, I64:$rows, I64:$steps, I64Attr:$pitch, I64Attr:$chunk_steps,
                       Cpu_Multiplier:$multiplier);
  let assemblyFormat = "$rows `x` $steps `of` $chunk_steps `at` $slots `pitch` $pitch $multiplier attr-dict";
}

def Cpu_DecodeChunkOp : Cpu_Op<"decode_chunk"> {
  let summary = "Writes a chunk of B as the instruction takes it";
  let arguments = (ins Cpu_Address:$source, Cpu_Address:$destination, I64:$steps, Cpu_Multiplier:$multiplier);
  let assemblyFormat = "$steps `from` $source `to` $destination $multiplier attr-dict";
}

def Cpu_ReduceOp : Cpu_Op<"reduce"> {
  let summary = "Adds each of the first `columns` of a chunk of B, or its squares, to that column's total";
  let arguments = (ins Cpu_Address:$b, I64:$columns, I64:$steps, I1:$fresh, Cpu_Address:$totals, UnitAttr:$squares,
                       I64Attr:$vectors, Cpu_Multiplier:$multiplier);
  let assemblyFormat = [{
    (`squares` $squares^)? $b `columns` $columns `by` $vectors `steps` $steps `fresh` $fresh `to` $totals $multiplier
    attr-dict
  }];
}

def Cpu_MultiplyOp : Cpu_Op<"multiply"> {
  let summary = "Runs one register tile, the schedule's `tile`-th, through one chunk from its `column`";
  let description = [{
    It adds to the tile at `sums`, or overwrites it if `fresh`. Where A is biased, it takes out `column_sums` times
    the bias. Each step prefetches at `ahead`, which then moves on by `advance`.
  }];
  let arguments = (ins I64:$tile, Cpu_Address:$a, Cpu_Address:$b, I64:$column, I64:$steps, I1:$fresh,
                       Cpu_Address:$sums, I64:$stride,
                       Cpu_Address:$ahead, I64:$advance, Optional<Cpu_Address>:$column_sums,
                       I64Attr:$a_pitch, Cpu_Multiplier:$multiplier, Cpu_Schedule:$schedule);
  let assemblyFormat = [{
    `tile` $tile `of` $a `pitch` $a_pitch `by` $b `column` $column `steps` $steps `fresh` $fresh
    `to` $sums `stride` $stride
    `prefetch` $ahead `advance` $advance (`less` $column_sums^)? $multiplier $schedule attr-dict
  }];
}

def Cpu_PeakOp : Cpu_Op<"peak"> {
  let summary = "Runs the instruction spec::peak_sums times `iterations` times, on registers alone";
  let arguments = (ins I64:$iterations, Cpu_Multiplier:$multiplier);
  let assemblyFormat = "$iterations $multiplier attr-dict";
}
