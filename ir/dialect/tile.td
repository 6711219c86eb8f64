// The tile IR. It says what a tile of output is, and leaves its size, the blocking and the instruction to the compiler.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::nkjit::tile";
  let summary = "Matrix kernels as grids of tiles";
  let useDefaultTypePrinterParser = 1;
}

// Types

class Tile_Type<string name, string keyword> : TypeDef<Tile_Dialect, name> {
  let mnemonic = keyword;
}

def Tile_Dtype : TypeParameter<"::nkjit::tile::DtypeRecord", "a dtype record"> {
  let parser = "::nkjit::tile::parse_dtype($_parser)";
  let printer = "$_printer << $_self->name";
}

def Tile_Code : Tile_Type<"Code", "code"> {
  let summary = "an element as it is stored";
  let parameters = (ins Tile_Dtype:$dtype);
  let assemblyFormat = "`<` $dtype `>`";
}

def Tile_Matrix : Tile_Type<"Matrix", "matrix"> {
  let summary = "a row-major matrix in memory";
  let description = [{
    An address, a stride in bytes, a row count, and where the scales of a block-scaled dtype are. Packing reads rows
    past the count as zeros; a product's ranges must lie within it.
  }];
  let parameters = (ins Tile_Dtype:$dtype);
  let assemblyFormat = "`<` $dtype `>`";
}

def Tile_Pack : Tile_Type<"Pack", "pack"> {
  let summary = "a packed matrix in memory";
  let description = "Indexed like the matrix that it was made from. It also keeps fields for each row.";
  let parameters = (ins Tile_Dtype:$dtype, "unsigned":$panel, "unsigned":$group);
  let assemblyFormat = "`<` $dtype `,` `panel` $panel `,` `group` $group `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = "spec::PackLayout layout() const;";
}

def Tile_Cache : Tile_Type<"Cache", "cache"> {
  let summary = "packed keys and values in memory";
  let description = "It knows its own segments, and the pages in which their keys lie.";
  let parameters = (ins Tile_Dtype:$dtype);
  let assemblyFormat = "`<` $dtype `>`";
  let genVerifyDecl = 1;
}

def Tile_Array : Tile_Type<"Array", "array"> {
  let summary = "numbers in memory";
  let description = "An address alone, aligned to an element. Each access brings its own strides.";
  let parameters = (ins Tile_Dtype:$dtype);
  let assemblyFormat = "`<` $dtype `>`";
  let genVerifyDecl = 1;
}

def Tile_Range : Tile_Type<"Range", "range"> {
  let summary = "a half-open range of indices";
}

def Tile_Memory : AnyTypeOf<[Tile_Matrix, Tile_Pack], "a matrix or a pack">;
def Tile_Number : AnyTypeOf<[F16, BF16, F32, F64, I8, I16, I32, I64], "number">;
def Tile_Codes : 2DTensorOf<[Tile_Code]>;
def Tile_Values : 2DTensorOf<[Tile_Number]>;
def Tile_RowValues : 1DTensorOf<[Tile_Number]>;
def Tile_RowScales : 1DTensorOf<[F32]>, BuildableType<"::nkjit::tile::tile_type($_builder.getF32Type(), 1)">;

def Tile_Weights : 2DTensorOf<[F32]>, BuildableType<"::nkjit::tile::tile_type($_builder.getF32Type())">;

def Tile_Reduction : I32EnumAttr<"Reduction", "what is summed along each row",
    [I32EnumAttrCase<"squares", 0>, I32EnumAttrCase<"sum", 1>]> {
  let cppNamespace = "::nkjit::tile";
}

def Tile_Axis : I32EnumAttr<"Axis", "the side of a tile that values belong to",
    [I32EnumAttrCase<"rows", 0>, I32EnumAttrCase<"columns", 1>]> {
  let cppNamespace = "::nkjit::tile";
}

def Tile_Best : I32EnumAttr<"Best", "which cells a search wants",
    [I32EnumAttrCase<"largest", 0>, I32EnumAttrCase<"least", 1>]> {
  let cppNamespace = "::nkjit::tile";
}

