// What the blocking of a product and of a pack have in common.
#pragma once

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/band.hpp"
#include "compiler/passes/cpu/passes.hpp"
#include "compiler/schedule/cpu_scratch.hpp"

namespace nkjit::cpu {

/// A matrix or a pack, as spec::OperandWords.
struct Operand {
    spec::Dtype const *dtype;
    Address address;
    Int stride;
    Int rows;
    mlir::Value scales, tensor_scale; // Null where it has none.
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

    static constexpr std::int64_t panel_columns = spec::default_panel_columns;

    Operand operand(mlir::Value parameter);
    Address buffer(std::int64_t offset) { return emitter.address(frame_.scratch) + offset; }
    Int scratch_bytes() { return emitter.integer(frame_.scratch_bytes); }

    /// At least 1, since a depth of 0 still has results to write.
    Int chunk_count(unsigned chunk_steps);
    Chunk chunk_at(Int index, unsigned chunk_steps);

    /// Where a chunk lies in a panel of a pack.
    Address chunk_in_panel(Address panel, Int chunk_index) const;

    /// Copies a chunk of `rows` of a matrix to scratch. Narrow codes stay as they are, and others become `to`.
    void stage_codes(Operand const &matrix, Interval const &rows, Chunk const &chunk, Address destination,
                     std::int64_t pitch, spec::Dtype const &to, int bias = 0);
    /// The address of the first scale of a chunk of a row, and the bytes to the next row's.
    std::pair<Address, Int> scales_of(Operand const &matrix, Int row, Chunk const &chunk);

    /// Writes a chunk of `count` rows of a matrix to `to`, as the first columns of a panel. `count` is whole vectors.
    void interleave(Operand const &matrix, Int first_row, Int count, Chunk const &chunk, Interleaving const &buffers,
                    Address to);

    /// Adds a reduction of the first `count` columns of that chunk to `totals`, `vectors` at a time.
    void reduce(tile::Reduction reduction, Address chunk, Int count, Int steps, Int fresh, Address totals,
                unsigned vectors = latency_vectors);
    /// As many as hide the instruction's latency.
    static constexpr unsigned latency_vectors = 4;

    /// Where a reduction's totals for one panel are kept.
    Address totals_of(tile::Reduction reduction);
    /// A vector of finished sums, from raw ones.
    mlir::Value load_totals(Address at);
    /// A matrix's, as one f32.
    mlir::Value tensor_scale(Operand const &matrix);

    MultiplierAttr multiplier(bool decoded = false);
    ScheduleAttr schedule_attribute() { return mlir::cast<ScheduleAttr>(form.grid.getScheduleAttr()); }

    CpuEmitter emitter;
    GridForm form;
    Problem const &problem = form.problem;
    CpuSchedule schedule;
    CpuScratch scratch;
    ChunkForm codes; // B's, in a pack or interleaved.

  private:
    void interleave_scales(Operand const &matrix, Interval const &rows, Chunk const &chunk, Address to);

    KernelFrame const &frame_;
};

/// Each emits the loops of a grid in front of it.
void block_product(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target,
                   KernelFrame const &frame);
void block_streams(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target,
                   KernelFrame const &frame);
void block_pack(GridForm const &form, CpuSchedule const &schedule, CpuTarget const &target, KernelFrame const &frame);

} // namespace nkjit::cpu
