// Turns a kernel into the program of one invocation, and leaves on the module how to launch it.
#include "compiler/passes/simt/attention/passes.hpp"
#include "compiler/passes/simt/cast.hpp"
#include "compiler/passes/simt/fill.hpp"
#include "compiler/passes/simt/workgroup.hpp"

namespace nkjit::simt {

mlir::LogicalResult distribute_grid(mlir::ModuleOp module, GpuTarget const &target) {
    auto kernel = *module.getOps<mlir::func::FuncOp>().begin();
    auto const is_grid = [](mlir::Operation &op) { return op.getNumRegions() != 0; };
    if (!llvm::hasSingleElement(*module.getBody()) || llvm::count_if(kernel.front(), is_grid) != 1)
        return kernel.emitOpError("must be the only kernel and hold one grid, since a GPU's module is one launch");

    Emitter emitter(&kernel.front().front());
    Int const words = emitter.integer(ArgumentsOp::create(emitter, emitter.getI64Type()));
    Arguments arguments(
        kernel, kernel.getNumArguments(), emitter.getI64Type(),
        [&](mlir::Type type, std::int64_t offset) { return LoadOp::create(emitter, type, words + offset, false); });

    auto const distribute = [&](GridForm form) {
        auto const schedule = schedule_of(form, target);
        if (!schedule) return mlir::failure();
        bool const is_pack = form.problem.kind == Problem::Kind::pack;
        Workgroup group(form, *schedule, target, arguments);
        // The test is the same for the whole workgroup, so barriers inside it are safe.
        group.emitter.when(group.is_visible(), [&] {
            if (is_pack)
                emit_pack(group);
            else
                (schedule->sliced ? emit_sliced_product : emit_staged_product)(group);
        });
        module->setAttr(launch_name,
                        LaunchAttr::get(module.getContext(),
                                        {is_pack ? 0 : schedule->tile().rows, schedule->tile().columns},
                                        schedule->depth_span(), schedule->invocations(target),
                                        schedule->uses_matrices() ? target.device().subgroup : 0, group.carry_bytes()));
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
        module->setAttr(launch_name, emit_fill(form, spec::gpu_capabilities.front(), arguments));
        form.grid->erase();
    }
    for (RopeForm &form : ropes_in(kernel)) {
        module->setAttr(launch_name, emit_rope(form, arguments));
        form.grid.erase();
    }
    arguments.erase_parameters();
    return mlir::success();
}

} // namespace nkjit::simt
