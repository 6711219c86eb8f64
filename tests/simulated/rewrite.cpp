#include "tests/simulated/rewrite.hpp"

#include "tests/simulated/models.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

namespace nkjit::simulated {
namespace {

constexpr unsigned most_operands = 5;

bool needs_model(llvm::StringRef callee) {
    static constexpr std::array host_families{"sse", "sse2", "sse3", "ssse3",     "sse41",
                                              "avx", "avx2", "fma",  "vcvtps2ph", "bmi"};
    return callee.consume_front("llvm.x86.") && !llvm::is_contained(host_families, callee.split('.').first);
}

llvm::Error check_operands(llvm::CallInst const &call, Model const &model) {
    constexpr std::uint64_t current_rounding = 4, nearest_rounding = 8;
    std::vector<std::size_t> bytes;
    for (llvm::Use const &operand : call.args()) {
        bytes.push_back(call.getDataLayout().getTypeStoreSize(operand->getType()));
        if (!call.paramHasAttr(operand.getOperandNo(), llvm::Attribute::ImmArg)) continue;
        if (!llvm::is_contained({current_rounding, nearest_rounding},
                                llvm::cast<llvm::ConstantInt>(operand)->getZExtValue()))
            return llvm::createStringError("the model of " + llvm::Twine(model.intrinsic) + " only rounds to nearest");
    }
    if (bytes == model.operand_bytes && bytes.size() <= most_operands) return llvm::Error::success();
    return llvm::createStringError("the model of " + llvm::Twine(model.intrinsic) + " takes other operands");
}

llvm::Value *call_model(llvm::CallInst &call, Model const &model, llvm::Value *slots) {
    llvm::IRBuilder<> builder(&call);
    for (llvm::Use const &operand : call.args())
        builder.CreateAlignedStore(
            operand, builder.CreateConstGEP1_64(builder.getInt8Ty(), slots, operand.getOperandNo() * slot_bytes),
            llvm::Align(1));
    llvm::Value *const address = builder.getInt64(reinterpret_cast<std::uintptr_t>(model.run));
    builder.CreateCall(llvm::FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false),
                       builder.CreateIntToPtr(address, builder.getPtrTy()), {slots});
    return builder.CreateAlignedLoad(call.getType(), slots, llvm::Align(1));
}

/// Empty assembly only hides a value from the optimiser, and may ask for a register that the host lacks.
bool is_barrier(llvm::CallInst const &call) {
    auto const *const assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
    return assembly && assembly->getAsmString().empty() && call.arg_size() == 1 &&
           (call.getType()->isVoidTy() || call.getType() == call.getArgOperand(0)->getType());
}

llvm::Error rewrite(llvm::Function &function) {
    function.addFnAttr("target-features", host_features);
    llvm::IRBuilder<> entry(&function.getEntryBlock().front());
    llvm::Value *const slots = entry.CreateAlloca(llvm::ArrayType::get(entry.getInt8Ty(), most_operands * slot_bytes));
    for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
        auto *const call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        if (!call) continue;
        llvm::StringRef const callee = call->getCalledOperand()->getName();
        if (is_barrier(*call)) {
            if (!call->use_empty()) call->replaceAllUsesWith(call->getArgOperand(0));
        } else if (call->isInlineAsm()) {
            return llvm::createStringError("there is no model of inline assembly");
        } else if (needs_model(callee)) {
            Model const *const model = model_of(callee);
            if (!model) return llvm::createStringError(callee + " has no model; add one to tests/simulated/models.cpp");
            if (llvm::Error error = check_operands(*call, *model)) return error;
            call->replaceAllUsesWith(call_model(*call, *model, slots));
        } else {
            continue;
        }
        call->eraseFromParent();
    }
    return llvm::Error::success();
}

} // namespace

llvm::Error rewrite_for_host(llvm::Module &module) {
    for (llvm::Function &function : module)
        if (!function.isDeclaration())
            if (llvm::Error error = rewrite(function)) return error;
    return llvm::Error::success();
}

} // namespace nkjit::simulated