def Tile_Plane : I32EnumAttr<"Plane", "a half of a cache",
    [I32EnumAttrCase<"keys", 0>, I32EnumAttrCase<"values", 1>]> {
  let cppNamespace = "::nkjit::tile";
}

def Tile_Combiner : I32EnumAttr<"Combiner", "what many values become",
    [I32EnumAttrCase<"sum", 0>, I32EnumAttrCase<"min", 1>, I32EnumAttrCase<"max", 2>,
     I32EnumAttrCase<"logsumexp", 3>]> {
  let cppNamespace = "::nkjit::tile";
}

// Operations

class Tile_Op<string keyword, list<Trait> traits = []> : Op<Tile_Dialect, keyword, traits> {
  let hasVerifier = 1;
}

def Tile_RangeOp : Tile_Op<"range", [Pure]> {
  let summary = "The indices from `begin` up to `end`";
  let description = "`least` and `most` promise bounds on its length, which the schedule may rely on.";
  let arguments = (ins I64:$begin, I64:$end, OptionalAttr<I64Attr>:$least, OptionalAttr<I64Attr>:$most);
  let results = (outs Tile_Range:$result);
  let assemblyFormat = "$begin `to` $end (`at_least` $least^)? (`at_most` $most^)? attr-dict";
  let extraClassDeclaration = "spec::SizeClass size_class();";
}

def Tile_GridOp : Tile_Op<"grid", [AttrSizedOperandSegments, NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Cuts one or two ranges into tiles, and runs its body once for each, in any order";
  let description = [{
    Under `band(below, above)`, cell (r, c) is visible when r - below <= c <= r + above, both read as unsigned.
    Tiles with no visible cell are skipped, and stores leave the other cells as they were.
  }];
  let arguments = (ins Variadic<Tile_Range>:$ranges, Variadic<I64>:$band, OptionalAttr<AnyAttr>:$schedule);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
}

def Tile_LoadOp : Tile_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "The codes of some rows, with their scales, over a range of their depth";
  let arguments = (ins Tile_Memory:$source, Tile_Range:$rows, Tile_Range:$depth);
  let results = (outs Tile_Codes:$result);
  let assemblyFormat = "$source `[` $rows `,` $depth `]` attr-dict `:` type($source) `->` type($result)";
}

def Tile_DecodeOp : Tile_Op<"decode", [Pure]> {
  let summary = "The exact value of each code, times its block's scale";
  let description = [{
    A dot may feed its instruction any narrower type that is as exact. It applies two blocks' scales together, to the
    sum over the block, so neither can overflow alone. Against wider rows and in a ragged grid, each scale is applied to
    its own codes instead. Only a ragged grid has `with_tensor_scale`, which applies that one too.
  }];
  let arguments = (ins Tile_Codes:$codes, UnitAttr:$with_tensor_scale);
  let results = (outs Tile_Values:$result);
  let assemblyFormat = "$codes (`with_tensor_scale` $with_tensor_scale^)? attr-dict `:` type($codes) `->` type($result)";
}

def Tile_EncodeOp : Tile_Op<"encode", [Pure, AttrSizedOperandSegments]> {
  let summary = "The nearest code to each value, with a scale chosen for each block";
  let description = [{
    Ties go to the even code, and finite values saturate. Integers are read as signed. The values are first multiplied
    by their row's `times`, and blocks are scaled for a matrix whose tensor scale is `under`.
  }];
  let arguments = (ins Tile_Values:$values, Optional<Tile_RowScales>:$times, Optional<Tile_RowScales>:$under);
  let results = (outs Tile_Codes:$result);
  let assemblyFormat = "$values (`times` $times^)? (`under` $under^)? attr-dict `:` type($values) `->` type($result)";
}

def Tile_SwapNibblesOp : Tile_Op<"swap_nibbles", [Pure, AllTypesMatch<["codes", "result"]>]> {
  let summary = "Exchanges the two 4-bit codes of each byte, for memory that has the low nibble first";
  let arguments = (ins Tile_Codes:$codes);
  let results = (outs Tile_Codes:$result);
  let assemblyFormat = "$codes attr-dict `:` type($result)";
}

