// The rules of the tile IR that its types alone cannot state.
#include "ir/dialect/tile.hpp"
#include "ir/spec/attention.hpp"
#include "ir/spec/cast.hpp"
#include "ir/spec/program.hpp"
#include "ir/spec/tensor.hpp"

#include <mlir/IR/TypeUtilities.h>

namespace nkjit::tile {
namespace {

spec::Dtype const &code_dtype(mlir::Value codes) {
    return *mlir::cast<CodeType>(mlir::getElementTypeOrSelf(codes)).getDtype();
}

llvm::StringRef name(spec::Dtype const &dtype) { return dtype.name; }

mlir::LogicalResult verify_body(mlir::Operation *grid, unsigned ranges) {
    mlir::TypeRange const given = grid->getRegion(0).getArgumentTypes();
    if (given.size() == ranges && llvm::all_of(given, llvm::IsaPred<RangeType>)) return mlir::success();
    return grid->emitOpError("needs a body that takes ") << (ranges == 1 ? "one range" : "two ranges");
}

mlir::LogicalResult verify_array(mlir::Operation *op, mlir::Value array, spec::Dtype const &wanted) {
    spec::Dtype const &given = memory_dtype(array.getType());
    if (given == wanted) return mlir::success();
    return op->emitOpError("needs an array of ") << name(wanted) << ", not of " << name(given);
}

mlir::LogicalResult verify_codes(mlir::Operation *op, mlir::Value memory, mlir::Value codes) {
    spec::Dtype const &stored = memory_dtype(memory.getType());
    if (stored == code_dtype(codes)) return mlir::success();
    return op->emitOpError(op->getNumResults() ? "reads " : "writes ")
           << name(stored) << " codes, not " << name(code_dtype(codes));
}

mlir::LogicalResult verify_strides(auto access) {
    std::size_t const axes = access.getParentOp().getExtents().size();
    if (access.getStrides().size() == axes) return mlir::success();
    return access.emitOpError("needs a stride for each of its sweep's ") << axes << " axes";
}

mlir::LogicalResult verify_access(auto access, mlir::Value values) {
    spec::Dtype const &stored = memory_dtype(access.getArray().getType());
    if (mlir::getElementTypeOrSelf(values) == number_type(values.getContext(), stored)) return verify_strides(access);
    return access.emitOpError("needs a tile of ") << name(stored) << "; it does not convert";
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): ODS names the parameter.
mlir::LogicalResult ArrayType::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                      spec::Dtype const *dtype) {
    if (spec::is_tensor_dtype(*dtype)) return mlir::success();
    return emitError() << "an array holds f32 or f64, not " << nkjit::tile::name(*dtype);
}

// NOLINTNEXTLINE(readability-identifier-naming): ODS names the parameter.
mlir::LogicalResult PackType::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError, spec::Dtype const *dtype,
                                     unsigned panel, unsigned group) {
    if (!dtype->sum) return emitError() << nkjit::tile::name(*dtype) << " is never multiplied, so it has no pack";
    if (panel != spec::default_panel_columns)
        return emitError() << "a panel has " << spec::default_panel_columns << " columns, not " << panel;
    if (!llvm::isPowerOf2_32(group) || group > 128)
        return emitError() << "a group is a power of two up to 128, not " << group;
    return mlir::success();
}

// NOLINTNEXTLINE(readability-identifier-naming): ODS names the parameter.
mlir::LogicalResult CacheType::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                      spec::Dtype const *dtype) {
    if (spec::serves(spec::Verb::attention_pack, *dtype)) return mlir::success();
    return emitError() << nkjit::tile::name(*dtype) << " has no attention, so it has no cache";
}

mlir::LogicalResult RangeOp::verify() {
    spec::SizeClass const size = size_class();
    if (size.least > size.most || size.most > spec::any_size.most) return emitOpError("needs 0 <= at_least <= at_most");
    return mlir::success();
}

mlir::LogicalResult GridOp::verify() {
    std::size_t const rank = getRanges().size();
    if (rank != 1 && rank != 2) return emitOpError("takes one or two ranges, not ") << rank;
    if (!llvm::equal(getBody()->getArgumentTypes(), getRanges().getTypes()))
        return emitOpError("needs a body that takes one tile of each range");
    if (!getBand().empty() && (getBand().size() != 2 || rank != 2))
        return emitOpError("takes a band only over two ranges, as band(below, above)");
    return mlir::success();
}

mlir::LogicalResult RaggedOp::verify() {
    return mlir::failure(failed(verify_body(*this, 2)) || failed(verify_array(*this, getQueryOffsets(), spec::u32)));
}

mlir::LogicalResult PackSegmentsOp::verify() {
    return mlir::failure(failed(verify_body(*this, 1)) || failed(verify_array(*this, getKeyOffsets(), spec::u32)) ||
                         failed(verify_array(*this, getKeyLengths(), spec::u32)));
}

mlir::LogicalResult ExtendSegmentOp::verify() { return verify_body(*this, 1); }
mlir::LogicalResult HeadwiseOp::verify() { return verify_body(*this, 2); }
mlir::LogicalResult LoadOp::verify() { return verify_codes(*this, getSource(), getResult()); }
mlir::LogicalResult LoadCachedOp::verify() { return verify_codes(*this, getCache(), getResult()); }
mlir::LogicalResult StoreCachedOp::verify() { return verify_codes(*this, getCache(), getCodes()); }
mlir::LogicalResult LoadEachOp::verify() { return verify_array(*this, getArray(), spec::f32); }
mlir::LogicalResult StoreEachOp::verify() { return verify_array(*this, getArray(), spec::f32); }

