// How tensor cores run attention: a pure function of the problem and the target.
#pragma once

#include "compiler/schedule/gpu_attention.hpp"
#include "compiler/targets/fragment_layout.hpp"

namespace nkjit {

/// As in a GpuAttentionSchedule, a workgroup owns a tile and the other side streams past it. Both sides lie in
/// workgroup memory as 16-bit floats. Each of `subgroups` keeps `each` of a step's scores in its registers, and `slice`
/// channels of the sums for those rows.
struct TensorAttentionSchedule {
    static constexpr unsigned team_subgroups = 4; // A team issues an asynchronous product together.
    static constexpr unsigned block = 16;         // The rows of a fragment.

    spec::Instruction const *instruction = nullptr;
    unsigned subgroups = 0;
    Extent each;
    unsigned slice = 0;
    unsigned stages = 0;    // The steps that workgroup memory has room for.
    unsigned lap_steps = 0; // Tensor cores truncate terms, so after this many their sums start from zero again.

    /// Where the instruction's sums are, or for an asynchronous one each 8 columns of a subgroup's.
    FragmentLayout fragment() const;
    unsigned lanes() const { return fragment().lanes; }
    /// The columns of two fragments. Channels, keys and streamed rows are multiplied in such grains.
    unsigned grain() const { return 2 * fragment().columns; }
    /// Whether a lane's runs are long enough for it to read its own operands, with no ldmatrix. It then has the
    /// registers to keep the owned side in them, and to carry the streamed side to workgroup memory.
    bool reads_pieces() const { return fragment().run() > 2; }
    /// Rows are spread over the banks by a swizzle, or else by one more line.
    unsigned spare_lines() const { return is_async() || reads_pieces() ? 0 : 1; }

    unsigned owned() const { return subgroups * each.rows; }
    unsigned step() const { return each.columns; }
    unsigned multipliers() const { return subgroups * lanes(); }
    bool is_async() const { return instruction->unit == spec::Unit::async_matrix; }
    /// Whether one more team does nothing but bring in keys and values.
    bool has_producers(AttentionProblem const &problem) const { return is_async() && !problem.gradients; }
    unsigned invocations(AttentionProblem const &problem) const {
        return multipliers() + (has_producers(problem) ? team_subgroups * lanes() : 0);
    }
    /// The depth, padded with zeros to whole slices. A kernel for any depth serves those of one slice.
    unsigned channels(AttentionProblem const &problem) const {
        return problem.depth ? (problem.depth + slice - 1) / slice * slice : slice;
    }
    /// Whether the fragments of the tile's own rows stay in registers.
    bool holds_rows(AttentionProblem const &problem) const;
    /// Whether a subgroup must leave half of its matrix core's registers to another, which multiplies during its
    /// softmax.
    bool shares_registers(AttentionProblem const &problem) const;
    /// The registers for each invocation of the producers and of the others, or zeros if all have plenty.
    std::pair<unsigned, unsigned> registers(AttentionProblem const &problem) const;
    /// The same tile, step and slice, for the code that finds a workgroup's place.
    GpuAttentionSchedule tiling() const;
};

/// Where things lie in workgroup memory, in bytes. A panel holds one operand of a tile or of a step.
struct TensorAttentionMemory {
    static constexpr unsigned piece_bytes = 16, piece_words = 4, piece_elements = 8;

    struct Panel {
        unsigned tensor_scales, facts; // After the elements, each an f32 for every row or key, if they are needed.
        unsigned size;
    };

    Panel owned, streamed; // Where the schedule reads pieces, an owned one has no room for elements.
    unsigned first_stage;  // The owned panels come before it, and a stage has two streamed ones.
    unsigned barriers, turns, alarm;
    unsigned size;

    TensorAttentionMemory(TensorAttentionSchedule const &schedule, AttentionProblem const &problem);
};

/// A head's depth must be a multiple of this.
constexpr unsigned piece_codes(spec::Dtype const &dtype) { return 8 * TensorAttentionMemory::piece_bytes / dtype.bits; }

/// The 16-bit floats that hold every query, key and value, but for a tensor scale.
spec::Dtype const &tensor_operand_of(AttentionProblem const &problem);

/// Empty where a GpuAttentionSchedule serves the problem alone.
std::optional<TensorAttentionSchedule> choose_tensor_schedule(AttentionProblem const &problem, GpuTarget const &target);

std::string find_fault(TensorAttentionSchedule const &schedule, AttentionProblem const &problem,
                       GpuTarget const &target);

std::string explain(TensorAttentionSchedule const &schedule, AttentionProblem const &problem, GpuTarget const &target);

} // namespace nkjit
