// A x B^T through the library's public interface, a tile at a time.
#pragma once

#include "ir/spec/capability.hpp"
#include "tools/command/convert.hpp"
#include "tools/command/tiling.hpp"

#include <numkong/dots.h>

namespace nkjit::command {

/// A thread's scratch for the library.
struct Workspace {
    std::shared_ptr<char> memory;
    std::uint64_t bytes = 0;
};

class Product {
  public:
    /// Packs `b`, which need not outlive the call. With no `b`, the product is A x A^T.
    Product(Matrix a, std::optional<Matrix> const &b, spec::Capability const &capability, unsigned threads);

    Extent extent() const { return {a_.rows, columns_}; }
    bool symmetric() const { return symmetric_; }
    spec::Dtype const &result_dtype() const { return *a_.dtype->sum; }

    /// One for each thread of `tiling`.
    std::vector<Workspace> make_workspaces(Tiling const &tiling) const;

    /// `cells` is the tile's first cell, and `stride` counts bytes.
    void compute(Tile const &tile, void *cells, std::uint64_t stride, Workspace const &workspace) const;

    /// The upper triangle of the square that `rows` of a symmetric product have on the diagonal.
    void compute_triangle(Range rows, void *cells, std::uint64_t stride, Workspace const &workspace) const;

  private:
    template <typename Function>
    Function find(nk_kernel_kind_t kind) const;
    void pack(Matrix const &b, unsigned threads);

    Matrix a_;
    std::uint64_t columns_;
    bool symmetric_;
    nk_capability_t mask_;
    std::shared_ptr<char> pack_;
};

/// Calls `use` with a zero of the C++ type of `dtype`, which is that of some kernel's results.
template <typename Use>
void with_result_type(spec::Dtype const &dtype, Use const &use) {
#define NKJIT_CASE(operand, result)                                                                                    \
    if (dtype == spec::result) return use(nk_##result##_t{});
    NKJIT_OPERAND_DTYPES(NKJIT_CASE)
#undef NKJIT_CASE
}

} // namespace nkjit::command
