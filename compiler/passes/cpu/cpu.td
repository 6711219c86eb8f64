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
                        "unsigned":$block_rows, "unsigned":$unroll, "unsigned":$prefetches, "bool":$decode_b,
                        DefaultValuedParameter<"unsigned", "1">:$streams);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Cpu_Multiplier : AttrDef<Cpu_Dialect, "Multiplier"> {
  let mnemonic = "multiplier";
  let summary = "a spec::Selection, and whether it finds B decoded already";
  let parameters = (ins Cpu_Instruction:$instruction, Cpu_Dtype:$a, Cpu_Dtype:$b, Cpu_Dtype:$sum, "bool":$decoded,
                        DefaultValuedParameter<"bool", "false">:$plain,
                        DefaultValuedParameter<"unsigned", "0">:$mixed_group);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    spec::Selection selection() const {
      auto fitted = spec::fit(*getInstruction(), *getA(), *getB(), *getSum(), getMixedGroup())
                        .value_or(spec::Selection{});
      fitted.is_plain = getPlain();
      return fitted;
    }
  }];
}

def Cpu_Conversion : AttrDef<Cpu_Dialect, "Conversion"> {
  let mnemonic = "conversion";
  let summary = "decodes exactly, then adds a bias";
  let parameters = (ins Cpu_Dtype:$from, Cpu_Dtype:$to, "int":$bias);
  let assemblyFormat = "`<` struct(params) `>`";
}

class Cpu_Op<string keyword, list<Trait> traits = []> : Op<Cpu_Dialect, keyword, traits>;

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

def Cpu_MultiplyStreamsOp : Cpu_Op<"multiply_streams"> {
  let summary = "Runs the schedule's only tile through one chunk of several `panels`, `apart` bytes apart, in turns";
  let description = [{
    Their totals lie side by side at `sums`, and the sums of their unfinished runs at `runs`, each in rows of the
    schedule's `streams` panels. If `fresh`, the totals start at 0, less the panel's `column_sums` times A's bias.
  }];
  let arguments = (ins Cpu_Address:$a, Cpu_Address:$b, I64:$panels, I64:$apart, I64:$steps, I1:$fresh,
                       Cpu_Address:$sums, Cpu_Address:$runs, Optional<Cpu_Address>:$column_sums,
                       I64Attr:$a_pitch, Cpu_Multiplier:$multiplier, Cpu_Schedule:$schedule);
  let assemblyFormat = [{
    $a `pitch` $a_pitch `by` $b `panels` $panels `apart` $apart `steps` $steps `fresh` $fresh `to` $sums `runs` $runs
    (`less` $column_sums^)? $multiplier $schedule attr-dict
  }];
}

def Cpu_MultiplyFarOp : Cpu_Op<"multiply_far"> {
  let summary = "Does what `multiply` does to `rows` x `columns` cells, slowly, however far from 1 A's scales are";
  let arguments = (ins I64:$rows, I64:$columns, Cpu_Address:$a, Cpu_Address:$b, I64:$column, I64:$steps, I1:$fresh,
                       Cpu_Address:$sums, I64:$stride,
                       I64Attr:$a_pitch, I64Attr:$chunk_steps, Cpu_Multiplier:$multiplier);
  let assemblyFormat = [{
    $rows `x` $columns `of` $a `pitch` $a_pitch `by` $b `column` $column `steps` $steps `of` $chunk_steps
    `fresh` $fresh `to` $sums `stride` $stride $multiplier attr-dict
  }];
}

def Cpu_MultiplyBlockOp : Cpu_Op<"multiply_block"> {
  let summary = "Does what `multiply` does to `rows` x `columns` cells, on a matrix unit";
  let description = "With `far`, A's scales may be far from 1. It prefetches `ahead_bytes` bytes at `ahead`.";
  let arguments = (ins I64:$rows, I64:$columns, Cpu_Address:$a, Cpu_Address:$b, I64:$column, I64:$steps, I1:$fresh,
                       Cpu_Address:$sums, I64:$stride, Cpu_Address:$ahead, I64:$ahead_bytes,
                       Optional<Cpu_Address>:$column_sums, UnitAttr:$far,
                       I64Attr:$a_pitch, I64Attr:$chunk_steps, Cpu_Multiplier:$multiplier);
  let assemblyFormat = [{
    $rows `x` $columns `of` $a `pitch` $a_pitch `by` $b `column` $column `steps` $steps `of` $chunk_steps
    `fresh` $fresh `to` $sums `stride` $stride `prefetch` $ahead_bytes `from` $ahead (`less` $column_sums^)?
    $multiplier attr-dict
  }];
}

def Cpu_MultiplyMatricesOp : Cpu_Op<"multiply_matrices"> {
  let summary = "Adds a product to `rows` x `columns` sums, or overwrites them if `fresh`: all that a matrix unit does";
  let description = [{
    Both operands are in the instruction's own types, a lane for each step. A's steps are `a_step` apart, so it may be
    transposed, and B's are `b_pitch` apart. `rows` is 1 to `matrix_rows`, and `columns` is whole vectors, up to a
    panel. It touches no other byte, but may prefetch `ahead_bytes` bytes at `ahead`. A sum's bits depend neither on
    the other cells, nor on the steps being split at a multiple of 16.
  }];
  let arguments = (ins I64:$rows, I64:$columns, I64:$steps, Cpu_Address:$a, I64:$a_pitch, Cpu_Address:$b, I64:$b_pitch,
                       Cpu_Address:$sums, I64:$sums_pitch, I1:$fresh, Cpu_Address:$ahead, I64:$ahead_bytes,
                       I64Attr:$a_step, Cpu_Multiplier:$multiplier);
  let assemblyFormat = [{
    $rows `x` $columns `x` $steps `of` $a `pitch` $a_pitch `step` $a_step `by` $b `pitch` $b_pitch
    `to` $sums `pitch` $sums_pitch `fresh` $fresh `prefetch` $ahead_bytes `from` $ahead $multiplier attr-dict
  }];
}

