// One workgroup's view of a ragged grid: the batch, and the head and the channels that are its own.
// Tokens, heads and addresses are 64 bits wide; channels, and positions within a segment, are 32.
#pragma once

#include "compiler/passes/band.hpp"
#include "compiler/passes/simt/attention/passes.hpp"
#include "compiler/passes/simt/bytes.hpp"

namespace nkjit::simt::attention {

class Group {
  public:
    Group(AttentionForm const &grid_form, GpuAttentionSchedule const &grid_schedule, GpuTarget const &device,
          Arguments const &parameters);
    Group(Group const &) = delete; // Values point at its emitter.

    Emitter emitter;
    AttentionForm form;
    GpuAttentionSchedule schedule;
    GpuTarget const &target;
    Arguments const &arguments;
    GpuAttentionMemory const memory{schedule, form.problem};
    Band const band = band_in_words();

    Int const heads = integer(form.grid.getHeads()), key_heads = integer(form.grid.getKeyHeads());
    Int const group_heads = widen(narrow(heads) / narrow(key_heads));
    Int const depth = narrow(integer(form.depth));
    Int const slices = ceil_div(depth, schedule.slice());
    /// The grid's y, less the owner that gradients have in it.
    Int const head_slice = position(Position::tile_y) / (form.problem.gradients ? 2 : 1);
    /// Of the workgroups that share out a tile's parts, if it has any.
    Int const taker = schedule.is_parted() ? head_slice / head_slices() : word(0);
    Int const key_head = widen((schedule.is_parted() ? head_slice % head_slices() : head_slice) / slices);
    Int const slice = head_slice % slices;

    /// This invocation, the first of its rows of the tile, and its place among those that share them.
    Int const invocation = position(Position::invocation);
    Int const first_row = invocation / schedule.workers.columns * schedule.each.rows;
    Int const column = invocation % schedule.workers.columns;

    Int integer(mlir::Value value) { return emitter.integer(value); }
    Int word(std::int64_t value) { return emitter.constant(emitter.getI32Type(), value); }
    mlir::Value real(double value) { return emitter.real(emitter.getF32Type(), value); }
    Int position(Position which);
    Int head_slices() { return narrow(key_heads) * slices; }
    Int address_of(mlir::Value parameter) { return integer(arguments.words(parameter).address); }
    Int rows_of(mlir::Value parameter) { return integer(arguments.words(parameter).rows); }
    Int carry() { return integer(CarryOp::create(emitter, emitter.getI64Type())); }

    Int load_byte(Int address) { return integer(LoadOp::create(emitter, emitter.getI32Type(), address, true)); }
    Int load_word(Int address) { return integer(LoadOp::create(emitter, emitter.getI32Type(), address, false)); }
    mlir::Value load_float(Int address) { return LoadOp::create(emitter, emitter.getF32Type(), address, false); }
    /// Of an array of u32.
    Int load_entry(Int array, Int index) { return widen(load_word(array + index * sizeof(std::uint32_t))); }
    /// Selects between floats.
    mlir::Value choose(Int condition, mlir::Value when_true, mlir::Value when_false);

  private:
    Band band_in_words();
};

inline constexpr std::int64_t float_bytes = sizeof(float);

/// Each emits the body of a workgroup, and returns spec::Launch::carry_bytes.
unsigned emit_forward(Group &group);
unsigned emit_parted(Group &group);
unsigned emit_gradients(Group &group);

} // namespace nkjit::simt::attention
