// Each operation of the simt dialect, in SPIR-V.
#include "compiler/passes/spirv/passes.hpp"
#include "ir/spec/launch.hpp"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
#include <mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h>

namespace nkjit::spirv {
namespace {

namespace spv = mlir::spirv;
using mlir::Value;

/// Builds SPIR-V in place of one operation. Each `spell` returns its result, if it has one.
class Speller : public mlir::ImplicitLocOpBuilder {
  public:
    Speller(mlir::Operation *op, mlir::OpBuilder &builder, mlir::TypeConverter const &converter, bool vulkan_model)
        : ImplicitLocOpBuilder(op->getLoc(), builder), op_(op), vulkan_model_(vulkan_model),
          type_(op->getNumResults() ? converter.convertType(op->getResult(0).getType()) : nullptr) {}

    bool has_type() const { return type_ || op_->getNumResults() == 0; }

    Value spell(simt::ArgumentOp::Adaptor op) {
        Value const offset = spv::ConstantOp::create(*this, getI64Type(), getI64IntegerAttr(op.getOffset()));
        return load(spv::IAddOp::create(*this, arguments(), offset), type_);
    }

    Value spell(simt::CarryOp::Adaptor /*op*/) { return pushed_address(offsetof(spec::GpuDispatch, carry)); }

    Value spell(mlir::math::CtPopOp::Adaptor op) { return spv::BitCountOp::create(*this, type_, op.getOperand()); }

    Value spell(simt::PositionOp::Adaptor op) {
        auto const builtin = [&](spv::BuiltIn which) {
            return spv::getBuiltinVariableValue(op_, which, type_, *this, "", "");
        };
        auto const tile = [&](std::int32_t axis, std::size_t first) -> Value {
            Value const in_dispatch = spv::CompositeExtractOp::create(*this, builtin(spv::BuiltIn::WorkgroupId), axis);
            return spv::IAddOp::create(*this, in_dispatch, pushed(first));
        };
        switch (op.getWhich()) {
        case simt::Position::tile_x: return tile(0, offsetof(spec::GpuDispatch, first_x));
        case simt::Position::tile_y: return tile(1, offsetof(spec::GpuDispatch, first_y));
        case simt::Position::span: return pushed(offsetof(spec::GpuDispatch, span));
        case simt::Position::subgroup: return builtin(spv::BuiltIn::SubgroupId);
        case simt::Position::workgroups:
            return spv::CompositeExtractOp::create(*this, builtin(spv::BuiltIn::NumWorkgroups), 0);
        case simt::Position::invocation: break;
        }
        return spv::CompositeExtractOp::create(*this, builtin(spv::BuiltIn::LocalInvocationId), 0);
    }

    Value spell(simt::LoadOp::Adaptor op) {
        Value const loaded = load(op.getAddress(), op.getByte() ? getI8Type() : type_);
        return op.getByte() ? spv::UConvertOp::create(*this, type_, loaded) : loaded;
    }

    /// Mesa 26's lavapipe reads a uniform address even in a branch that nobody takes, so the arguments stand in for it.
    Value spell(simt::LoadOrOp::Adaptor op) {
        Value const readable = spv::SelectOp::create(*this, op.getExists(), op.getAddress(), arguments());
        return spv::SelectOp::create(*this, op.getExists(), load(readable, type_), op.getOtherwise());
    }

    Value spell(simt::StoreOp::Adaptor op) {
        Value const value =
            op.getByte() ? spv::UConvertOp::create(*this, getI8Type(), op.getValue()) : Value(op.getValue());
        spv::StoreOp::create(*this, pointer(op.getAddress(), value.getType()), value, aligned(),
                             size_of(value.getType()));
        return {};
    }

    Value spell(simt::AtomicMaxOp::Adaptor op) {
        spv::AtomicUMaxOp::create(*this, getI32Type(), pointer(op.getAddress(), getI32Type()), spv::Scope::Device,
                                  spv::MemorySemantics::None, op.getValue());
        return {};
    }

    Value spell(simt::AtomicAddOp::Adaptor op) {
        // Under Vulkan's memory model, the scope of a device is a feature that it may lack.
        auto shader = getInsertionBlock()->getParent()->getParentOfType<spv::ModuleOp>();
        spv::Scope const scope =
            shader.getMemoryModel() == spv::MemoryModel::Vulkan ? spv::Scope::QueueFamily : spv::Scope::Device;
        return spv::AtomicIAddOp::create(*this, getI32Type(), pointer(op.getAddress(), getI32Type()), scope,
                                         spv::MemorySemantics::None, op.getValue());
    }