def Cpu_PeakOp : Cpu_Op<"peak"> {
  let summary = "Runs the instruction spec::peak_sums times `iterations` times, on registers alone";
  let arguments = (ins I64:$iterations, Cpu_Multiplier:$multiplier);
  let assemblyFormat = "$iterations $multiplier attr-dict";
}

// Attention

def Cpu_AttentionSchedule : AttrDef<Cpu_Dialect, "AttentionSchedule"> {
  let mnemonic = "attention";
  let summary = "a CpuAttentionSchedule. A second tile is the streaming one";
  let parameters = (ins Cpu_Instruction:$scores, Cpu_Instruction:$mix, Cpu_Tiles:$tiles);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Cpu_Reading : AttrDef<Cpu_Dialect, "Reading"> {
  let mnemonic = "reading";
  let summary = "which half of a page becomes which operand, and whether its tensor scales are applied";
  let parameters = (ins "bool":$values, Cpu_Dtype:$from, Cpu_Dtype:$to, "bool":$tensor_scaled);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Cpu_ReadRowOp : Cpu_Op<"read_row"> {
  let summary = "Converts one head of a token to operands, with its block scales, and pads it as a page pads channels";
  let arguments = (ins Cpu_Address:$source, Cpu_Address:$scales, I64:$depth, Cpu_Address:$destination,
                       Cpu_Address:$spare, Cpu_Conversion:$conversion);
  let assemblyFormat = "$depth `from` $source `scales` $scales `to` $destination `spare` $spare $conversion attr-dict";
}

def Cpu_ReadChunkOp : Cpu_Op<"read_chunk"> {
  let summary = "Decodes some columns of some rows of words of a page";
  let arguments = (ins Cpu_Address:$page, I64:$depth, I64:$first_word, I64:$words, I64:$first_column, I64:$columns,
                       Cpu_Address:$destination, Cpu_Address:$spare, I64Attr:$pitch, Cpu_Reading:$reading);
  let assemblyFormat = [{
    $page `depth` $depth `[` $first_word `+` $words `,` $first_column `+` $columns `]`
    `to` $destination `pitch` $pitch `spare` $spare $reading attr-dict
  }];
}

def Cpu_PrefetchOp : Cpu_Op<"prefetch"> {
  let summary = "Asks for the cache lines of `bytes` bytes";
  let arguments = (ins Cpu_Address:$source, I64:$bytes);
  let assemblyFormat = "$bytes `from` $source attr-dict";
}

def Cpu_PairRowsOp : Cpu_Op<"pair_rows"> {
  let summary = "Interleaves each two rows of 16-bit numbers into a row of words. A last odd row is paired with zeros";
  let arguments = (ins Cpu_Address:$source, I64:$source_pitch, I64:$rows, I64:$columns, Cpu_Address:$destination,
                       I64Attr:$pitch);
  let assemblyFormat = "$rows `x` $columns `from` $source `pitch` $source_pitch `to` $destination `pitch` $pitch attr-dict";
}

// Both sum a register tile from zero, for each of its widths in `columns`. They store it at `sums` if `fresh`, or add it
// to what is there, which is first multiplied by each row's f32 among `decays` if those have a pitch.
defvar tile_arguments = (ins Cpu_Address:$a, I64:$a_pitch, I64:$columns, Cpu_Address:$sums, I64:$sums_pitch, I1:$fresh,
                             Cpu_Address:$decays, I64Attr:$decay_pitch, I64Attr:$rows, I64Attr:$vectors,
                             Cpu_Multiplier:$multiplier);
defvar tile_format = [{
  `columns` $columns `to` $sums `pitch` $sums_pitch `fresh` $fresh `decays` $decays $multiplier attr-dict
}];

def Cpu_SumChunkOp : Cpu_Op<"sum_chunk"> {
  let summary = "Multiplies rows of operands by a decoded chunk";
  let description = [{
    Each step moves on by `a_step` in A, so A may be transposed. It prefetches a line at `ahead`, which then moves on by
    `advance`. With `far`, it prefetches the sums of the rows that follow its own instead.
  }];
  let arguments = !con(tile_arguments, (ins I64:$a_step, Cpu_Address:$b, I64:$b_pitch, I64:$steps, Cpu_Address:$ahead,
                                            I64:$advance, UnitAttr:$far, I64Attr:$unroll));
  let assemblyFormat = !strconcat([{
    $a `pitch` $a_pitch `step` $a_step `by` $b `pitch` $b_pitch `steps` $steps `prefetch` $ahead `advance` $advance
  }], tile_format);
}

def Cpu_SumPagesOp : Cpu_Op<"sum_pages"> {
  let summary = "Multiplies rows of operands by the same words of each page in turn, decoding them in registers";
  let description = "It prefetches `ahead_bytes` bytes at `ahead`, a few at each word.";
  let arguments = !con(tile_arguments, (ins Variadic<Cpu_Address>:$pages, Cpu_Address:$ahead, I64:$ahead_bytes,
                                            I64:$depth, I64:$first_word, I64:$words, I64:$first_column,
                                            Cpu_Address:$spare, Cpu_Reading:$reading));
  let assemblyFormat = !strconcat([{
    $a `pitch` $a_pitch `by` $pages `depth` $depth `[` $first_word `+` $words `,` $first_column `]`
    `prefetch` $ahead_bytes `from` $ahead `spare` $spare $reading
  }], tile_format);
}
