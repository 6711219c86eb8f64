// What a grid becomes once it is spread over a GPU: the program of one invocation. Every kind of GPU shares it, and
// differs only in how these operations are spelled. An address of device memory is an i64.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Simt_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::nkjit::simt";
  let summary = "Workgroups, their memory and their subgroups";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Simt_Extent : AttrOrTypeParameter<"::nkjit::Extent", "rows by columns"> {
  let parser = "::nkjit::parse_pair<::nkjit::Extent>($_parser)";
  let printer = "$_printer << $_self.rows << 'x' << $_self.columns";
}

def Simt_Schedule : AttrDef<Simt_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "a GpuSchedule";
  let parameters = (ins StringRefParameter<>:$instruction, "bool":$sliced, Simt_Extent:$workers, Simt_Extent:$each,
                        "unsigned":$chunk_depth, "unsigned":$span_chunks,
                        DefaultValuedParameter<"unsigned", "0">:$stages);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Simt_Attention : AttrDef<Simt_Dialect, "Attention"> {
  let mnemonic = "attention";
  let summary = "a GpuAttentionSchedule";
  let parameters = (ins "bool":$staged, "bool":$resident, Simt_Extent:$workers, Simt_Extent:$each,
                        "unsigned":$channels, "unsigned":$chunk_depth, "unsigned":$chunk_length,
                        "unsigned":$span_steps);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Simt_TensorAttention : AttrDef<Simt_Dialect, "TensorAttention"> {
  let mnemonic = "tensor_attention";
  let summary = "a TensorAttentionSchedule";
  let parameters = (ins StringRefParameter<>:$instruction, "unsigned":$subgroups, Simt_Extent:$each, "unsigned":$slice,
                        "unsigned":$stages, "unsigned":$lap_steps);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Simt_Launch : AttrDef<Simt_Dialect, "Launch"> {
  let mnemonic = "launch";
  let summary = "a spec::Launch, and the size of a workgroup";
  let parameters = (ins Simt_Extent:$tile, "unsigned":$depth_span, "unsigned":$invocations, "unsigned":$subgroup,
                        "unsigned":$carry_bytes);
  let assemblyFormat = "`<` struct(params) `>`";
}

class Simt_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary, !foreach(index, !range(cases), I32EnumAttrCase<cases[index], index>)> {
  let cppNamespace = "::nkjit::simt";
}

def Simt_Role : Simt_Enum<"Role", "a matrix's place in a multiplication", ["a", "b", "sums"]>;
def Simt_Position : Simt_Enum<"Position", "where an invocation is",
    ["tile_x", "tile_y", "span", "subgroup", "invocation", "workgroups"]>;

def Simt_Fragment : TypeDef<Simt_Dialect, "Fragment"> {
  let mnemonic = "fragment";
  let summary = "a matrix that the invocations of a subgroup hold between them";
  let parameters = (ins EnumParameter<Simt_Role>:$role, Simt_Extent:$shape, "::mlir::Type":$element);
  let assemblyFormat = "`<` $role `,` $shape `,` $element `>`";
}

def Simt_Shared : MemRefRankOf<[AnyType], [1]>;

class Simt_Op<string keyword, list<Trait> traits = []> : Op<Simt_Dialect, keyword, traits>;

def Simt_ArgumentOp : Simt_Op<"argument", [Pure]> {
  let summary = "The kernel's argument that starts at a byte of them all";
  let arguments = (ins I32Attr:$offset);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$offset attr-dict `:` type($result)";
}

def Simt_CarryOp : Simt_Op<"carry", [Pure]> {
  let summary = "The address of device memory that lasts from span to span. The launch's `carry_bytes` sizes it";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Simt_PositionOp : Simt_Op<"position", [Pure]> {
  let summary = "The workgroup's tile or span in the whole grid, a number within it, or the count of resident ones";
  let arguments = (ins Simt_Position:$which);
  let results = (outs I32:$result);
  let assemblyFormat = "$which attr-dict";
}

def Simt_LoadOp : Simt_Op<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads device memory, aligned to the type's size. With `byte`, it reads one and zero-extends it";
  let arguments = (ins I64:$address, UnitAttr:$byte);
  let results = (outs AnyType:$result);
  let assemblyFormat = "(`byte` $byte^)? $address attr-dict `:` type($result)";
}

def Simt_LoadOrOp : Simt_Op<"load_or", [MemoryEffects<[MemRead]>, AllTypesMatch<["otherwise", "result"]>]> {
  let summary = "Reads an address that is the same for many invocations, unless there is nothing there";
  let arguments = (ins I1:$exists, I64:$address, AnyType:$otherwise);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$exists `,` $address `,` $otherwise attr-dict `:` type($result)";
}

def Simt_StoreOp : Simt_Op<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes device memory, aligned to the type's size. With `byte`, it writes the value's lowest one";
  let arguments = (ins AnyType:$value, I64:$address, UnitAttr:$byte);
  let assemblyFormat = "(`byte` $byte^)? $value `,` $address attr-dict `:` type($value)";
}

def Simt_AtomicMaxOp : Simt_Op<"atomic_max", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Raises an unsigned word of device memory to `value`, whatever other workgroups do to it";
  let arguments = (ins I32:$value, I64:$address);
  let assemblyFormat = "$value `,` $address attr-dict";
}

