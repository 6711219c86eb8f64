// How the operands of a register tile lie in memory. Offsets and sizes count bytes.
#pragma once

#include "compiler/schedule/scale_form.hpp"
#include "compiler/targets/cpu_target.hpp"
#include "ir/spec/pack.hpp"

namespace nkjit {

/// A float operand can hold A's scale itself, which is cheaper than any way of applying it to a sum.
inline ScaleForm scale_form(spec::Selection const &selection, CpuTarget const &target) {
    if (selection.mixed_group) return ScaleForm::none;
    bool const has_scaling = !target.exponent_scaling(selection.instruction->vector_bits()).empty();
    return scale_form(*selection.b, has_scaling && selection.takes_wholes());
}

/// Whether B's 8-bit floats reach an f32 instruction as f16, which one conversion widens. A table is cheaper still,
/// where one instruction looks up every magnitude.
bool goes_through_f16(spec::Selection const &selection, CpuTarget const &target);

/// Whether codes are decoded by looking them up, which takes vectors of a fixed length.
bool decodes_by_table(spec::Dtype const &codes, CpuTarget const &target);

/// A chunk of one panel of B, as a pack has it or decoded. Each block's scales come before its steps. Decoded, a step
/// has all the parts of one vector of columns and then those of the next, and a scale is one f32. For vectors of any
/// length it has a plane of all the columns for each part instead, or two if the instruction widens. Against wider rows
/// a decoded chunk has its scales in its values.
struct ChunkForm {
    ChunkForm(spec::Selection const &selection, CpuTarget const &target, bool decoded);

    std::int64_t column_bytes;       // A column's share of a step.
    std::int64_t scale_column_bytes; // The same in a row of scales.
    std::int64_t step_bytes;
    std::int64_t block_steps, block_scale_bytes; // 0 if there are no blocks.

    /// A step with its share of the scales.
    std::int64_t stream_bytes() const { return step_bytes + (block_steps ? block_scale_bytes / block_steps : 0); }
};

/// A chunk of one row of A, staged: a plane of lanes for each part, and then what each run needs. Rows that are wider
/// than B stay in their own order instead.
struct RowForm {
    RowForm(spec::Selection const &selection, CpuTarget const &target, unsigned chunk_steps);

    std::int64_t step_bytes, plane_bytes; // To the lane of the next step, and of the next part.
    std::int64_t run_plane_bytes = 0;     // A word for each run.
    std::int64_t corrections;             // What takes B's bias out of a run's sum.
    std::int64_t scales;                  // A factor or an exponent for each block...
    std::int64_t scale_codes;             // ...and the bytes that they are decoded from.
    std::int64_t far_scales;              // One word, which is not 0 if any of them is far from 1.
    std::int64_t bytes;
};

} // namespace nkjit