def Tile_DotOp : Tile_Op<"dot", [Pure, AllTypesMatch<["a", "b", "result"]>]> {
  let summary = "The dot product of each row of `a` with each row of `b`";
  let description = [{
    The whole depth is one operation, so that a CPU can block it for caches and a GPU can pipeline it.
    Integer sums wrap, and those of f64 codes are compensated unless it is `plain`.
  }];
  let arguments = (ins Tile_Values:$a, Tile_Values:$b, UnitAttr:$plain);
  let results = (outs Tile_Values:$result);
  let assemblyFormat = "(`plain` $plain^)? $a `,` $b attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def Tile_ReduceOp : Tile_Op<"reduce", [Pure]> {
  let summary = "One sum for each row";
  let description = [{
    On a CPU it adds in the order of `tile.dot`, so `squares` has the bits of a row's dot with itself, unless the
    operands are mixed or f32 is summed in f32. Those of a pack are read from its field.
  }];
  let arguments = (ins Tile_Reduction:$reduction, Tile_Values:$values);
  let results = (outs Tile_RowValues:$result);
  let assemblyFormat = "$reduction $values attr-dict `:` type($values) `->` type($result)";
}

def Tile_TensorScaleOp : Tile_Op<"tensor_scale", [MemoryEffects<[MemRead]>]> {
  let summary = "For each row, the scale of its whole matrix, which `tile.decode` leaves out";
  let arguments = (ins Tile_Memory:$source, Tile_Range:$rows);
  let results = (outs 1DTensorOf<[F32]>:$result);
  let assemblyFormat = "$source `[` $rows `]` attr-dict `:` type($source) `->` type($result)";
}

def Tile_IndicesOp : Tile_Op<"indices", [Pure]> {
  let summary = "The low 32 bits of each index of a range";
  let arguments = (ins Tile_Range:$range);
  let results = (outs 1DTensorOf<[I32]>:$result);
  let assemblyFormat = "$range attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def Tile_BroadcastOp : Tile_Op<"broadcast", [Pure, SameOperandsAndResultElementType]> {
  let summary = "A tile in which each of the `rows`, or each of the `columns`, repeats its own value";
  let arguments = (ins Tile_Axis:$axis, Tile_RowValues:$values);
  let results = (outs Tile_Values:$result);
  let assemblyFormat = "$axis $values attr-dict `:` type($values) `->` type($result)";
  let hasVerifier = 0;
}

def Tile_SplatOp : Tile_Op<"splat", [Pure, TypesMatchWith<"the scalar is of the tile's element type", "result",
    "scalar", "::mlir::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "A tile with one value in every cell";
  let arguments = (ins Tile_Number:$scalar);
  let results = (outs AnyTypeOf<[Tile_Values, Tile_RowValues]>:$result);
  let assemblyFormat = "$scalar attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def Tile_StoreOp : Tile_Op<"store", [MemoryEffects<[MemWrite]>, ParentOneOf<["GridOp", "RaggedOp", "HeadwiseOp"]>]> {
  let summary = "Writes values to a matrix, or codes and their scales to a matrix or a pack";
  let arguments = (ins AnyTypeOf<[Tile_Values, Tile_Codes]>:$tile, Tile_Memory:$destination, Tile_Range:$rows,
                       Tile_Range:$columns);
  let assemblyFormat = [{
    $tile `,` $destination `[` $rows `,` $columns `]` attr-dict `:` type($tile) `->` type($destination)
  }];
}

