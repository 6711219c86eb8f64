// A metric between the rows of A and those of B, through the library's public interface, a tile at a time.
#pragma once

#include "tools/command/channel.hpp"
#include "tools/command/recipe.hpp"
#include "tools/common/kernels.hpp"

#include <optional>
#include <vector>

namespace nkjit::command {

/// What one thread needs to call the library.
struct Workspace {
    std::shared_ptr<char> memory;
    std::uint64_t bytes;
    Channel channel;
};

/// Which cells a search may choose, and how many of each row.
struct Query {
    std::uint64_t places;
    std::optional<double> threshold;
    nk_u8_t const *allowed; // Where the device reaches it. On a GPU it is never null, and its padding is 0.
};

/// A search's results for some rows, with no gaps.
struct Found {
    nk_i64_t *indices;
    char *values;
    nk_u64_t *counts;
};

class Product {
  public:
    /// Packs `b`, which need not outlive the call. With no `b`, the product is symmetric: of A with itself.
    Product(Recipe recipe, Matrix a, std::optional<Matrix> const &b, spec::Capability const &capability,
            unsigned threads);

    Extent extent() const { return {a_.rows, columns_}; }
    bool symmetric() const { return symmetric_; }
    spec::Metric metric() const { return recipe_.metric(); }
    spec::Dtype const &result_dtype() const { return *recipe_.formula.result; }
    spec::Capability const &capability() const { return capability_; }

    /// Whether `compute_triangle` may be called. Only a CPU promises it the bits that `compute` gives.
    bool has_triangles() const { return symmetric_ && !capability_.is_gpu(); }

    /// `cpu_tile` is the size to prefer on a CPU.
    Tiling make_tiling(Extent cpu_tile, unsigned threads) const;

    /// One for each thread of `tiling`.
    std::vector<Workspace> make_workspaces(Tiling const &tiling) const;

    /// `cells` is the tile's first cell, and `stride` counts bytes. A row's distance to itself is 0, as in a triangle.
    void compute(Tile const &tile, void *cells, std::uint64_t stride, Workspace &workspace) const;

    /// The upper triangle of the square that `rows` of a symmetric product have on the diagonal.
    void compute_triangle(Range rows, void *cells, std::uint64_t stride, Workspace const &workspace) const;

    /// Searches a tile into `found`, which the device reaches and which has room for whole granules of rows. After each
    /// pack that the tile touches it calls `take` with that pack's first column, from which the indices count.
    void search(Tile const &tile, Query const &query, Found found, Workspace &workspace,
                std::function<void(std::uint64_t)> const &take) const;

  private:
    struct Pack {
        Range held;            // Its columns of the product.
        std::uint64_t columns; // Those, filled out.
        std::shared_ptr<char> memory;
    };

    /// A tile's part in one pack.
    struct Piece {
        Pack const &pack;
        nk_jit_formula_t formula;
        Matrix const &a;
        Range held;   // Its columns of the product.
        Range window; // Those of the pack, filled out.
    };

    void for_each_piece(Tile const &tile, Channel &channel, std::function<void(Piece const &)> const &visit) const;
    std::uint64_t filled_out(std::uint64_t count, std::uint64_t whole) const;
    void pack(Matrix const &b, unsigned threads);
    void clear_diagonal(Tile const &tile, char *cells, std::uint64_t stride) const;

    Recipe recipe_;
    Matrix a_;
    std::uint64_t columns_;
    bool symmetric_;
    spec::Capability const &capability_;
    common::Kernels kernels_;

    // A call that packs must reach all of its B. So on a GPU, where B would have to be sent whole, there are several.
    std::uint64_t pack_columns_;
    std::vector<Pack> packs_;
};

} // namespace nkjit::command
