// The kinds of multiplying unit, as a staged workgroup uses them. Each has a file of its name.
#pragma once

#include "compiler/passes/simt/workgroup.hpp"

namespace nkjit::simt {

/// Workgroup memory holds a chunk of the tile's rows of A, then of B, GpuSchedule::staged_pitch vectors apart.
class StagedUnit {
  public:
    virtual ~StagedUnit() = default;

    /// What the vectors of workgroup memory are made of.
    virtual mlir::Type lane_type() = 0;
    virtual Values zero_sums() = 0;
    virtual Values multiply_chunk(mlir::Value shared, mlir::ValueRange sums) = 0;
    /// May use the workgroup's memory, which nobody is reading by then.
    virtual void write(mlir::Value shared, mlir::ValueRange sums) = 0;
};

std::unique_ptr<StagedUnit> make_lane_dot(Workgroup &group);
std::unique_ptr<StagedUnit> make_subgroup_matrix(Workgroup &group);

/// One lane instruction: sum + a x b, where `a` and `b` come from Workgroup::unpack.
mlir::Value multiply_add(Workgroup &group, mlir::Value sum, mlir::Value a, mlir::Value b);

} // namespace nkjit::simt
