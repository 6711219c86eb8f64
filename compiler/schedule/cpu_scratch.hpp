// Where a CPU kernel's buffers lie in its scratch.
#pragma once

#include "compiler/schedule/cpu_schedule.hpp"

namespace nkjit {

/// Offsets in bytes. A buffer that the kernel does not need takes no room.
struct CpuScratch {
    CpuScratch(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target);

    /// A row of the widest numbers, for every column of a panel.
    static constexpr std::int64_t tile_pitch = spec::default_panel_columns * sizeof(double);
    /// The columns that `parked` covers.
    static constexpr std::int64_t parked_columns = std::int64_t{2} * spec::default_panel_columns;

    std::int64_t zeros = 0;        // One row of a tile.
    std::int64_t fields = 0;       // A row for each reduction of a panel's columns.
    std::int64_t edge_sums = 0;    // A tile that cannot go straight to C...
    std::int64_t edge_results = 0; // ...and the same after the epilogue.
    std::int64_t b_rows = 0;       // One vector's worth of B's rows, on their way to being transposed.
    std::int64_t b_chunk = 0;      // A chunk of B in the pack's layout.
    std::int64_t b_decoded = 0;    // The same in the instruction's type.
    std::int64_t parked = 0;       // Sums between chunks, where a cell of C cannot hold them.
    std::int64_t a_slots = 0;      // The rest is slots of `a_pitch` bytes, each for one chunk of one row of A.

    std::int64_t a_pitch = 0, b_pitch = 0;
    std::int64_t transposed_rows = 0; // The rows in `b_rows`.
    bool parks_in_c = true;

    /// The slots of a call with no workspace.
    std::int64_t least_slots() const;
};

} // namespace nkjit
