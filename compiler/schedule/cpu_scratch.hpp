// Where a CPU kernel's buffers lie in its scratch.
#pragma once

#include "compiler/schedule/cpu_forms.hpp"
#include "compiler/schedule/cpu_schedule.hpp"

namespace nkjit {

/// The buffers in which rows of a matrix become a chunk in the pack's layout.
struct Interleaving {
    unsigned chunk_steps = 0;
    std::int64_t rows = 0; // One vector's worth, on their way to being transposed.
    std::int64_t pitch = 0;
    std::int64_t chunk = 0;
};

/// An array for each value that an epilogue broadcasts over rows, or over columns.
struct SideArrays {
    std::int64_t first = 0, pitch = 0;
};

/// Offsets in bytes. A buffer that the kernel does not need takes no room.
struct CpuScratch {
    CpuScratch(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target);

    /// A row of the widest numbers, for every column of a panel.
    static constexpr std::int64_t tile_pitch = spec::default_panel_columns * sizeof(double);
    /// Taller blocks save nothing more on B, and walk more pages of C than the TLB holds.
    static constexpr std::int64_t most_block_rows = 384;

    std::int64_t zeros = 0;          // One row of a tile.
    std::int64_t totals = 0;         // Of a panel's columns: their squares, which may be compensated, then their sums.
    std::int64_t edge_sums = 0;      // A tile that cannot go straight to C...
    std::int64_t edge_results = 0;   // ...and the same after the epilogue.
    Interleaving b;                  // Where B is not packed.
    std::int64_t b_decoded = 0;      // A chunk of B in the instruction's type.
    std::int64_t runs = 0;           // The sums of a span's unfinished runs, while streams take turns.
    std::int64_t column_squares = 0; // A span's, where no pack has them.
    SideArrays row_values, column_values;
    std::int64_t parked = 0;  // A span's sums between chunks, unless they wait in C. A block may trade slots for more.
    std::int64_t a_slots = 0; // The rest is slots of `a_pitch` bytes, each for one chunk of one row of A.
    Interleaving a_squares;   // In the slots, before a block fills them.

    std::int64_t a_pitch = 0;
    std::int64_t transposed_rows = 0; // In an Interleaving's `rows`.
    std::int64_t total_bytes = 0;     // Of one raw sum.
    std::int64_t edge_pitch = tile_pitch;
    bool parks_in_c = true;
    std::int64_t span_columns = 0; // The most that a block is multiplied by before it goes deeper; 0 for all.

    /// The slots of a call with no workspace.
    std::int64_t least_slots() const;

  private:
    std::int64_t end_ = 0; // Of the buffers that lie in the slots.
};

} // namespace nkjit
