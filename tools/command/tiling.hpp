// Cuts a result into tiles, each a task for one thread.
#pragma once

#include "ir/spec/pack.hpp"
#include "tools/command/matrix.hpp"

#include <functional>

namespace nkjit::command {

/// Tiles start on a panel of the pack, so that none computes part of one.
inline constexpr std::uint64_t granule = spec::default_panel_columns;

struct Tile {
    Range rows, columns;
};

struct Extent {
    std::uint64_t rows, columns;
};

class Tiling {
  public:
    /// Tiles are `preferred` in size, or smaller if threads would otherwise be idle. Its sides are multiples of 64, and
    /// it is no taller than wide. If `triangle`, each band of rows starts at the diagonal: its first tile holds the
    /// whole square on the diagonal, and every other cell of the band lies above it.
    Tiling(Extent result, Extent preferred, bool triangle, unsigned threads);

    /// No tile is larger.
    Extent largest() const;

    /// No more than there are tiles.
    unsigned threads() const { return threads_; }

    /// Calls `work(tile, worker)` for every tile, with `worker` below `threads()`, and shows progress.
    void run(std::function<void(Tile const &, unsigned)> const &work) const;

  private:
    Extent grid() const;

    Extent result_, tile_;
    bool triangle_;
    unsigned threads_;
};

} // namespace nkjit::command