mlir::LogicalResult DecodeOp::verify() {
    spec::Dtype const &codes = code_dtype(getCodes());
    spec::Dtype const &values = *number_dtype(getType().getElementType());
    bool const is_ragged = mlir::isa<RaggedOp>((*this)->getParentOp());
    if (getWithTensorScale() != (is_ragged && codes.has_tensor_scale))
        return emitOpError("is with_tensor_scale exactly when it is in a ragged grid and its dtype has one");
    if (values == spec::f32 && spec::is_mixed(values, codes) && spec::has_kernels(codes)) return mlir::success();
    if (values.is_float() != codes.is_float())
        return emitOpError("keeps integers and floats apart, so it cannot give ")
               << name(codes) << " as " << name(values);
    if (!values.holds(codes))
        return emitOpError("must be exact, but ") << name(values) << " does not hold every " << name(codes);
    return mlir::success();
}

mlir::LogicalResult EncodeOp::verify() {
    spec::Dtype const &codes = code_dtype(getResult());
    if (getUnder() && !codes.has_tensor_scale)
        return emitOpError("gives ") << name(codes) << ", which has no tensor scale";
    return mlir::success();
}

mlir::LogicalResult SwapNibblesOp::verify() {
    spec::Dtype const &codes = code_dtype(getCodes());
    if (!spec::has_nibbles(codes)) return emitOpError("needs 4-bit codes, not those of ") << name(codes);
    return mlir::success();
}

mlir::LogicalResult FitTensorScaleOp::verify() {
    spec::Dtype const &dtype = *getMatrix().getType().getDtype();
    if (!dtype.has_tensor_scale) return emitOpError("writes ") << name(dtype) << ", which has no tensor scale";
    return mlir::success();
}

mlir::LogicalResult ReduceOp::verify() {
    if (getType().getElementType() != getValues().getType().getElementType())
        return emitOpError("sums in the type of its values, ") << getValues().getType().getElementType();
    return mlir::success();
}

mlir::LogicalResult TensorScaleOp::verify() {
    spec::Dtype const &dtype = memory_dtype(getSource().getType());
    if (!dtype.has_tensor_scale) return emitOpError("reads ") << name(dtype) << ", which has no tensor scale";
    return mlir::success();
}

mlir::LogicalResult StoreOp::verify() {
    spec::Dtype const &stored = memory_dtype(getDestination().getType());
    mlir::Type const given = mlir::getElementTypeOrSelf(getTile());
    bool const takes_codes = mlir::isa<PackType>(getDestination().getType()) || mlir::isa<CodeType>(given);
    if (given != (takes_codes ? CodeType::get(getContext(), &stored) : number_type(getContext(), stored)))
        return emitOpError("needs a tile of ") << name(stored) << (takes_codes ? " codes" : " values") << ", not of "
                                               << given << "; it does not convert";
    return mlir::success();
}

mlir::LogicalResult KeepBestOp::verify() {
    spec::Dtype const &kept = memory_dtype(getValues().getType());
    if (kept.bits < 32 || getLimit().getType() != number_type(getContext(), kept))
        return emitOpError("needs a tile and values of one type, of 32 or 64 bits");
    return mlir::failure(failed(verify_array(*this, getIndices(), spec::i64)) ||
                         failed(verify_array(*this, getAllowed(), spec::u1)) ||
                         failed(verify_array(*this, getCounts(), spec::u64)));
}

mlir::LogicalResult StoreFieldOp::verify() {
    spec::Dtype const &dtype = *getPack().getType().getDtype();
    if (getField() == Reduction::sum && !spec::PackLayout::keeps_sums(dtype))
        return emitOpError("has no sums to write in a pack of ")
               << name(dtype) << "; only those of i8 and u8 keep them";
    if (getValues().getType().getElementType() != number_type(getContext(), *dtype.sum))
        return emitOpError("needs values of ") << name(*dtype.sum) << " for a pack of " << name(dtype);
    return mlir::success();
}

mlir::LogicalResult SweepOp::verify() {
    if (getExtents().empty() || getExtents().size() > spec::most_axes || getBody()->getNumArguments() != 0)
        return emitOpError("needs 1 to ") << spec::most_axes << " extents, and a body that takes nothing";
    return mlir::success();
}

mlir::LogicalResult ReadOp::verify() { return verify_access(*this, getResult()); }
mlir::LogicalResult OffsetsOp::verify() { return verify_strides(*this); }
mlir::LogicalResult WriteOp::verify() { return verify_access(*this, getValues()); }

mlir::LogicalResult CombineOp::verify() {
    std::size_t const axes = getParentOp().getExtents().size();
    if (getAxis() >= axes || getAxis() + 2 < axes) return emitOpError("must go along one of the last two axes");
    return verify_access(*this, getValues());
}

mlir::LogicalResult RecallOp::verify() {
    auto const keeps_it = [&](mlir::OpOperand &use) {
        return mlir::isa<KeepOp>(use.getOwner()) && use.getOperandNumber() == 1;
    };
    if (llvm::count_if(getResult().getUses(), keeps_it) == 1) return mlir::success();
    return emitOpError("needs exactly one tile.keep");
}

mlir::LogicalResult KeepOp::verify() {
    if (getRecalled().getDefiningOp<RecallOp>()) return mlir::success();
    return emitOpError("must be for a tile.recall");
}

} // namespace nkjit::tile
