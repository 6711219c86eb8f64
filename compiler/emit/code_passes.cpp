#include "compiler/emit/code_passes.hpp"

#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

namespace nkjit {
namespace {

/// LLVM can reserve a spill slot for a parameter, and then load the parameter again instead. That unused slot would
/// make every launch allocate scratch memory, so it is dropped before the frame is laid out.
class DropUnusedSlots : public llvm::MachineFunctionPass {
  public:
    DropUnusedSlots() : MachineFunctionPass(identity) {}

  protected:
    void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
        usage.setPreservesAll();
        MachineFunctionPass::getAnalysisUsage(usage);
    }

    bool runOnMachineFunction(llvm::MachineFunction &function) override {
        llvm::SmallDenseSet<int> used;
        for (llvm::MachineBasicBlock const &block : function)
            for (llvm::MachineInstr const &instruction : block.instrs())
                for (llvm::MachineOperand const &operand : instruction.operands())
                    if (operand.isFI()) used.insert(operand.getIndex());
        llvm::MachineFrameInfo &frame = function.getFrameInfo();
        for (int slot = 0; slot != frame.getObjectIndexEnd(); ++slot)
            if (frame.isSpillSlotObjectIndex(slot) && !used.contains(slot)) frame.RemoveStackObject(slot);
        return true;
    }

  private:
    static inline char identity = 0;
};

/// A fault of gfx1250 asks that a wave's first access to memory stand alone. AMD's later compilers start every kernel
/// with these, whose scalar registers hold nothing yet.
class StartWithPrefetch : public llvm::MachineFunctionPass {
  public:
    StartWithPrefetch() : MachineFunctionPass(identity) {}

  protected:
    bool runOnMachineFunction(llvm::MachineFunction &function) override {
        llvm::BuildMI(function.front(), function.front().begin(), llvm::DebugLoc(),
                      function.getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::INLINEASM))
            .addExternalSymbol("s_mov_b64 s[64:65], 0\n\tv_nop\n\tglobal_prefetch_b8 v0, s[64:65] scope:SCOPE_SE")
            .addImm(llvm::InlineAsm::Extra_HasSideEffects);
        return true;
    }

  private:
    static inline char identity = 0;
};

/// LLVM 22 makes a `maxnum`, which ignores a NaN, of `a >= c || b >= c`, and then selects WebAssembly's `relaxed_max`,
/// which need not. It does neither once its table says that the target lacks `maxnum` and its kin. This is a pass
/// because an earlier one replaces each function's subtarget, and so the table.
class WithdrawMaxnum : public llvm::FunctionPass {
  public:
    explicit WithdrawMaxnum(llvm::TargetMachine const &machine) : FunctionPass(identity), machine_(machine) {}

    void getAnalysisUsage(llvm::AnalysisUsage &usage) const override { usage.setPreservesAll(); }

    bool runOnFunction(llvm::Function &function) override {
        struct Table : llvm::TargetLowering {
            using llvm::TargetLowering::setOperationAction;
        };
        void (llvm::TargetLoweringBase::*const set_action)(unsigned, llvm::MVT, Table::LegalizeAction) =
            &Table::setOperationAction;
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): no other kernel shares the machine that owns it.
        auto &table = const_cast<llvm::TargetLowering &>(*machine_.getSubtargetImpl(function)->getTargetLowering());
        for (unsigned const operation :
             {llvm::ISD::FMINNUM, llvm::ISD::FMAXNUM, llvm::ISD::FMINIMUMNUM, llvm::ISD::FMAXIMUMNUM})
            for (llvm::MVT const type : {llvm::MVT::v4f32, llvm::MVT::v2f64})
                (table.*set_action)(operation, type, Table::Expand);
        return false;
    }

  private:
    llvm::TargetMachine const &machine_;
    static inline char identity = 0;
};

} // namespace

bool calls_any(llvm::Module const &module, llvm::StringRef prefix) {
    return llvm::any_of(module, [&](llvm::Function const &function) { return function.getName().starts_with(prefix); });
}

CodePasses::CodePasses(llvm::Module const &module, llvm::TargetMachine const &machine)
    : machine_(machine), is_for_wasm_(machine.getTargetTriple().isWasm()),
      is_for_amd_(machine.getTargetTriple().isAMDGCN()), is_for_gfx125_(machine.getTargetCPU().starts_with("gfx125")),
      may_sink_(!calls_any(module, "llvm.amdgcn.mfma.scale.") && !calls_any(module, "llvm.amdgcn.wmma.")) {}

void CodePasses::add(llvm::Pass *pass) {
    llvm::AnalysisID const which = pass->getPassID();
    // LLVM 22 does not know that those instructions need the whole wave, and would sink them into a branch of a few
    // lanes.
    bool const sinks_matrices = which == &llvm::MachineSinkingLegacyID && !may_sink_;
    // Nor does it make a dual instruction wait for a WMMA whose registers it uses. Without the feature `vopd` it would
    // take the processor for an earlier one.
    bool const pairs_unsafely = is_for_gfx125_ && pass->getPassName() == "GCN Create VOPD Instructions";
    // It rebuilds a loop's addresses, and forgets that their offsets do not wrap.
    bool const loses_offsets = is_for_wasm_ && pass->getPassName() == "Loop Strength Reduction";
    if (sinks_matrices || pairs_unsafely || loses_offsets) {
        delete pass;
        return;
    }
    if (is_for_wasm_ && pass->getPassName() == "WebAssembly Instruction Selection")
        PassManager::add(new WithdrawMaxnum(machine_));
    if (is_for_amd_ && which == &llvm::PrologEpilogCodeInserterID) PassManager::add(new DropUnusedSlots);
    // No later pass adds to a kernel's start.
    if (is_for_gfx125_ && which == &llvm::BranchRelaxationPassID) PassManager::add(new StartWithPrefetch);
    PassManager::add(pass);
}

} // namespace nkjit
