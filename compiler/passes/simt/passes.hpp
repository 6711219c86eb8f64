// The passes that every kind of GPU shares, in order. Each has a file of its name.
#pragma once

#include "compiler/passes/grid_form.hpp"
#include "compiler/passes/simt/dialect.hpp"

namespace nkjit::simt {

mlir::LogicalResult attach_schedules(mlir::ModuleOp module, GpuTarget const &target);
mlir::LogicalResult distribute_grid(mlir::ModuleOp module, GpuTarget const &target);

/// The grid's own schedule if it has one, or else the best. Reports an error if neither will do.
std::optional<GpuSchedule> schedule_of(GridForm form, GpuTarget const &target);

} // namespace nkjit::simt
