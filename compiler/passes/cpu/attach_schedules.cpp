// Writes each grid's schedule into the IR, where it can be read and edited.
#include "compiler/passes/cpu/passes.hpp"

namespace nkjit::cpu {

std::optional<CpuSchedule> schedule_of(GridForm form, CpuTarget const &target) {
    Problem const &problem = form.problem;
    auto const refuse = [&](llvm::Twine const &reason) {
        form.grid.emitOpError(reason);
        return std::nullopt;
    };
    auto const cannot_multiply = [&](std::string_view subject, llvm::Twine const &condition) {
        return refuse("cannot be scheduled: " + llvm::Twine(subject) + " cannot multiply " + problem.a->name + " by " +
                      problem.b->name + " exactly and sum in " + problem.sum->name + condition);
    };
    if (!form.grid.getScheduleAttr()) {
        if (auto schedule = choose_schedule(problem, target)) return schedule;
        return cannot_multiply(target.capability().name,
                               problem.layout ? ", from a pack of group " + std::to_string(problem.layout->group) : "");
    }

    auto const given = mlir::dyn_cast<ScheduleAttr>(form.grid.getScheduleAttr());
    if (!given) return refuse("needs a #cpu.schedule, or none");
    auto const selection = spec::fit(*given.getInstruction(), *problem.a, *problem.b, *problem.sum,
                                     problem.layout ? problem.layout->group : 0);
    if (!selection) return cannot_multiply(given.getInstruction()->name, "");
    CpuSchedule schedule{*selection,        given.getTiles().vec(), given.getChunkSteps(), given.getBlockRows(),
                         given.getUnroll(), given.getPrefetches(),  given.getDecodeB(),    given.getStreams()};
    schedule.selection.is_plain = problem.is_plain;
    if (std::string const fault = find_fault(schedule, problem, target); !fault.empty())
        return refuse("has a schedule that cannot be used: " + fault);
    return schedule;
}

std::optional<CpuAttentionSchedule> schedule_of(AttentionForm form, CpuTarget const &target) {
    auto const refuse = [&](llvm::Twine const &reason) {
        form.grid.emitOpError(reason);
        return std::nullopt;
    };
    if (!form.grid.getScheduleAttr()) return choose_schedule(form.problem, target);
    auto const given = mlir::dyn_cast<AttentionScheduleAttr>(form.grid.getScheduleAttr());
    if (!given) return refuse("needs a #cpu.attention, or no schedule");
    spec::Dtype const &dtype = *form.problem.dtype;
    auto const scores = (form.problem.is_mixed ? fit_mix : fit_scores)(*given.getScores(), dtype);
    auto const mix = fit_mix(*given.getMix(), dtype);
    if (!scores || !mix)
        return refuse("cannot be scheduled: " + llvm::Twine((scores ? given.getMix() : given.getScores())->name) +
                      (scores ? " cannot mix " : " cannot score ") + dtype.name + " exactly");
    llvm::ArrayRef<RegisterTile> const tiles = given.getTiles();
    if (tiles.size() != 1 && tiles.size() != 2)
        return refuse("needs a schedule with one tile, or with a streaming one too");
    CpuAttentionSchedule const schedule{*scores, *mix, tiles.front(),
                                        tiles.size() == 2 ? tiles.back() : RegisterTile{}};
    if (std::string const fault = find_fault(schedule, form.problem, target); !fault.empty())
        return refuse("has a schedule that cannot be used: " + fault);
    return schedule;
}

mlir::LogicalResult attach_schedules(mlir::ModuleOp module, CpuTarget const &target) {
    auto const attach = [&](AttentionForm form) {
        auto const schedule = schedule_of(form, target);
        if (!schedule) return mlir::failure();
        llvm::SmallVector<RegisterTile> tiles{schedule->tile};
        if (schedule->streaming.rows) tiles.push_back(schedule->streaming);
        form.grid.setScheduleAttr(AttentionScheduleAttr::get(module.getContext(), schedule->scores.instruction,
                                                             schedule->mix.instruction, tiles));
        return mlir::success();
    };
    if (failed(for_each_attention(module, attach))) return mlir::failure();
    return for_each_grid(module, [&](GridForm form) {
        auto const schedule = schedule_of(form, target);
        if (!schedule) return mlir::failure();
        form.grid.setScheduleAttr(ScheduleAttr::get(module.getContext(), &schedule->instruction(), schedule->tiles,
                                                    schedule->chunk_steps, schedule->block_rows, schedule->unroll,
                                                    schedule->prefetches, schedule->decode_b, schedule->streams));
        return mlir::success();
    });
}

} // namespace nkjit::cpu
