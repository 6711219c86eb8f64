// The kinds of multiplying unit, as a staged workgroup uses them. Each has a file of its name.
#pragma once

#include "compiler/passes/simt/arithmetic.hpp"
#include "compiler/passes/simt/results.hpp"

namespace nkjit::simt {

/// Workgroup memory holds a chunk of the tile's rows of A, then of B, GpuSchedule::staged_pitch vectors apart.
class StagedUnit {
  public:
    virtual ~StagedUnit() = default;

    /// What the vectors of workgroup memory are made of.
    virtual mlir::Type lane_type() = 0;
    virtual Values zero_sums() = 0;
    virtual Values multiply_chunk(mlir::Value shared, mlir::ValueRange sums) = 0;
    /// May use the workgroup's memory before GpuSchedule::first_norm, which nobody is reading by then.
    virtual void write(mlir::Value shared, mlir::ValueRange sums) = 0;
};

std::unique_ptr<StagedUnit> make_lane_dot(Workgroup &group);
std::unique_ptr<StagedUnit> make_subgroup_matrix(Workgroup &group);

/// A row or a column of the tile, once the last chunk is multiplied.
ResultRow staged_row(Workgroup &group, mlir::Value shared, Int in_tile);
ResultColumn staged_column(Workgroup &group, mlir::Value shared, Int in_tile);

} // namespace nkjit::simt
