#include "templates/kernel_builder.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::templates {
namespace {

/// A value's name is its location, which the printer shows in place of a number.
llvm::StringRef name_of(mlir::Value value) { return mlir::cast<mlir::NameLoc>(value.getLoc()).getName(); }

/// "a" for "a_codes".
llvm::StringRef stem_of(mlir::Value value) { return name_of(value).rsplit('_').first; }

} // namespace

KernelBuilder::KernelBuilder(mlir::ModuleOp module, spec::Key const &key)
    : builder_(mlir::OpBuilder::atBlockEnd(module.getBody())),
      kernel_(mlir::func::FuncOp::create(builder_, module.getLoc(), spec::symbol_name(key),
                                         builder_.getFunctionType({}, {}))) {
    builder_.setInsertionPointToStart(kernel_.addEntryBlock());
    builder_.setInsertionPoint(mlir::func::ReturnOp::create(builder_, module.getLoc()));
}

mlir::Location KernelBuilder::named(llvm::Twine const &name) {
    return mlir::NameLoc::get(builder_.getStringAttr(name));
}

mlir::Value KernelBuilder::parameter(llvm::Twine const &name, mlir::Type type) {
    mlir::Value const value = kernel_.front().addArgument(type, named(name));
    kernel_.setType(builder_.getFunctionType(kernel_.front().getArgumentTypes(), {}));
    return value;
}

mlir::Value KernelBuilder::constant(std::int64_t value) {
    return mlir::arith::ConstantIntOp::create(builder_, builder_.getUnknownLoc(), value, 64);
}

mlir::Value KernelBuilder::matrix(llvm::StringRef name, spec::Dtype const &dtype) {
    return parameter(name, builder_.getType<tile::MatrixType>(&dtype));
}

mlir::Value KernelBuilder::pack(llvm::StringRef name, spec::Dtype const &dtype, spec::PackLayout layout) {
    return parameter(name, builder_.getType<tile::PackType>(&dtype, layout.panel_columns, layout.group));
}

mlir::Value KernelBuilder::cache(llvm::StringRef name, spec::Dtype const &dtype) {
    return parameter(name, builder_.getType<tile::CacheType>(&dtype));
}

mlir::Value KernelBuilder::array(llvm::StringRef name, spec::Dtype const &dtype) {
    return parameter(name, builder_.getType<tile::ArrayType>(&dtype));
}

mlir::Value KernelBuilder::number(llvm::StringRef name, spec::Dtype const &dtype) {
    return parameter(name, tile::number_type(builder_.getContext(), dtype));
}

mlir::Value KernelBuilder::window(llvm::StringRef name, spec::SizeClass size) {
    mlir::Value const begin = parameter(name + "_begin", builder_.getI64Type());
    mlir::Value const end = parameter(name + "_end", builder_.getI64Type());
    auto range = tile::RangeOp::create(builder_, named(name), begin, end, nullptr, nullptr);
    if (size.least != spec::any_size.least) range.setLeast(size.least);
    if (size.most != spec::any_size.most) range.setMost(size.most);
    return range;
}

mlir::Value KernelBuilder::extent(llvm::StringRef name, std::uint64_t exact) {
    // The parameter stays either way, so that all kernels of a verb take the same arguments.
    mlir::Value const given = parameter(name + "_end", builder_.getI64Type());
    mlir::Value const begin = constant(0);
    mlir::Value const end = exact ? constant(static_cast<std::int64_t>(exact)) : given;
    return tile::RangeOp::create(builder_, named(name), begin, end, nullptr, nullptr);
}

llvm::SmallVector<mlir::Value> KernelBuilder::upper_band() { return {constant(0), constant(-1)}; }

mlir::ValueRange KernelBuilder::grid(mlir::ValueRange ranges, mlir::ValueRange band) {
    auto grid = tile::GridOp::create(builder_, builder_.getUnknownLoc(), ranges, band, nullptr);
    mlir::Block *body = builder_.createBlock(&grid.getRegion());
    for (mlir::Value const range : ranges) body->addArgument(range.getType(), named("tile_" + name_of(range)));
    return body->getArguments();
}

mlir::ValueRange KernelBuilder::enter(mlir::Region &body, llvm::ArrayRef<llvm::StringRef> ranges) {
    mlir::Block *const block = builder_.createBlock(&body);
    for (llvm::StringRef const name : ranges) block->addArgument(builder_.getType<tile::RangeType>(), named(name));
    return block->getArguments();
}

