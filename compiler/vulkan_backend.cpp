#include "compiler/backend.hpp"
#include "compiler/emit/spirv_text.hpp"
#include "compiler/passes/simt/attention/passes.hpp"
#include "compiler/passes/simt/passes.hpp"
#include "compiler/passes/spirv/passes.hpp"

#include <mlir/Dialect/SPIRV/IR/SPIRVDialect.h>
#include <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
#include <mlir/Target/SPIRV/Serialization.h>

namespace nkjit {
namespace {

class VulkanBackend : public Backend {
  public:
    explicit VulkanBackend(spec::GpuDevice const &device) : target_(device) {}

    void prepare(mlir::MLIRContext &context) const override {
        context.loadDialect<simt::SimtDialect, mlir::spirv::SPIRVDialect>();
    }

    std::vector<Stage> stages() const override {
        return {
            {"schedule", "with the instruction, form and tiles chosen", bind_pass(simt::attach_schedules, target_)},
            {"distribute", "the program of one invocation, for any GPU", bind_pass(simt::distribute_grid, target_),
             true},
            {"spirv-dialect", "in MLIR's SPIR-V dialect", bind_pass(spirv::convert_to_spirv, target_)},
            {"asm", "SPIR-V assembly"},
            {"object", "a SPIR-V module"},
        };
    }

    mlir::LogicalResult build_peak(mlir::ModuleOp module, spec::Key const & /*key*/) const override {
        return module.emitError("only a CPU has a peak kernel");
    }

    std::optional<std::string> explain(GridForm const &form) const override {
        auto const schedule = simt::schedule_of(form, target_);
        return schedule ? std::optional(nkjit::explain(*schedule, form.problem, target_)) : std::nullopt;
    }

    std::optional<std::string> explain(AttentionForm const &form) const override {
        auto const schedule = simt::attention::schedule_of(form, target_);
        return schedule ? std::optional(nkjit::explain(*schedule, form.problem, target_)) : std::nullopt;
    }

    llvm::Expected<std::string> emit(mlir::ModuleOp module, llvm::StringRef stage) const override {
        llvm::SmallVector<std::uint32_t, 0> words;
        if (failed(mlir::spirv::serialize(*module.getOps<mlir::spirv::ModuleOp>().begin(), words)))
            return llvm::createStringError("the kernel has no form in SPIR-V");
        std::string bytes(reinterpret_cast<char const *>(words.data()), words.size_in_bytes());
        if (stage == "asm") return disassemble_spirv(bytes);
        return bytes;
    }

    llvm::Expected<LinkedImage> compile(mlir::ModuleOp module) const override {
        auto bytes = emit(module, "object");
        if (!bytes) return bytes.takeError();
        auto const launch = module->getAttrOfType<simt::LaunchAttr>(simt::launch_name);
        return LinkedImage{std::move(*bytes),
                           {{0, launch.getTile().rows, launch.getTile().columns, launch.getDepthSpan(),
                             launch.getSubgroup(), launch.getCarryBytes()}}};
    }

  private:
    GpuTarget target_;
};

} // namespace

std::unique_ptr<Backend> make_vulkan_backend(spec::GpuDevice const &device) {
    return std::make_unique<VulkanBackend>(device);
}

} // namespace nkjit
