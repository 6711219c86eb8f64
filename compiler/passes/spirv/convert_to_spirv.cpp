// Wraps the kernel in a SPIR-V module that declares what it uses and no more. MLIR's own patterns convert all but the
// simt dialect.
#include "compiler/passes/spirv/passes.hpp"

#include <mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h>
#include <mlir/Conversion/MathToSPIRV/MathToSPIRV.h>
#include <mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h>
#include <mlir/Conversion/VectorToSPIRV/VectorToSPIRV.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVDialect.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
#include <mlir/Dialect/SPIRV/IR/TargetAndABI.h>
#include <mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h>

#include <set>

namespace nkjit::spirv {
namespace {

namespace spv = mlir::spirv;
namespace feature = spec::gpu_feature;
using Capability = spv::Capability;

/// What the kernel asks of the device, found before it is converted.
class Needs {
  public:
    explicit Needs(spec::GpuDevice const &device) : device_(device) {}

    std::set<Capability> capabilities{Capability::Shader, Capability::Int64,
                                      Capability::PhysicalStorageBufferAddresses};
    std::set<spv::Extension> extensions;
    std::set<std::pair<spv::ExecutionMode, std::int32_t>> float_modes; // With the width that each is for.

    mlir::LogicalResult add(mlir::Operation *op) {
        if (mlir::isa<simt::LoadOp, simt::StoreOp>(op) && op->hasAttr("byte"))
            capabilities.insert(Capability::StorageBuffer8BitAccess);
        if (mlir::isa<simt::Dot4Op>(op)) {
            capabilities.insert({Capability::DotProduct, Capability::DotProductInput4x8BitPacked});
            extensions.insert(spv::Extension::SPV_KHR_integer_dot_product);
        }
        if (auto widening = mlir::dyn_cast<mlir::arith::ExtFOp>(op); widening && widening.getIn().getType().isF16())
            set_mode(feature::f16, spv::ExecutionMode::DenormPreserve, 16);
        for (mlir::Type const type : op->getResultTypes()) {
            if (auto const fragment = mlir::dyn_cast<simt::FragmentType>(type))
                add_fragment(fragment.getElement());
            else if (!add_number(mlir::getElementTypeOrSelf(mlir::getElementTypeOrSelf(type))))
                return op->emitOpError("gives ") << type << ", which this device cannot compute in";
        }
        return mlir::success();
    }

  private:
    void set_mode(std::uint32_t needed, spv::ExecutionMode mode, std::int32_t width) {
        if (!device_.has(needed)) return;
        float_modes.emplace(mode, width);
        capabilities.insert(mode == spv::ExecutionMode::DenormPreserve ? Capability::DenormPreserve
                                                                       : Capability::SignedZeroInfNanPreserve);
    }

    void add_fragment(mlir::Type element) {
        capabilities.insert(
            {Capability::CooperativeMatrixKHR, Capability::VulkanMemoryModel, Capability::GroupNonUniform});
        extensions.insert(spv::Extension::SPV_KHR_cooperative_matrix);
        if (element.isF16()) capabilities.insert(Capability::Float16);
        if (element.isInteger(8)) capabilities.insert(Capability::Int8);
        if (!element.isBF16()) return;
        capabilities.insert({Capability::BFloat16TypeKHR, Capability::BFloat16CooperativeMatrixKHR});
        extensions.insert(spv::Extension::SPV_KHR_bfloat16);
    }

    bool add_number(mlir::Type type) {
        if (type.isF32()) {
            set_mode(feature::subnormals, spv::ExecutionMode::DenormPreserve, 32);
            set_mode(feature::specials, spv::ExecutionMode::SignedZeroInfNanPreserve, 32);
        } else if (type.isF64() && device_.has(feature::f64)) {
            capabilities.insert(Capability::Float64);
            set_mode(feature::specials, spv::ExecutionMode::SignedZeroInfNanPreserve, 64);
        } else if (type.isF16() && device_.has(feature::f16))
            capabilities.insert(Capability::Float16);
        else
            return type.isInteger(1) || type.isInteger(32) || type.isInteger(64);
        return true;
    }

