#include "compiler/passes/simt/attention/group.hpp"

#include "compiler/passes/simt/bytes.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {

namespace arith = mlir::arith;

Group::Group(AttentionForm const &grid_form, GpuAttentionSchedule const &grid_schedule, GpuTarget const &device,
             Arguments const &parameters)
    : emitter(grid_form.grid), form(grid_form), schedule(grid_schedule), target(device), arguments(parameters) {}

/// No key is further from a row's position than this, so each side takes one register.
Band Group::band_in_words() {
    for (mlir::OpOperand *const side : {&form.grid.getBelowMutable(), &form.grid.getAboveMutable()}) {
        mlir::Value const farthest = emitter.constant(2 * spec::gpu_index_limit);
        side->set(widen(narrow(integer(emitter.createOrFold<arith::MinUIOp>(side->get(), farthest)))));
    }
    return {emitter, form.grid};
}

Int Group::position(Position which) { return simt::position(emitter, which); }

mlir::Value Group::choose(Int condition, mlir::Value when_true, mlir::Value when_false) {
    return emitter.createOrFold<arith::SelectOp>(condition.value(), when_true, when_false);
}

} // namespace nkjit::simt::attention