def Tile_KeepBestOp : Tile_Op<"keep_best", [MemoryEffects<[MemWrite]>, HasParent<"GridOp">,
    TypesMatchWith<"the limit is of the tile's element type", "tile", "limit",
                   "::mlir::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "Writes the best `places` cells of each of the grid's rows, and their columns, best first";
  let description = [{
    Ties go to the lower column, and NaN is never kept. Places that are left over get the column -1 and the worst
    value. `allowed` has one row, with a bit for each column that may be kept. With `counts`, only cells that reach
    `limit` are kept, and each row's count of those is written. Either of the two is left out if its address is 0.
  }];
  let arguments = (ins Tile_Best:$best, Tile_Values:$tile, Tile_Matrix:$values, Tile_Matrix:$indices, I64:$places,
                       Tile_Matrix:$allowed, Tile_Matrix:$counts, Tile_Number:$limit);
  let assemblyFormat = [{
    $places $best $tile `,` $values `,` $indices `among` $allowed `counting` $counts `to` $limit attr-dict `:`
    type($tile) `->` qualified(type($values)) `,` qualified(type($indices)) `,` qualified(type($allowed)) `,`
    qualified(type($counts))
  }];
}

def Tile_StoreFieldOp : Tile_Op<"store_field", [MemoryEffects<[MemWrite]>, HasParent<"GridOp">]> {
  let summary = "Writes the field in which a pack keeps a reduction of each row";
  let arguments = (ins Tile_Reduction:$field, Tile_RowValues:$values, Tile_Pack:$pack, Tile_Range:$rows);
  let assemblyFormat = "$field $values `,` $pack `[` $rows `]` attr-dict `:` type($values) `->` qualified(type($pack))";
}

def Tile_FitTensorScaleOp : Tile_Op<"fit_tensor_scale", [MemoryEffects<[MemWrite]>, HasParent<"GridOp">]> {
  let summary = "Sets a matrix's tensor scale so that its dtype just reaches the finite values of all the grid's tiles";
  let arguments = (ins 2DTensorOf<[F32]>:$values, Tile_Matrix:$matrix);
  let assemblyFormat = "$values `,` $matrix attr-dict `:` type($values) `->` qualified(type($matrix))";
}

// Attention. In these grids a row is one head of one token, so a row of a matrix of tokens is that head's slice of it.

class Tile_Loop<string keyword> : Tile_Op<keyword, [NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let regions = (region SizedRegion<1>:$region);
}

def Tile_RaggedOp : Tile_Loop<"ragged"> {
  let summary = "Runs its body on the query rows and the keys of each segment and key-value head";
  let description = [{
    The body gets two ranges: rows, and as columns all the keys that they may see. The band is that of `tile.grid`, over
    a row's position, and a segment's last token has the position of its last key. Hidden cells reach no result.

    `tasks` is a window `of rows`, numbered token x heads + head, or `of columns`, numbered segment x key_heads + head.
    Only the latter may store a result for each key. `expecting` is a guess at a segment's rows, for the schedule.
  }];
  let arguments = (ins Tile_Cache:$cache, Tile_Matrix:$query_offsets, I64:$heads, I64:$key_heads, Tile_Range:$tasks,
                       Tile_Axis:$task_axis, I64:$below, I64:$above, OptionalAttr<I64Attr>:$expecting,
                       OptionalAttr<AnyAttr>:$schedule);
  let assemblyFormat = [{
    $cache `by` $query_offsets `heads` $heads `over` $key_heads `tasks` $tasks `of` $task_axis
    `band` `(` $below `,` $above `)` (`expecting` $expecting^)?
    attr-dict `:` qualified(type($cache)) `,` qualified(type($query_offsets)) (`schedule` $schedule^)? $region
  }];
}

def Tile_PackSegmentsOp : Tile_Loop<"pack_segments"> {
  let summary = "Lays out a new cache, and runs its body on the keys of each segment and head among `tasks`";
  let arguments = (ins Tile_Cache:$cache, Tile_Matrix:$key_offsets, Tile_Matrix:$key_lengths, I64:$segments,
                       I64:$heads, Tile_Range:$tasks);
  let assemblyFormat = [{
    $cache `by` $key_offsets `,` $key_lengths `segments` $segments `heads` $heads `tasks` $tasks attr-dict `:`
    qualified(type($cache)) `,` qualified(type($key_offsets)) `,` qualified(type($key_lengths)) $region
  }];
}