    Value spell(simt::SharedOp::Adaptor /*op*/) {
        InsertPoint const here = saveInsertionPoint();
        setInsertionPoint(op_->getParentOfType<spv::FuncOp>());
        auto variable = spv::GlobalVariableOp::create(*this, type_, "workgroup.memory");
        restoreInsertionPoint(here);
        return spv::AddressOfOp::create(*this, variable);
    }

    Value spell(simt::SharedLoadOp::Adaptor op) { return spv::LoadOp::create(*this, element(op), shared_access()); }

    Value spell(simt::SharedStoreOp::Adaptor op) {
        spv::StoreOp::create(*this, element(op), op.getValue(), shared_access(), nullptr);
        return {};
    }

    Value spell(simt::SharedLoadLaneOp::Adaptor op) { return spv::LoadOp::create(*this, lane(op), shared_access()); }

    Value spell(simt::SharedStoreLaneOp::Adaptor op) {
        spv::StoreOp::create(*this, lane(op), op.getValue(), shared_access(), nullptr);
        return {};
    }

    Value spell(simt::BarrierOp::Adaptor /*op*/) {
        using Semantics = spv::MemorySemantics;
        Semantics semantics = Semantics::AcquireRelease | Semantics::WorkgroupMemory;
        if (vulkan_model_) semantics = semantics | Semantics::MakeAvailable | Semantics::MakeVisible;
        spv::ControlBarrierOp::create(*this, spv::Scope::Workgroup, spv::Scope::Workgroup, semantics);
        return {};
    }

    Value spell(simt::Dot4Op::Adaptor op) {
        auto const bytes = getAttr<spv::PackedVectorFormatAttr>(spv::PackedVectorFormat::PackedVectorFormat4x8Bit);
        if (op.getIsSigned()) return spv::SDotOp::create(*this, type_, op.getA(), op.getB(), bytes);
        return spv::UDotOp::create(*this, type_, op.getA(), op.getB(), bytes);
    }

    Value spell(simt::MatrixZeroOp::Adaptor /*op*/) {
        mlir::Type const cell = mlir::cast<spv::CooperativeMatrixType>(type_).getElementType();
        return spv::CompositeConstructOp::create(*this, type_, Value(spv::ConstantOp::getZero(cell, getLoc(), *this)));
    }

    Value spell(simt::MatrixLoadOp::Adaptor op) {
        using Layout = spv::CooperativeMatrixLayoutKHR;
        bool const is_b =
            mlir::cast<spv::CooperativeMatrixType>(type_).getUse() == spv::CooperativeMatrixUseKHR::MatrixB;
        return spv::KHRCooperativeMatrixLoadOp::create(*this, type_, element(op),
                                                       is_b ? Layout::ColumnMajor : Layout::RowMajor,
                                                       constant(op.getPitchAttr()), shared_access(), nullptr);
    }

    Value spell(simt::MatrixMultiplyOp::Adaptor op) {
        using Operands = spv::CooperativeMatrixOperandsKHR;
        Operands const all_signed = Operands::ASigned | Operands::BSigned | Operands::CSigned | Operands::ResultSigned;
        auto const operands = op.getIsSigned() ? getAttr<spv::CooperativeMatrixOperandsKHRAttr>(all_signed) : nullptr;
        return spv::KHRCooperativeMatrixMulAddOp::create(*this, op.getA(), op.getB(), op.getSums(), operands);
    }

    Value spell(simt::MatrixStoreOp::Adaptor op) {
        spv::KHRCooperativeMatrixStoreOp::create(*this, element(op), op.getValue(),
                                                 spv::CooperativeMatrixLayoutKHR::RowMajor, constant(op.getPitchAttr()),
                                                 shared_access(), nullptr);
        return {};
    }

  private:
    Value arguments() { return pushed_address(offsetof(spec::GpuDispatch, arguments)); }

    Value load(Value address, mlir::Type type) {
        return spv::LoadOp::create(*this, pointer(address, type), aligned(), size_of(type));
    }

    Value constant(mlir::IntegerAttr value) { return spv::ConstantOp::create(*this, value.getType(), value); }

    /// The word at this offset of spec::GpuDispatch.
    Value pushed(std::size_t offset) {
        return spv::getPushConstantValue(op_, sizeof(spec::GpuDispatch) / 4, offset / 4, getI32Type(), *this);
    }

