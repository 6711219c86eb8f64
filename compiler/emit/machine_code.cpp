#include "compiler/emit/machine_code.hpp"

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/TargetSelect.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include <mutex>

namespace nkjit {
namespace {

llvm::Expected<std::unique_ptr<llvm::TargetMachine>> create_machine(CpuTarget const &target) {
    static std::once_flag registered;
    std::call_once(registered, [] {
        llvm::InitializeAllTargetInfos();
        llvm::InitializeAllTargets();
        llvm::InitializeAllTargetMCs();
        llvm::InitializeAllAsmPrinters();
    });
    llvm::orc::JITTargetMachineBuilder builder{llvm::Triple(llvm::StringRef(target.architecture().triple))};
    builder.setCPU(std::string(target.architecture().baseline))
        .setFeatures(target.llvm_features())
        .setRelocationModel(llvm::Reloc::PIC_)
        .setCodeModel(llvm::CodeModel::Small)
        .setCodeGenOptLevel(llvm::CodeGenOptLevel::Default);
    builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
    builder.getOptions().LoopAlignment = 32;
    builder.getOptions().MCOptions.AsmVerbose = true;
    return builder.createTargetMachine();
}

} // namespace

void MachineCode::prepare(mlir::MLIRContext &context) {
    mlir::registerBuiltinDialectTranslation(context);
    mlir::registerLLVMDialectTranslation(context);
}

// None of LLVM's IR optimisers run: the lowering already gives the loops that it wants, and a caller is waiting.
llvm::Expected<MachineCode> MachineCode::translate(mlir::ModuleOp module, CpuTarget const &target) {
    MachineCode code;
    if (llvm::Error error = create_machine(target).moveInto(code.machine_)) return error;
    code.context_ = std::make_unique<llvm::LLVMContext>();
    code.module_ = mlir::translateModuleToLLVMIR(module, *code.context_, "numkong-jit", /*disableVerification=*/true);
    if (!code.module_) return llvm::createStringError("the kernel has no form in LLVM IR");
    code.module_->setTargetTriple(code.machine_->getTargetTriple());
    code.module_->setDataLayout(code.machine_->createDataLayout());
    for (llvm::Function &function : *code.module_) {
        if (function.isDeclaration()) continue;
        function.setDoesNotThrow(); // And so needs no unwind table.
        function.setDSOLocal(true);
        function.addFnAttr("target-features", target.llvm_features());
        function.addFnAttr("tune-cpu", "generic");
    }
    return code;
}

std::string MachineCode::llvm_ir() const {
    std::string text;
    llvm::raw_string_ostream(text) << *module_;
    return text;
}

llvm::Expected<std::string> MachineCode::assembly() {
    llvm::SmallString<0> text;
    llvm::raw_svector_ostream stream(text);
    llvm::legacy::PassManager passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile))
        return llvm::createStringError("this LLVM cannot print the target's assembly");
    passes.run(*module_);
    return std::string(text);
}

llvm::Expected<std::string> MachineCode::object() {
    auto buffer = llvm::orc::SimpleCompiler(*machine_)(*module_);
    if (!buffer) return buffer.takeError();
    return (*buffer)->getBuffer().str();
}

} // namespace nkjit