def Tile_ExtendSegmentOp : Tile_Loop<"extend_segment"> {
  let summary = "Runs its body on some new keys of one segment, for each head. The first is row 0 of a matrix";
  let arguments = (ins Tile_Cache:$cache, I64:$segment, I64:$heads, Tile_Range:$keys);
  let assemblyFormat = [{
    $cache `segment` $segment `heads` $heads `keys` $keys attr-dict `:` qualified(type($cache)) $region
  }];
}

def Tile_HeadwiseOp : Tile_Loop<"headwise"> {
  let summary = "Runs its body on tiles of the rows of some tokens";
  let description = [{
    The body gets two ranges: the rows, and for matrices that all heads share, the token of each row. All of a tile's
    loads come before its stores.
  }];
  let arguments = (ins Tile_Range:$tokens, I64:$heads, Tile_Range:$depth);
  let assemblyFormat = "$tokens `heads` $heads `of` $depth attr-dict-with-keyword $region";
}

def Tile_LoadCachedOp : Tile_Op<"load_cached", [MemoryEffects<[MemRead]>, HasParent<"RaggedOp">]> {
  let summary = "The codes of some keys, or of their values, with their scales";
  let arguments = (ins Tile_Plane:$plane, Tile_Cache:$cache, Tile_Range:$keys, Tile_Range:$depth);
  let results = (outs Tile_Codes:$result);
  let assemblyFormat = "$plane $cache `[` $keys `,` $depth `]` attr-dict `:` qualified(type($cache)) `->` type($result)";
}

def Tile_StoreCachedOp : Tile_Op<"store_cached", [MemoryEffects<[MemWrite]>,
                                                  ParentOneOf<["PackSegmentsOp", "ExtendSegmentOp"]>]> {
  let summary = "Writes the codes of some keys, or of their values, with their scales";
  let arguments = (ins Tile_Plane:$plane, Tile_Codes:$codes, Tile_Cache:$cache, Tile_Range:$keys, Tile_Range:$depth);
  let assemblyFormat = [{
    $plane $codes `,` $cache `[` $keys `,` $depth `]` attr-dict `:` type($codes) `->` qualified(type($cache))
  }];
}

def Tile_LoadEachOp : Tile_Op<"load_each", [MemoryEffects<[MemRead]>, ParentOneOf<["GridOp", "RaggedOp"]>]> {
  let summary = "One f32 for each index of a range, from an array. That of a ragged grid goes by token and head";
  let arguments = (ins Tile_Matrix:$array, Tile_Range:$rows);
  let results = (outs Tile_RowScales:$result);
  let assemblyFormat = "$array `[` $rows `]` attr-dict `:` qualified(type($array))";
}

def Tile_StoreEachOp : Tile_Op<"store_each", [MemoryEffects<[MemWrite]>, HasParent<"RaggedOp">]> {
  let summary = "Writes one f32 for each row to an array by token and head, unless its address is 0";
  let arguments = (ins Tile_RowScales:$values, Tile_Matrix:$array, Tile_Range:$rows);
  let assemblyFormat = "$values `,` $array `[` $rows `]` attr-dict `:` qualified(type($array))";
}

def Tile_SoftmaxOp : Tile_Op<"softmax", [Pure, HasParent<"RaggedOp">]> {
  let summary = "The softmax of each row's visible `logits` x `gain`, and the logarithm of its denominator";
  let description = [{
    The gain is positive, and is applied once the row's largest logit is taken out, so that it cannot overflow. A row
    with no visible cell has weights of 0 and a logarithm of minus infinity. Like a dot's depth, all the keys are one
    operation, which a lowering blocks with a running maximum.
  }];
  let arguments = (ins Tile_Weights:$logits, F32:$gain);
  let results = (outs Tile_Weights:$weights, Tile_RowScales:$log_sum_exp);
  let assemblyFormat = "$logits `times` $gain attr-dict";
  let hasVerifier = 0;
}

def Tile_WeightsOp : Tile_Op<"weights", [Pure, HasParent<"RaggedOp">]> {
  let summary = "The weights of a softmax whose logarithm is known: exp(logits - log_sum_exp), and at most 1";
  let arguments = (ins Tile_Weights:$logits, Tile_RowScales:$log_sum_exp);
  let results = (outs Tile_Weights:$result);
  let assemblyFormat = "$logits `under` $log_sum_exp attr-dict";
  let hasVerifier = 0;
}