    Value pushed_address(std::size_t offset) {
        Value const halves = spv::CompositeConstructOp::create(*this, mlir::VectorType::get(2, getI32Type()),
                                                               {pushed(offset), pushed(offset + 4)});
        return spv::BitcastOp::create(*this, getI64Type(), halves);
    }

    Value pointer(Value address, mlir::Type pointee) {
        return spv::ConvertUToPtrOp::create(
            *this, spv::PointerType::get(pointee, spv::StorageClass::PhysicalStorageBuffer), address);
    }

    template <typename Adaptor>
    Value element(Adaptor op) {
        return spv::AccessChainOp::create(*this, op.getShared(), op.getIndex());
    }

    template <typename Adaptor>
    Value lane(Adaptor op) {
        return spv::AccessChainOp::create(*this, op.getShared(), mlir::ValueRange{op.getIndex(), op.getLane()});
    }

    mlir::IntegerAttr size_of(mlir::Type type) {
        auto const vector = mlir::dyn_cast<mlir::VectorType>(type);
        unsigned const bytes = mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
        return getI32IntegerAttr(static_cast<std::int32_t>(bytes * (vector ? vector.getNumElements() : 1)));
    }

    spv::MemoryAccessAttr aligned() { return getAttr<spv::MemoryAccessAttr>(spv::MemoryAccess::Aligned); }

    /// In the Vulkan memory model, a barrier orders only the accesses that say that they are shared.
    spv::MemoryAccessAttr shared_access() {
        return vulkan_model_ ? getAttr<spv::MemoryAccessAttr>(spv::MemoryAccess::NonPrivatePointer) : nullptr;
    }

    mlir::Operation *op_;
    bool vulkan_model_;
    mlir::Type type_; // Of the result.
};

template <typename Op>
class Spell : public mlir::OpConversionPattern<Op> {
  public:
    Spell(mlir::TypeConverter const &converter, mlir::MLIRContext *context, bool vulkan_model)
        : mlir::OpConversionPattern<Op>(converter, context), vulkan_model_(vulkan_model) {}

    mlir::LogicalResult matchAndRewrite(Op op, Op::Adaptor adaptor,
                                        mlir::ConversionPatternRewriter &rewriter) const override {
        Speller speller(op, rewriter, *this->getTypeConverter(), vulkan_model_);
        if (!speller.has_type()) return mlir::failure();
        if (Value const result = speller.spell(adaptor))
            rewriter.replaceOp(op, result);
        else
            rewriter.eraseOp(op);
        return mlir::success();
    }

  private:
    bool vulkan_model_;
};

} // namespace

void add_simt_patterns(mlir::SPIRVTypeConverter &converter, mlir::RewritePatternSet &patterns, bool vulkan_model) {
    converter.addConversion([](mlir::MemRefType memory) -> mlir::Type {
        return spv::PointerType::get(spv::ArrayType::get(memory.getElementType(), memory.getNumElements()),
                                     spv::StorageClass::Workgroup);
    });
    converter.addConversion([](simt::FragmentType fragment) -> mlir::Type {
        using Use = spv::CooperativeMatrixUseKHR;
        constexpr std::array uses{Use::MatrixA, Use::MatrixB, Use::MatrixAcc}; // Indexed by simt::Role.
        return spv::CooperativeMatrixType::get(fragment.getElement(), fragment.getShape().rows,
                                               fragment.getShape().columns, spv::Scope::Subgroup,
                                               uses[static_cast<std::size_t>(fragment.getRole())]);
    });
    patterns.add<Spell<mlir::math::CtPopOp>, Spell<simt::ArgumentOp>, Spell<simt::LoadOrOp>, Spell<simt::CarryOp>,
                 Spell<simt::PositionOp>, Spell<simt::LoadOp>, Spell<simt::StoreOp>, Spell<simt::AtomicMaxOp>,
                 Spell<simt::AtomicAddOp>, Spell<simt::SharedOp>, Spell<simt::SharedLoadOp>, Spell<simt::SharedStoreOp>,
                 Spell<simt::SharedLoadLaneOp>, Spell<simt::SharedStoreLaneOp>, Spell<simt::BarrierOp>,
                 Spell<simt::Dot4Op>, Spell<simt::MatrixZeroOp>, Spell<simt::MatrixLoadOp>,
                 Spell<simt::MatrixMultiplyOp>, Spell<simt::MatrixStoreOp>>(converter, patterns.getContext(),
                                                                            vulkan_model);
}

} // namespace nkjit::spirv
