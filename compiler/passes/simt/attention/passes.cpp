#include "compiler/passes/simt/attention/passes.hpp"

#include "compiler/passes/simt/attention/group.hpp"

namespace nkjit::simt::attention {

std::optional<GpuAttentionSchedule> schedule_of(AttentionForm form, GpuTarget const &target) {
    auto const given = mlir::dyn_cast_if_present<AttentionAttr>(form.grid.getScheduleAttr());
    if (form.grid.getScheduleAttr() && !given) {
        form.grid.emitOpError("needs a #simt.attention, or no schedule");
        return std::nullopt;
    }
    auto const schedule = given
                              ? GpuAttentionSchedule{given.getStaged(),      given.getResident(), given.getWorkers(),
                                                     given.getEach(),        given.getChannels(), given.getChunkDepth(),
                                                     given.getChunkLength(), given.getSpanSteps()}
                              : choose_schedule(form.problem, target);
    std::string const fault = find_fault(schedule, form.problem, target);
    if (fault.empty()) return schedule;
    form.grid.emitOpError("cannot run on this device: ") << fault;
    return std::nullopt;
}

mlir::LogicalResult attach_schedules(mlir::ModuleOp module, GpuTarget const &target) {
    return for_each_attention(module, [&](AttentionForm form) {
        auto const schedule = schedule_of(form, target);
        if (!schedule) return mlir::failure();
        form.grid.setScheduleAttr(AttentionAttr::get(
            module.getContext(), schedule->staged, schedule->resident, schedule->workers, schedule->each,
            schedule->channels, schedule->chunk_depth, schedule->chunk_length, schedule->span_steps));
        return mlir::success();
    });
}

mlir::LogicalResult distribute_grids(mlir::ModuleOp module, GpuTarget const &target, Arguments const &arguments) {
    return for_each_attention(module, [&](AttentionForm form) {
        auto const schedule = schedule_of(form, target);
        if (!schedule) return mlir::failure();
        Group group(form, *schedule, arguments);
        unsigned const carry_bytes = (form.problem.gradients ? emit_gradients : emit_forward)(group);
        module->setAttr(launch_name, LaunchAttr::get(module.getContext(), {schedule->owned(), schedule->slice()},
                                                     schedule->depth_span(), schedule->workers.count(), /*subgroup=*/0,
                                                     carry_bytes));
        form.grid.erase();
        return mlir::success();
    });
}

} // namespace nkjit::simt::attention