    spec::GpuDevice const &device_;
};

mlir::LogicalResult convert_body(spv::FuncOp function, spv::VerCapExtAttr triple, bool vulkan_model) {
    mlir::MLIRContext *context = function.getContext();
    mlir::SPIRVTypeConverter converter(spv::TargetEnvAttr::get(triple, spv::getDefaultResourceLimits(context)));
    mlir::RewritePatternSet patterns(context);
    // A loop's results are variables that its body writes, so the lowering gives results only to loops that run.
    mlir::ScfToSPIRVContext loops;
    mlir::populateSCFToSPIRVPatterns(converter, loops, patterns);
    mlir::arith::populateArithToSPIRVPatterns(converter, patterns);
    mlir::populateMathToSPIRVPatterns(converter, patterns);
    mlir::populateVectorToSPIRVPatterns(converter, patterns);
    add_simt_patterns(converter, patterns, vulkan_model);

    mlir::ConversionTarget legal(*context);
    // The same patterns offer OpenCL's instructions beside GLSL's.
    legal.addDynamicallyLegalDialect<spv::SPIRVDialect>(
        [](mlir::Operation *op) { return !op->getName().getStringRef().starts_with("spirv.CL."); });
    legal.addIllegalOp<spv::OrderedOp, spv::UnorderedOp>();
    return mlir::applyFullConversion(function, legal, std::move(patterns));
}

} // namespace

mlir::LogicalResult convert_to_spirv(mlir::ModuleOp module, GpuTarget const &target) {
    auto kernel = *module.getOps<mlir::func::FuncOp>().begin();
    Needs needs(target.device());
    if (kernel.walk([&](mlir::Operation *op) { return mlir::WalkResult(needs.add(op)); }).wasInterrupted())
        return mlir::failure();
    bool const vulkan_model = needs.capabilities.contains(Capability::VulkanMemoryModel);
    auto const triple = spv::VerCapExtAttr::get(spv::Version::V_1_5, llvm::to_vector(needs.capabilities),
                                                llvm::to_vector(needs.extensions), module.getContext());

    mlir::ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
    auto shader = spv::ModuleOp::create(builder, spv::AddressingModel::PhysicalStorageBuffer64,
                                        vulkan_model ? spv::MemoryModel::Vulkan : spv::MemoryModel::GLSL450, triple);
    builder.setInsertionPointToEnd(shader.getBody());
    auto function = spv::FuncOp::create(builder, kernel.getName(), kernel.getFunctionType());
    function.getBody().takeBody(kernel.getBody());
    kernel.erase();
    function.front().getTerminator()->erase();
    builder.setInsertionPointToEnd(&function.front());
    spv::ReturnOp::create(builder);
    if (failed(convert_body(function, triple, vulkan_model))) return mlir::failure();

    // Drivers may fuse and reorder these unless told not to. Only the exact products, which are FMAs, are left free.
    function.walk([&](mlir::Operation *op) {
        if (mlir::isa<spv::FAddOp, spv::FSubOp, spv::FMulOp, spv::FDivOp>(op))
            op->setAttr("no_contraction", builder.getUnitAttr());
    });

    llvm::SmallVector<mlir::Attribute> variables;
    for (auto variable : shader.getOps<spv::GlobalVariableOp>())
        variables.push_back(mlir::FlatSymbolRefAttr::get(variable));
    builder.setInsertionPointToEnd(shader.getBody());
    spv::EntryPointOp::create(builder, spv::ExecutionModel::GLCompute, function, variables);
    auto const invocations =
        static_cast<std::int32_t>(module->getAttrOfType<simt::LaunchAttr>(simt::launch_name).getInvocations());
    spv::ExecutionModeOp::create(builder, function, spv::ExecutionMode::LocalSize, {invocations, 1, 1});
    for (auto const &[mode, width] : needs.float_modes) spv::ExecutionModeOp::create(builder, function, mode, width);
    return mlir::success();
}

} // namespace nkjit::spirv
