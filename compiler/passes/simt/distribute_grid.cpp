// Turns a kernel into the program of one invocation, and leaves on the module how to launch it.
#include "compiler/passes/nvvm/async_product.hpp"
#include "compiler/passes/simt/attention/passes.hpp"
#include "compiler/passes/simt/cast.hpp"
#include "compiler/passes/simt/fill.hpp"
#include "compiler/passes/simt/register_matrix.hpp"
#include "compiler/passes/simt/streamed.hpp"
#include "compiler/passes/simt/sweep.hpp"
#include "compiler/schedule/async_pipeline.hpp"

namespace nkjit::simt {
namespace {

bool is_async(GpuSchedule const &schedule) {
    spec::Unit const unit = schedule.instruction->unit;
    return unit == spec::Unit::async_matrix || unit == spec::Unit::tensor_memory;
}

/// The forms whose workgroups keep the tile that they start with.
void emit_tile(Workgroup &group) {
    if (group.problem.kind == Problem::Kind::pack)
        emit_pack(group);
    else if (group.schedule.pipeline())
        emit_streamed_product(group);
    else
        (group.schedule.sliced ? emit_sliced_product : emit_staged_product)(group);
}

void emit_product(Workgroup &group, GpuSchedule const &schedule) {
    if (is_async(schedule))
        nvvm::emit_async_product(group, schedule);
    else if (schedule.pipeline() && !schedule.sliced)
        emit_register_product(group);
    else // The test is the same for the whole workgroup, so barriers inside it are safe.
        group.emitter.when(group.is_visible(), [&] { emit_tile(group); });
}

/// All of a search's spans have the grid of its widest window. Resident workgroups share out the rows to tend, and
/// otherwise the first of each row of tiles takes its own.
void emit_search(Workgroup &group, Search const &search, GpuSchedule const &schedule) {
    Emitter &emitter = group.emitter;
    Int const x = widen(group.position(Position::tile_x)), multiplies = search.multiplies();
    Int const invocation = widen(group.position(Position::invocation));
    Int const invocations = emitter.constant(schedule.invocations(group.target));
    Interval const tile_rows = group.rows();
    auto const tend = [&](Int row) { search.tend(row); };
    emitter.when(~multiplies, [&] {
        if (!is_async(schedule)) {
            emitter.loop("row", select(equal(x, 0), tile_rows.begin + invocation, tile_rows.end), tile_rows.end,
                         invocations, tend);
            return;
        }
        Interval const rows = Interval::of(emitter, group.form.rows);
        Int const workgroups = widen(group.position(Position::workgroups));
        emitter.loop("row", rows.begin + x + invocation * workgroups, rows.end, invocations * workgroups, tend);
    });
    emitter.when(is_async(schedule) ? multiplies : multiplies & (x < group.tiles_across()),
                 [&] { emit_product(group, schedule); });
}

LaunchAttr emit_grid(GridForm const &form, GpuSchedule const &schedule, GpuTarget const &target,
                     Arguments const &arguments) {
    Workgroup group(form, is_async(schedule) ? narrowed(schedule, form.problem) : schedule, target, arguments);
    group.search ? emit_search(group, *group.search, schedule) : emit_product(group, schedule);

    Extent const tile = group.schedule.tile();
    return LaunchAttr::get(group.emitter.getContext(),
                           {form.problem.kind == Problem::Kind::pack ? 0 : tile.rows, tile.columns},
                           schedule.depth_span(), schedule.invocations(target),
                           schedule.uses_matrices() ? target.device().subgroup : 0, group.carry_bytes());
}

} // namespace

mlir::LogicalResult distribute_grid(mlir::ModuleOp module, GpuTarget const &target) {
    auto kernel = *module.getOps<mlir::func::FuncOp>().begin();
    auto const is_grid = [](mlir::Operation &op) { return op.getNumRegions() != 0; };
    if (!llvm::hasSingleElement(*module.getBody()) || llvm::count_if(kernel.front(), is_grid) != 1)
        return kernel.emitOpError("must be the only kernel and hold one grid, since a GPU's module is one launch");

    Emitter emitter(&kernel.front().front());
    Arguments arguments(
        kernel, kernel.getNumArguments(), emitter.getI64Type(),
        [&](mlir::Type type, std::int64_t offset) { return ArgumentOp::create(emitter, type, offset); });

    auto const distribute = [&](GridForm form) {
        auto const schedule = schedule_of(form, target);
        if (!schedule) return mlir::failure();
        module->setAttr(launch_name, emit_grid(form, *schedule, target, arguments));
        if (is_async(*schedule)) module->setAttr(resident_name, emitter.getI32IntegerAttr(1));
        form.grid.erase();
        return mlir::success();
    };
    if (failed(for_each_grid(module, distribute))) return mlir::failure();
    if (failed(attention::distribute_grids(module, target, arguments))) return mlir::failure();
    for (CastForm &form : casts_in(kernel)) {
        module->setAttr(launch_name, emit_cast(form, arguments));
        form.grid.erase();
    }
    for (FillForm const &form : fills_in(kernel)) {
        module->setAttr(launch_name, emit_fill(form, target.capability(), arguments));
        form.grid->erase();
    }
    for (RopeForm &form : ropes_in(kernel)) {
        module->setAttr(launch_name, emit_rope(form, arguments));
        form.grid.erase();
    }
    for (SweepForm &form : sweeps_in(kernel)) {
        module->setAttr(launch_name, emit_sweep(form, target.has(spec::gpu_unit::fused), arguments));
        form.grid.erase();
    }
    arguments.erase_parameters();
    return mlir::success();
}

} // namespace nkjit::simt
