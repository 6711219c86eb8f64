// How a CPU runs a grid: a pure function of the problem and the target. No choice here can change a bit of a result,
// but for sums that underflow against wider rows.
#pragma once

#include "compiler/schedule/problem.hpp"
#include "compiler/targets/cpu_target.hpp"

#include <vector>

namespace nkjit {

/// The sums that stay in registers through a chunk: rows of A by vectors of B's columns.
struct RegisterTile {
    unsigned rows, vectors;

    bool operator==(RegisterTile const &) const = default;
};

/// Chunks are whole multiples of this, so that they start on a vector boundary in every operand.
inline constexpr unsigned chunk_step_multiple = 16;

/// The most rows that a matrix unit is given at once. Its only tile has so many, and is cut to size at run time.
inline constexpr unsigned matrix_rows = 32;

/// A step is one load of B for each column, and a chunk is the steps that a register tile does at once.
struct CpuSchedule {
    spec::Selection selection{};
    std::vector<RegisterTile> tiles; // Tallest first, then widest. The first does the bulk and the rest the edges.
    unsigned chunk_steps = 0;
    unsigned block_rows = 0; // A block of A gives up depth before it has fewer rows than this.
    unsigned unroll = 1;     // Steps in each pass of the first tile's loop.
    unsigned prefetches = 0; // Cache lines of the next chunk of B that each such pass asks for.
    bool decode_b = false;   // Decode each chunk of B once into scratch, not in every tile's registers.
    unsigned streams = 1;    // Panels that are read side by side. The only tile gives each a pass in turn.

    spec::Instruction const &instruction() const { return *selection.instruction; }
    unsigned lanes() const { return instruction().shape.columns; }
    unsigned group() const { return selection.group(); }
    unsigned chunk_depth() const { return chunk_steps * group(); }
    /// A chunk must not split a run.
    unsigned step_multiple() const { return std::max(chunk_step_multiple, selection.run_steps()); }
    /// A chunk whose rows and panel fit in the first-level cache together while it is interleaved.
    unsigned interleaved_steps() const { return std::max(64U, step_multiple()); }
    /// The layout in which tiles read B, whether from a pack or from scratch.
    spec::PackLayout layout() const { return {spec::default_panel_columns, static_cast<std::uint16_t>(group())}; }
};

/// Empty if the target has no instruction for these dtypes and this layout.
std::optional<CpuSchedule> choose_schedule(Problem const &problem, CpuTarget const &target);

/// Why a schedule that a user wrote cannot be lowered, or nothing if it can.
std::string find_fault(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target);

/// The schedule in words, with the reason for each choice.
std::string explain(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target);

/// Whether a matrix unit needs each chunk of B decoded into scratch. It reads only its own operands.
bool needs_decoding(spec::Selection const &selection);

/// A lane dot that reads the same packs as a matrix unit and gives the same bits, which only sums of integers can.
std::optional<spec::Selection> equal_on_vectors(spec::Selection const &selection, CpuTarget const &target);

/// The vector registers that a tile needs.
unsigned registers_used(RegisterTile tile, spec::Selection const &selection);

/// Whether a tile of block-scaled sums has room for their totals too. If not, they stay in memory.
bool holds_totals(RegisterTile tile, spec::Selection const &selection, CpuTarget const &target);

} // namespace nkjit