def Simt_AtomicAddOp : Simt_Op<"atomic_add", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Adds to a word of the carry, whatever other workgroups do to it, and gives what it held";
  let arguments = (ins I32:$value, I64:$address);
  let results = (outs I32:$result);
  let assemblyFormat = "$value `,` $address attr-dict";
}

def Simt_SharedOp : Simt_Op<"shared", [MemoryEffects<[MemAlloc]>]> {
  let summary = "The workgroup's memory. A kernel has one";
  let results = (outs Simt_Shared:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

class Simt_IsElement<string name> : TypesMatchWith<"it is one element of the memory", "shared", name,
    "::mlir::cast<::mlir::MemRefType>($_self).getElementType()">;

def Simt_SharedLoadOp : Simt_Op<"shared_load", [MemoryEffects<[MemRead]>, Simt_IsElement<"result">]> {
  let arguments = (ins Simt_Shared:$shared, I32:$index);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$shared `[` $index `]` attr-dict `:` type($shared)";
}

def Simt_SharedStoreOp : Simt_Op<"shared_store", [MemoryEffects<[MemWrite]>, Simt_IsElement<"value">]> {
  let arguments = (ins AnyType:$value, Simt_Shared:$shared, I32:$index);
  let assemblyFormat = "$value `,` $shared `[` $index `]` attr-dict `:` type($shared)";
}

def Simt_SharedLoadLaneOp : Simt_Op<"shared_load_lane", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads one lane of a vector";
  let arguments = (ins Simt_Shared:$shared, I32:$index, I32:$lane);
  let results = (outs F32:$result);
  let assemblyFormat = "$shared `[` $index `,` $lane `]` attr-dict `:` type($shared)";
}

def Simt_SharedStoreLaneOp : Simt_Op<"shared_store_lane", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes one lane of a vector, while other invocations may write the others";
  let arguments = (ins F32:$value, Simt_Shared:$shared, I32:$index, I32:$lane);
  let assemblyFormat = "$value `,` $shared `[` $index `,` $lane `]` attr-dict `:` type($shared)";
}

def Simt_BarrierOp : Simt_Op<"barrier"> {
  let summary = "Waits for the workgroup, and for its reads and writes of its memory";
  let assemblyFormat = "attr-dict";
}

def Simt_Dot4Op : Simt_Op<"dot4", [Pure]> {
  let summary = "The dot product of the four bytes of two words";
  let arguments = (ins I32:$a, I32:$b, UnitAttr:$is_signed);
  let results = (outs I32:$result);
  let assemblyFormat = "(`signed` $is_signed^)? $a `,` $b attr-dict";
}

def Simt_MatrixZeroOp : Simt_Op<"matrix_zero", [Pure]> {
  let results = (outs Simt_Fragment:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def Simt_MatrixLoadOp : Simt_Op<"matrix_load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a fragment whose rows of A, or columns of B, lie `pitch` elements apart";
  let arguments = (ins Simt_Shared:$shared, I32:$index, I32Attr:$pitch);
  let results = (outs Simt_Fragment:$result);
  let assemblyFormat = "$shared `[` $index `]` `pitch` $pitch attr-dict `:` type($shared) `->` qualified(type($result))";
}

def Simt_MatrixMultiplyOp : Simt_Op<"matrix_multiply", [Pure, AllTypesMatch<["sums", "result"]>]> {
  let summary = "sums + a x b";
  let arguments = (ins Simt_Fragment:$a, Simt_Fragment:$b, Simt_Fragment:$sums, UnitAttr:$is_signed);
  let results = (outs Simt_Fragment:$result);
  let assemblyFormat = "(`signed` $is_signed^)? $a `,` $b `,` $sums attr-dict `:` type($a) `,` type($b) `,` type($sums)";
}

def Simt_MatrixStoreOp : Simt_Op<"matrix_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a fragment with its rows `pitch` elements apart";
  let arguments = (ins Simt_Fragment:$value, Simt_Shared:$shared, I32:$index, I32Attr:$pitch);
  let assemblyFormat = [{
    $value `,` $shared `[` $index `]` `pitch` $pitch attr-dict `:` qualified(type($value)) `->` type($shared)
  }];
}

// The rest need spec::gpu_unit::shuffles. An address of workgroup memory is an i32, and counts bytes.

def Simt_SharedAddressOp : Simt_Op<"shared_address", [Pure]> {
  let summary = "Where the workgroup's memory starts, which is a multiple of 1,024";
  let arguments = (ins Simt_Shared:$shared);
  let results = (outs I32:$result);
  let assemblyFormat = "$shared attr-dict `:` type($shared)";
}

