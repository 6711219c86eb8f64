// How a GPU runs a grid: a pure function of the problem and the described device.
#pragma once

#include "compiler/schedule/problem.hpp"
#include "compiler/targets/gpu_target.hpp"

namespace nkjit {

struct Extent {
    unsigned rows = 0, columns = 0;

    bool operator==(Extent const &) const = default;
    unsigned count() const { return rows * columns; }
};

/// A workgroup computes one tile of the grid, in one of two forms.
///
/// Staged: each chunk of both operands is decoded once into workgroup memory. `workers` invocations, or subgroups if
/// the instruction is a matrix's, each keep `each` of the instruction's results in registers.
///
/// Sliced, for a few rows and for packing, where nothing is read twice: an invocation streams one column over a slice
/// of each chunk, straight from memory. `workers` is slices by columns, and `each` is the rows by 1.
struct GpuSchedule {
    spec::Instruction const *instruction = nullptr;
    bool sliced = false;
    Extent workers, each;
    unsigned chunk_depth = 0;
    unsigned span_chunks = 0; // The most that one invocation runs through.

    bool uses_matrices() const { return instruction->unit == spec::Unit::subgroup_matrix; }
    unsigned depth_span() const { return chunk_depth * span_chunks; }
    Extent tile() const;
    unsigned invocations(GpuTarget const &target) const;

    /// The vectors that a staged schedule's workgroup memory is made of.
    unsigned vector_bytes() const;
    /// Vectors from one staged row to the next. It is odd, which spreads the rows over the memory's banks.
    unsigned staged_pitch() const { return instruction->left->bytes(chunk_depth) / vector_bytes() | 1U; }
    unsigned workgroup_bytes() const;
};

/// Whether `instruction` multiplies the problem's operands exactly, in a form that the lowering has.
bool can_use(spec::Instruction const &instruction, Problem const &problem);

/// Empty if the device has no instruction for these dtypes.
std::optional<GpuSchedule> choose_schedule(Problem const &problem, GpuTarget const &target);

/// Why a schedule cannot be lowered for this problem and device, or nothing if it can.
std::string find_fault(GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target);

/// The schedule in words, with the reason for each choice.
std::string explain(GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target);

/// The elements of `dtype` in one load.
constexpr unsigned piece_depth(spec::Dtype const &dtype) { return spec::gpu_piece_bytes * 8 / dtype.bits; }

/// The least depth that is whole loads of both operands.
inline unsigned run_depth(Problem const &problem) { return std::max(piece_depth(*problem.a), piece_depth(*problem.b)); }

} // namespace nkjit
