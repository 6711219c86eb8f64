// A metric between the rows of A and those of B, through the library's public interface, a tile at a time.
#pragma once

#include "tools/command/channel.hpp"

#include "tools/command/tiling.hpp"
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

class Product {
  public:
    /// Packs `b`, which need not outlive the call. With no `b`, the product is of A with itself.
    Product(spec::Metric metric, Matrix a, std::optional<Matrix> const &b, spec::Capability const &capability,
            unsigned threads);

    Extent extent() const { return {a_.rows, columns_}; }
    bool symmetric() const { return symmetric_; }
    spec::Dtype const &result_dtype() const { return spec::result_dtype(metric_, *a_.dtype); }
    bool is_distance() const { return metric_ != spec::Metric::dots; }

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

  private:
    struct Pack {
        Range held;            // Its columns of the product.
        std::uint64_t columns; // Those, filled out.
        std::shared_ptr<char> memory;
    };

    std::uint64_t filled_out(std::uint64_t count, std::uint64_t whole) const;
    void pack(Matrix const &b, unsigned threads);
    void clear_diagonal(Tile const &tile, char *cells, std::uint64_t stride) const;

    spec::Metric metric_;
    Matrix a_;
    std::uint64_t columns_;
    bool symmetric_;
    spec::Capability const &capability_;
    common::Kernels kernels_;

    // A call that packs must reach all of its B. So on a GPU, where B would have to be sent whole, there are several.
    std::uint64_t pack_columns_;
    std::vector<Pack> packs_;
};

/// Calls `use` with a zero of the C++ type of `dtype`, which is that of some kernel's results.
template <typename Use>
void with_result_type(spec::Dtype const &dtype, Use const &use) {
    if (dtype == spec::f32) return use(nk_f32_t{});
    if (dtype == spec::f64) return use(nk_f64_t{});
    return dtype == spec::i32 ? use(nk_i32_t{}) : use(nk_u32_t{});
}

} // namespace nkjit::command