def Simt_SharedReadOp : Simt_Op<"shared_read", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads workgroup memory, aligned to the type's size";
  let arguments = (ins I32:$address);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$address attr-dict `:` type($result)";
}

def Simt_SharedWriteOp : Simt_Op<"shared_write", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes workgroup memory, aligned to the type's size";
  let arguments = (ins AnyType:$value, I32:$address);
  let assemblyFormat = "$value `,` $address attr-dict `:` type($value)";
}

def Simt_ShuffleOp : Simt_Op<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "The value that another of the subgroup has: `lane`, or with `xor` this one's own lane XOR that";
  let arguments = (ins AnyTypeOf<[I32, F32]>:$value, I32:$lane, UnitAttr:$is_xor);
  let results = (outs AnyType:$result);
  let assemblyFormat = "(`xor` $is_xor^)? $value `,` $lane attr-dict `:` type($value)";
}

def Simt_SubgroupBarrierOp : Simt_Op<"subgroup_barrier"> {
  let summary = "Waits for the subgroup, and for its reads and writes of the workgroup's memory";
  let assemblyFormat = "attr-dict";
}

def Simt_UniformOp : Simt_Op<"uniform", [AllTypesMatch<["value", "result"]>]> {
  let summary = "A value that is the same in all of the subgroup, marked so that it may stay in a scalar register";
  let arguments = (ins I32:$value);
  let results = (outs I32:$result);
  let assemblyFormat = "$value attr-dict";
}

def Simt_SharedOrOp : Simt_Op<"shared_or", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Sets bits of a word of workgroup memory, whatever others do to it, and gives what it held";
  let arguments = (ins I32:$bits, I32:$address);
  let results = (outs I32:$result);
  let assemblyFormat = "$bits `,` $address attr-dict";
}

def Simt_PickBytesOp : Simt_Op<"pick_bytes", [Pure]> {
  let summary = "Each of the four nibbles of `selector` picks a byte of `word`, or from 4 to 7 a byte of `other`";
  let arguments = (ins I32:$word, I32:$other, I32Attr:$selector);
  let results = (outs I32:$result);
  let assemblyFormat = "$word `,` $other `by` $selector attr-dict";
}

def Simt_PackHalvesOp : Simt_Op<"pack_halves", [Pure]> {
  let summary = "The nearest f16 to each of two numbers, or with `bf16` the nearest bf16, as one word";
  let arguments = (ins F32:$low, F32:$high, UnitAttr:$is_bf16);
  let results = (outs I32:$result);
  let assemblyFormat = "(`bf16` $is_bf16^)? $low `,` $high attr-dict";
}

def Simt_FastExp2Op : Simt_Op<"fast_exp2", [Pure]> {
  let summary = "A power of two, to within a few units in the last place. One that is subnormal may be 0";
  let arguments = (ins F32:$power);
  let results = (outs F32:$result);
  let assemblyFormat = "$power attr-dict";
}

def Simt_RegisterMultiplyOp : Simt_Op<"register_multiply", [AttrSizedOperandSegments]> {
  let summary = "sums + a x b, by the RegisterMatrix of that name. Each of `scales` has a lane and a byte as its place";
  let arguments = (ins StrAttr:$instruction, Variadic<AnyType>:$a, Variadic<AnyType>:$b, Variadic<AnyType>:$sums,
                       Variadic<I32>:$scales, DenseI32ArrayAttr:$scale_places);
  let results = (outs Variadic<AnyType>:$after);
  let assemblyFormat = [{
    $instruction `[` $a `]` `[` $b `]` `[` $sums `]` `scales` `[` $scales `]` `at` $scale_places attr-dict
    `:` `[` type($a) `]` `[` type($b) `]` `[` type($sums) `]` `->` type($after)
  }];
}

// These need spec::gpu_unit::mma.

def Simt_CopyOp : Simt_Op<"copy"> {
  let summary = "Starts to copy 16 bytes to workgroup memory. With `present`, it reads that many, and zeros follow";
  let arguments = (ins I64:$source, I32:$destination, Optional<I32>:$present);
  let assemblyFormat = "$source `to` $destination (`present` $present^)? attr-dict";
}

def Simt_CommitCopiesOp : Simt_Op<"commit_copies"> {
  let summary = "Makes a group of the copies that this invocation has started since the last";
  let assemblyFormat = "attr-dict";
}

def Simt_WaitCopiesOp : Simt_Op<"wait_copies"> {
  let summary = "Waits for all of this invocation's groups of copies but the newest few";
  let arguments = (ins I32Attr:$pending);
  let assemblyFormat = "`but` $pending attr-dict";
}

// This needs spec::gpu_unit::bulk.

def Simt_TensorMapOp : Simt_Op<"tensor_map", [Pure]> {
  let summary = "The address of the map that a spec::TensorMap describes";
  let arguments = (ins I32Attr:$operand_offset, I32Attr:$depth_offset, I32Attr:$element_bits, I32Attr:$box_rows,
                       I32Attr:$box_bytes);
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}
