// What the blocking of a product and of a pack have in common.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/band.hpp"
#include "compiler/passes/cpu/passes.hpp"
#include "compiler/schedule/cpu_scratch.hpp"

namespace nkjit::cpu {

/// A matrix or a pack, as spec::OperandWords.
struct Operand {
    Address address;
    Int stride;
    Int rows;
};

/// The part of the depth that one run of a register tile covers.
struct Chunk {
    Int index;
    Int begin; // In elements.
    Int count; // In elements.
    Int steps;
};

/// A kernel's parameters after its signature has become spec::CpuKernel's.
struct KernelFrame {
    Arguments arguments;
    mlir::Value scratch, scratch_bytes;
};

class Blocking {
  public:
    Blocking(GridForm const &grid_form, CpuSchedule grid_schedule, CpuTarget const &target, KernelFrame const &frame);
    Blocking(Blocking const &) = delete; // Values point at its emitter.

  protected:
    static constexpr std::int64_t panel_columns = spec::default_panel_columns;

    Operand operand(mlir::Value parameter);
    Address buffer(std::int64_t offset) { return emitter.address(frame_.scratch) + offset; }
    Int scratch_bytes() { return emitter.integer(frame_.scratch_bytes); }

    /// At least 1, since a depth of 0 still has results to write.
    Int chunk_count();
    Chunk chunk_at(Int index);

    /// Where a chunk lies in a panel of a pack.
    Address chunk_in_panel(Address panel, Int chunk_index);

    /// Writes a chunk of one panel of the matrix `b` to `to`, in the pack's layout.
    void interleave(Operand const &b, Int panel_begin, Chunk const &chunk, Address to);

    /// Adds a reduction of that chunk to `totals`.
    void reduce(tile::Reduction reduction, Address chunk_of_b, Int steps, Int fresh, Address totals);

    ConversionAttr conversion(spec::Dtype const &from, spec::Dtype const &to, int bias = 0);

    CpuEmitter emitter;
    GridForm form;
    Problem const &problem = form.problem;
    CpuSchedule schedule;
    CpuScratch scratch;
    std::int64_t step_bytes; // Of B's codes.

  private:
    KernelFrame const &frame_;
};

/// Each emits the loops of a grid in front of it.
void block_product(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target,
                   KernelFrame const &frame);
void block_pack(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target, KernelFrame const &frame);

} // namespace nkjit::cpu