def Tile_MixOp : Tile_Op<"mix", [Pure, HasParent<"RaggedOp">]> {
  let summary = "For each of the `rows`, or `columns`, the other side's `values` summed under its visible `weights`";
  let description = "Both operands may be rounded to bf16, as may those of a dot that gives no logits.";
  let arguments = (ins Tile_Axis:$axis, Tile_Weights:$weights, Tile_Weights:$values);
  let results = (outs Tile_Weights:$result);
  let assemblyFormat = "$axis $weights `,` $values attr-dict";
  let hasVerifier = 0;
}

// Tensors. An access has a stride for each axis of its sweep, which counts elements.

def Tile_SweepOp : Tile_Loop<"sweep"> {
  let summary = "Runs its body on tiles of the cells that some extents span. The last axis is the columns";
  let description = "No extent is 0. The order is open, but for a sweep that recalls, which goes up its first axis.";
  let arguments = (ins Variadic<I64>:$extents);
  let assemblyFormat = "`[` $extents `]` attr-dict-with-keyword $region";
}

class Tile_SweptOp<string keyword, list<Trait> traits> : Tile_Op<keyword, traits # [HasParent<"SweepOp">]>;

def Tile_ReadOp : Tile_SweptOp<"read", [MemoryEffects<[MemRead]>]> {
  let summary = "Each cell's element of an array. A stride of 0 repeats it";
  let arguments = (ins Tile_Array:$array, Variadic<I64>:$strides);
  let results = (outs Tile_RowValues:$result);
  let assemblyFormat = "$array `by` `[` $strides `]` attr-dict `:` qualified(type($array)) `->` type($result)";
}

def Tile_OffsetsOp : Tile_SweptOp<"offsets", [Pure]> {
  let summary = "Where such an element would be";
  let arguments = (ins Variadic<I64>:$strides);
  let results = (outs 1DTensorOf<[I64]>:$result);
  let assemblyFormat = "`by` `[` $strides `]` attr-dict `:` type($result)";
}

def Tile_WriteOp : Tile_SweptOp<"write", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes each cell's element of an array";
  let arguments = (ins Tile_RowValues:$values, Tile_Array:$array, Variadic<I64>:$strides);
  let assemblyFormat = "$values `,` $array `by` `[` $strides `]` attr-dict `:` type($values) `->` qualified(type($array))";
}

def Tile_CombineOp : Tile_SweptOp<"combine", [MemoryEffects<[MemWrite]>]> {
  let summary = "Shares one of the last two axes out among some parts, and writes what the values of each combine to";
  let description = [{
    A part's number stands for the index along that axis. There are no more parts than indices, and no more than a
    chain has 128 columns for. The lowering chooses which indices go together, and always the same ones.
  }];
  let arguments = (ins Tile_Combiner:$kind, Tile_RowValues:$values, I64Attr:$axis, I64:$parts, Tile_Array:$array,
                       Variadic<I64>:$strides);
  let assemblyFormat = [{
    $kind $values `along` $axis `in` $parts `,` $array `by` `[` $strides `]` attr-dict `:` type($values) `->`
    qualified(type($array))
  }];
}

def Tile_RecallOp : Tile_SweptOp<"recall", [SameOperandsAndResultType]> {
  let summary = "What its `keep` was given at the index before along the first axis, or at index 0 `first`";
  let arguments = (ins Tile_RowValues:$first);
  let results = (outs Tile_RowValues:$result);
  let assemblyFormat = "$first attr-dict `:` type($result)";
}

def Tile_KeepOp : Tile_SweptOp<"keep", [SameTypeOperands]> {
  let summary = "Hands values on to a `recall`";
  let arguments = (ins Tile_RowValues:$values, Tile_RowValues:$recalled);
  let assemblyFormat = "$values `for` $recalled attr-dict `:` type($values)";
}
