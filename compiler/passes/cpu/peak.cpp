#include "compiler/passes/cpu/peak.hpp"

#include "compiler/passes/cpu/lane_dot.hpp"
#include "compiler/passes/cpu/passes.hpp"
#include "compiler/passes/cpu/scalable_dot.hpp"
#include "ir/spec/launch.hpp"
#include "ir/spec/ranking.hpp"

namespace nkjit::cpu {
namespace {

mlir::Value ordinary(CpuEmitter &emitter, std::int64_t bytes) {
    return emitter.constant(emitter.integers(16, bytes / 2), 0x3C01);
}

unsigned chains_of(CpuTarget const &target) { return spec::peak_sums * target.registers().vector_registers / 32; }

/// Pins keep LLVM from merging the chains, hoisting their products or dropping their sums.
void run_pinned(CpuEmitter &emitter, LaneDot const &unit, Int iterations) {
    mlir::Value const operand = unit.typed(ordinary(emitter, unit.vector_bytes()));
    mlir::Value const b = emitter.pinned(operand);
    unsigned const chains = chains_of(emitter.target());
    Values initial{operand};
    while (initial.size() <= chains) initial.push_back(emitter.pinned(emitter.zero(unit.sum_type())));
    emitter.fold("iteration", iterations, 1, initial, [&](Int, mlir::ValueRange before) {
        Values after(before);
        for (unsigned index = 0; index != spec::peak_sums; ++index) {
            after.front() = emitter.pinned(after.front());
            mlir::Value &sums = after[1 + index % chains];
            sums = emitter.pinned(unit.multiply_add(sums, after.front(), b));
        }
        return after;
    });
}

/// For vectors that cannot be pinned. Each chain starts and ends in memory, at an address of its own.
void run_from_memory(CpuEmitter &emitter, LaneDot const &unit, Int iterations) {
    spec::Instruction const &instruction = *unit.selection.instruction;
    Address const line = ordinary_numbers(emitter, 1024);
    // LLVM would take a product that is an operation of its own out of the loop.
    bool const feeds_back = !instruction.accumulates;
    Strips const strips{emitter.constant(instruction.tile_lanes()), 1, instruction.is_scalable()};
    // Callers count products of the record's shape, of which the strips together do several in each instruction.
    Int const passes = ceil_div(iterations, instruction.tile_lanes() / unit.lanes());
    std::int64_t const chains = chains_of(emitter.target());
    for_each_strip(emitter, instruction, strips, [&](Int) {
        auto const place = [&](std::int64_t chain) { return line + chain * unit.lane_bytes(); };
        mlir::Value const a = unit.load_a(line);
        mlir::Value const b =
            instruction.widens ? load_planes(emitter, instruction, line, 0) : emitter.load(unit.sum_type(), line);
        Values sums;
        for (std::int64_t chain = 0; chain != chains; ++chain)
            sums.push_back(emitter.load(unit.sum_type(), place(chain)));
        sums = emitter.fold("pass", passes, 1, sums, [&](Int, mlir::ValueRange before) {
            Values after(before);
            for (std::int64_t index = 0; index != spec::peak_sums; ++index) {
                mlir::Value &sum = after[index % chains];
                sum = unit.multiply_add(sum, feeds_back ? sum : a, b);
            }
            return after;
        });
        for (std::int64_t chain = 0; chain != chains; ++chain) emitter.store(sums[chain], place(chain));
    });
}

} // namespace

Address ordinary_numbers(CpuEmitter &emitter, std::int64_t bytes) {
    Address const first = emitter.stack_slot(bytes);
    emitter.loop("byte", emitter.constant(bytes), emitter.vector_bytes(),
                 [&](Int byte) { emitter.store(ordinary(emitter, emitter.vector_bytes()), first + byte); });
    return first;
}

void lower_lane_peak(CpuEmitter &emitter, PeakOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    bool const pins = !unit.selection.instruction->is_scalable() && !emitter.target().registers().constraint.empty();
    (pins ? run_pinned : run_from_memory)(emitter, unit, emitter.integer(op.getIterations()));
}

void build_peak(mlir::ModuleOp module, spec::Key const &key, CpuTarget const &target) {
    spec::Dtype const &dtype = *spec::dtype_with_code(key.a_dtype), &sum = *spec::dtype_with_code(key.sum_dtype);
    unsigned const group = sum == *dtype.sum ? key.layout.group : 0; // The layout was chosen for the usual sum.
    auto builder = mlir::ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    auto kernel =
        mlir::func::FuncOp::create(builder, spec::symbol_name(key), builder.getFunctionType(builder.getI64Type(), {}));
    builder.setInsertionPointToStart(kernel.addEntryBlock());
    if (auto const selection = spec::select(target.capability(), dtype, dtype, sum, group))
        PeakOp::create(builder, kernel.getArgument(0), multiplier_attribute(module.getContext(), *selection));
    mlir::func::ReturnOp::create(builder);
}

} // namespace nkjit::cpu
