#include "compiler/pipeline.hpp"

#include "compiler/emit/machine_code.hpp"
#include "compiler/kernel_module.hpp"
#include "compiler/passes/cpu/passes.hpp"

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

namespace nkjit {
namespace {

struct Stage {
    llvm::StringLiteral name;
    llvm::StringLiteral summary;
    mlir::LogicalResult (*pass)(mlir::ModuleOp, CpuTarget const &) = nullptr;
    bool simplify = false; // Fold, and merge common subexpressions, after the pass.
};

constexpr std::array stages{
    Stage{"tile", "the template: what a tile of output is"},
    Stage{"schedule", "with the instruction, register tiles and blocking chosen", cpu::attach_schedules},
    Stage{"block", "loops over cache-sized pieces", cpu::block_grids, true},
    Stage{"moves", "with copies, conversions and transpositions as vector code", cpu::lower_moves},
    Stage{"lane-dots", "with register tiles as the target's multiply instruction", cpu::lower_lane_dots},
    Stage{"llvm-dialect", "in MLIR's LLVM dialect", cpu::convert_to_llvm},
    Stage{"llvm", "LLVM IR"},
    Stage{"asm", "the target's assembly"},
    Stage{"object", "an object file"},
};

class StagePass : public mlir::PassWrapper<StagePass, mlir::OperationPass<mlir::ModuleOp>> {
  public:
    MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StagePass)

    StagePass(Stage const &stage, CpuTarget const &target) : stage_(stage), target_(target) {}

    llvm::StringRef getArgument() const override { return stage_.name; }
    llvm::StringRef getDescription() const override { return stage_.summary; }

    void runOnOperation() override {
        if (failed(stage_.pass(getOperation(), target_))) signalPassFailure();
    }

  private:
    Stage stage_;
    CpuTarget target_;
};

CpuTarget target_of(spec::CompilerRequest const &request) {
    return CpuTarget(*spec::capability_with_bit(request.key.capability));
}

/// Runs the passes up to the stage named `last`.
llvm::Error lower(KernelModule const &kernel, CpuTarget const &target, llvm::StringRef last, bool verify) {
    if (!kernel.module()) return kernel.error();
    mlir::PassManager passes(kernel.module().getContext());
    passes.enableVerifier(verify);
    for (Stage const &stage : stages) {
        if (stage.pass) passes.addPass(std::make_unique<StagePass>(stage, target));
        if (stage.simplify) passes.addPass(mlir::createCSEPass());
        if (stage.name == last) break;
    }
    return failed(passes.run(kernel.module())) ? kernel.error() : llvm::Error::success();
}

llvm::Expected<std::string> generate(KernelModule const &kernel, CpuTarget const &target, llvm::StringRef stage) {
    auto code = MachineCode::translate(kernel.module(), target);
    if (!code) return code.takeError();
    if (stage == "llvm") return code->llvm_ir();
    return stage == "asm" ? code->assembly() : code->object();
}

std::vector<std::string> kernel_names(KernelModule const &kernel) {
    std::vector<std::string> names;
    if (kernel.module())
        for (auto function : kernel.module().getOps<mlir::func::FuncOp>()) names.push_back(function.getName().str());
    return names;
}

} // namespace

llvm::Expected<LinkedImage> compile(spec::CompilerRequest const &request) {
    CpuTarget const target = target_of(request);
    KernelModule const kernel(request, target);
    std::vector<std::string> const names = kernel_names(kernel);
    // A caller is waiting. The tests verify the templates' every stage, through `emit`.
    if (llvm::Error error = lower(kernel, target, "object", /*verify=*/request.source != nullptr)) return error;
    auto object = generate(kernel, target, "object");
    if (!object) return object.takeError();
    return link_image(*object, names);
}

llvm::Expected<std::string> emit(spec::CompilerRequest const &request) {
    llvm::StringRef const name = request.stage ? request.stage : "";
    auto const *const stage = llvm::find_if(stages, [&](Stage const &known) { return known.name == name; });
    if (stage == stages.end())
        return llvm::createStringError(
            "unknown stage '" + name + "'; the stages are " +
            llvm::join(llvm::map_range(stages, [](Stage const &known) { return known.name; }), ", "));

    CpuTarget const target = target_of(request);
    KernelModule const kernel(request, target);
    std::vector<std::string> const names = kernel_names(kernel);
    if (llvm::Error error = lower(kernel, target, name, /*verify=*/true)) return error;
    if (stage == stages.begin() || stage->pass) return kernel.text();
    auto code = generate(kernel, target, name);
    if (code && name == "object") // An object that could not become an image is of no use.
        if (llvm::Error error = link_image(*code, names).takeError()) return error;
    return code;
}

llvm::Expected<std::string> explain(spec::CompilerRequest const &request) {
    CpuTarget const target = target_of(request);
    KernelModule const kernel(request, target);
    if (!kernel.module()) return kernel.error();
    std::string text = request.source ? "" : spec::describe(request.key) + "\n";
    for (tile::GridOp grid : cpu::collect<tile::GridOp>(kernel.module())) {
        auto const form = match_grid(grid);
        auto const schedule = form ? cpu::schedule_of(*form, target) : std::nullopt;
        if (!schedule) return kernel.error();
        if (request.source)
            text += grid->getParentOfType<mlir::func::FuncOp>().getName().str() + " " +
                    std::string(target.capability().name) +
                    (grid.getScheduleAttr() ? ", with the file's own schedule\n" : "\n");
        text += explain(*schedule, form->problem, target);
    }
    return text;
}

std::string list_stages() {
    std::string text;
    for (Stage const &stage : stages) text += (stage.name + "\t" + stage.summary + "\n").str();
    return text;
}

} // namespace nkjit
