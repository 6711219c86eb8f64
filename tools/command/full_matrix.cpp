#include "tools/command/full_matrix.hpp"

#include <algorithm>

namespace nkjit::command {
namespace {

/// A row of a tile, and of its mirror image, is about a page or more. So when the output is larger than memory, each
/// page is brought in only once or twice.
constexpr Extent preferred_tile{768, 1536};

/// Copies the cells of `tile` that lie above the diagonal to their places below it.
template <typename Cell>
void mirror(Tile const &tile, Cell *cells, std::uint64_t width) {
    // Strips are a cache line or two wide, and few enough rows are open at once to stay in cache and in the TLB.
    constexpr std::uint64_t strip = 16;
    for (std::uint64_t first = tile.columns.begin; first < tile.columns.end; first += strip) {
        std::uint64_t const last = std::min(first + strip, tile.columns.end);
        for (std::uint64_t top = tile.rows.begin; top < tile.rows.end; top += strip)
            for (std::uint64_t column = first; column != last; ++column)
                for (std::uint64_t row = top; row < std::min({top + strip, tile.rows.end, column}); ++row)
                    cells[column * width + row] = cells[row * width + column];
    }
}

template <typename Cell>
void write_cells(Product const &product, Cell *cells, unsigned threads) {
    Tiling const tiling = product.make_tiling(preferred_tile, threads);
    std::vector<Workspace> workspaces = product.make_workspaces(tiling);
    std::uint64_t const width = product.extent().columns, stride = width * sizeof(Cell);
    tiling.run([&](Tile const &tile, unsigned worker) {
        Cell *const first_row = cells + tile.rows.begin * width;
        Tile rest = tile;
        if (product.has_triangles() && tile.columns.begin == tile.rows.begin) {
            product.compute_triangle(tile.rows, first_row + tile.columns.begin, stride, workspaces[worker]);
            rest.columns.begin = tile.rows.end;
        }
        product.compute(rest, first_row + rest.columns.begin, stride, workspaces[worker]);
        if (product.symmetric()) mirror(tile, cells, width);
    });
}

} // namespace

void write_full_matrix(Product const &product, void *cells, unsigned threads) {
    switch (product.result_dtype().bits) {
    case 16: write_cells(product, static_cast<std::uint16_t *>(cells), threads); break;
    case 32: write_cells(product, static_cast<std::uint32_t *>(cells), threads); break;
    default: write_cells(product, static_cast<std::uint64_t *>(cells), threads);
    }
}

} // namespace nkjit::command