mlir::Value KernelBuilder::load(tile::Plane plane, mlir::Value cache, mlir::Value keys, mlir::Value depth) {
    mlir::Type const code = builder_.getType<tile::CodeType>(&tile::memory_dtype(cache.getType()));
    return tile::LoadCachedOp::create(builder_, named(stringifyPlane(plane) + "_codes"), tile::tile_type(code), plane,
                                      cache, keys, depth);
}

mlir::Value KernelBuilder::load(mlir::Value source, mlir::Value rows, mlir::Value depth) {
    mlir::Type const code = builder_.getType<tile::CodeType>(&tile::memory_dtype(source.getType()));
    return tile::LoadOp::create(builder_, named(name_of(source) + "_codes"), tile::tile_type(code), source, rows,
                                depth);
}

mlir::Value KernelBuilder::load_each(mlir::Value array, mlir::Value range) {
    return tile::LoadEachOp::create(builder_, named(name_of(array) + "_values"),
                                    tile::tile_type(builder_.getF32Type(), 1), array, range);
}

mlir::Value KernelBuilder::decode(mlir::Value codes, spec::Dtype const &exact) {
    mlir::Type const number = tile::number_type(builder_.getContext(), exact);
    bool const with_tensor_scale =
        mlir::isa<tile::RaggedOp>(builder_.getBlock()->getParentOp()) &&
        mlir::cast<tile::CodeType>(mlir::getElementTypeOrSelf(codes)).getDtype()->has_tensor_scale;
    return tile::DecodeOp::create(builder_, named(stem_of(codes) + "_values"), tile::tile_type(number), codes,
                                  with_tensor_scale);
}

mlir::Value KernelBuilder::encode(mlir::Value values, spec::Dtype const &dtype, mlir::Value times, mlir::Value under) {
    mlir::Type const code = builder_.getType<tile::CodeType>(&dtype);
    return tile::EncodeOp::create(builder_, named("encoded"), tile::tile_type(code), values, times, under);
}

mlir::Value KernelBuilder::swap_nibbles(mlir::Value codes) {
    return tile::SwapNibblesOp::create(builder_, named(stem_of(codes) + "_swapped"), codes.getType(), codes);
}

mlir::Value KernelBuilder::dot(mlir::Value a, mlir::Value b, llvm::StringRef name, bool is_plain) {
    return tile::DotOp::create(builder_, named(name), a.getType(), a, b, is_plain);
}

mlir::Value KernelBuilder::reduce(tile::Reduction reduction, mlir::Value values, llvm::StringRef name) {
    return tile::ReduceOp::create(
        builder_, name.empty() ? named(stem_of(values) + "_" + stringifyReduction(reduction)) : named(name),
        tile::tile_type(mlir::getElementTypeOrSelf(values), 1), reduction, values);
}

mlir::Value KernelBuilder::tensor_scale(mlir::Value source, mlir::Value rows) {
    return tile::TensorScaleOp::create(builder_, named(name_of(source) + "_scale"),
                                       tile::tile_type(builder_.getF32Type(), 1), source, rows);
}

mlir::Value KernelBuilder::indices(mlir::Value range) {
    return tile::IndicesOp::create(builder_, named(name_of(range) + "_indices"),
                                   tile::tile_type(builder_.getI32Type(), 1), range);
}

void KernelBuilder::store(mlir::Value cells, mlir::Value destination, mlir::Value rows, mlir::Value columns) {
    tile::StoreOp::create(builder_, builder_.getUnknownLoc(), cells, destination, rows, columns);
}

void KernelBuilder::store_field(tile::Reduction field, mlir::Value values, mlir::Value pack, mlir::Value rows) {
    tile::StoreFieldOp::create(builder_, builder_.getUnknownLoc(), field, values, pack, rows);
}

void KernelBuilder::fit_tensor_scale(mlir::Value values, mlir::Value matrix) {
    tile::FitTensorScaleOp::create(builder_, builder_.getUnknownLoc(), values, matrix);
}

mlir::Value KernelBuilder::read(mlir::Value array, mlir::ValueRange strides) {
    mlir::Type const number = tile::number_type(builder_.getContext(), tile::memory_dtype(array.getType()));
    return tile::ReadOp::create(builder_, named(name_of(array) + "_values"), tile::tile_type(number, 1), array,
                                strides);
}

mlir::Value KernelBuilder::offsets(mlir::ValueRange strides) {
    return tile::OffsetsOp::create(builder_, named("offsets"), tile::tile_type(builder_.getI64Type(), 1), strides);
}

mlir::Value KernelBuilder::splat(mlir::Value number) {
    return tile::SplatOp::create(builder_, named(name_of(number) + "_values"), tile::tile_type(number.getType(), 1),
                                 number);
}

} // namespace nkjit::templates
