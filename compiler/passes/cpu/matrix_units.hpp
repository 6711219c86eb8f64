// Instructions whose sums lie in a unit of their own. Each kind of unit lowers `cpu.multiply_matrices` and `cpu.peak`.
// Vectors do all the rest, as they would for a lane dot of the same depth.
#pragma once

#include "compiler/passes/cpu/passes.hpp"
#include "compiler/schedule/cpu_forms.hpp"

namespace nkjit::cpu {

/// The pass. It comes before `lower_moves`, so a unit may ask for copies.
mlir::LogicalResult lower_matrix_units(mlir::ModuleOp module, CpuTarget const &target);

/// For spec::Unit::tile.
void lower_tiles(mlir::ModuleOp module, CpuTarget const &target);
/// For spec::Unit::outer_product.
void lower_outer_products(mlir::ModuleOp module, CpuTarget const &target);

// A matrix unit knows nothing of parts, so each part of a step is a step of its own, in both operands.

/// Where a RowForm has its codes until they are unpacked. From its last plane, parts never overtake their codes.
inline std::int64_t staged_codes_offset(spec::Selection const &selection, RowForm const &form) {
    bool const moves = selection.instruction->is_matrix() && !selection.mixed_group;
    return moves ? (selection.parts() - 1) * form.plane_bytes : 0;
}

} // namespace nkjit::cpu
