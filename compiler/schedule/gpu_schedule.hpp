// How a GPU runs a grid: a pure function of the problem and the described device.
#pragma once

#include "compiler/schedule/problem.hpp"
#include "compiler/schedule/scale_form.hpp"
#include "compiler/targets/gpu_target.hpp"

namespace nkjit {

struct Extent {
    unsigned rows = 0, columns = 0;

    bool operator==(Extent const &) const = default;
    unsigned count() const { return rows * columns; }
};

class Pipeline;

/// A workgroup computes one tile of the grid, in one of three forms.
///
/// Staged: each chunk of both operands is decoded once into workgroup memory. `workers` invocations, or subgroups if
/// the instruction is a matrix's, each keep `each` of the instruction's results in registers.
///
/// Sliced, for a few rows and for packing, where nothing is read twice: an invocation streams one column over a slice
/// of each chunk, straight from memory. `workers` is slices by columns, and `each` is the rows by 1. With `stages`
/// it is the streamed form of gpu_streamed.hpp.
///
/// Pipelined, for units that have a Pipeline: copies or loads that run ahead keep a ring of `stages` chunks filled.
/// `workers` are the groups of invocations that issue one instruction together.
struct GpuSchedule {
    spec::Instruction const *instruction = nullptr;
    bool sliced = false;
    Extent workers, each;
    unsigned chunk_depth = 0;
    unsigned span_chunks = 0; // The most that one invocation runs through.
    unsigned stages = 0;

    /// Null unless the form is pipelined or streamed.
    Pipeline const *pipeline() const;
    bool uses_matrices() const { return instruction->unit == spec::Unit::subgroup_matrix; }
    unsigned depth_span() const { return chunk_depth * span_chunks; }
    /// Whether the depth may take more than one span.
    bool may_repeat(Problem const &problem) const { return problem.depth == 0 || problem.depth > depth_span(); }
    Extent tile() const;
    unsigned invocations(GpuTarget const &target) const;

    /// The vectors that a staged schedule's workgroup memory is made of.
    unsigned vector_bytes() const;
    /// Those that hold `depth` elements of a staged row.
    unsigned vectors(unsigned depth) const { return instruction->left->bytes(depth) / vector_bytes(); }
    /// Vectors from one staged row to the next: a chunk's operands, then a vector for each block's scale. It is odd,
    /// which spreads the rows over the memory's banks.
    unsigned staged_pitch(Problem const &problem) const;
    /// The staged rows, from the first, that have a vector for their squared norm, and where those vectors start.
    unsigned normed_rows(Problem const &problem) const;
    unsigned first_norm(Problem const &problem) const;
    unsigned workgroup_bytes(Problem const &problem) const;
};

/// Whether `instruction` multiplies the problem's operands exactly, in a form that the lowering has.
bool can_use(spec::Instruction const &instruction, Problem const &problem);

/// What sums the squares of a staged product: the best instruction that one invocation can issue alone.
spec::Instruction const &squaring_instruction(GpuSchedule const &schedule, Problem const &problem,
                                              GpuTarget const &target);

/// The power of 2 by which values of `dtype` are multiplied on their way to `instruction`.
int operand_shift(spec::Instruction const &instruction, spec::Dtype const &dtype);

/// Empty if the device has no instruction for these dtypes.
std::optional<GpuSchedule> choose_schedule(Problem const &problem, GpuTarget const &target);

/// Why a schedule cannot be lowered for this problem and device, or nothing if it can.
std::string find_fault(GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target);

/// The schedule in words, with the reason for each choice.
std::string explain(GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target);

/// The elements of `dtype` in one load.
constexpr unsigned piece_depth(spec::Dtype const &dtype) { return spec::gpu_piece_bytes * 8 / dtype.bits; }

/// The scales that go with one load.
constexpr unsigned piece_scales(spec::Dtype const &dtype) {
    return dtype.block ? std::max(piece_depth(dtype) / dtype.block, 1U) : 0;
}

constexpr ScaleForm gpu_scale_form(spec::Dtype const &dtype) { return scale_form(dtype, /*scales_by_exponent=*/false); }

inline bool is_compensated(Problem const &problem) {
    return !problem.is_plain && (problem.a->is_compensated() || problem.b->is_compensated());
}

/// The depth whose sum takes one scale of each operand, or 0. Against wider rows, B's scales go into its values.
inline unsigned scaled_block(Problem const &problem) { return problem.is_mixed() ? 0 : problem.b->block; }

/// Whether a sum can wait in its own cell of C between spans.
inline bool waits_in_c(Problem const &problem) {
    return !problem.searches && problem.result->bits == problem.sum->bits;
}

/// The numbers in one running sum.
inline unsigned sum_width(Problem const &problem) { return is_compensated(problem) ? 2 : 1; }

/// Whether a product sums the squares of its columns. A pack has them already.
inline bool squares_columns(Problem const &problem) { return problem.column_needs.squares && !problem.layout; }

/// The least depth that is whole loads of both operands.
inline unsigned run_depth(Problem const &problem) { return std::max(piece_depth(*problem.a), piece_depth(*problem.b)); }

} // namespace nkjit
