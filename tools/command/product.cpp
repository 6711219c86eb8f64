#include "tools/command/product.hpp"

#include "tools/command/memory.hpp"
#include "tools/command/options.hpp"
#include "tools/command/parallel.hpp"

#include <numkong/jit.h>

namespace nkjit::command {

template <typename Function>
Function Product::find(nk_kernel_kind_t kind) const {
    nk_kernel_punned_t kernel = nullptr;
    nk_capability_t chosen = 0;
    check(nk_dots_find_kernel(kind, static_cast<nk_dtype_t>(a_.dtype->code), mask_, &kernel, &chosen));
    return reinterpret_cast<Function>(kernel);
}

Product::Product(Matrix a, std::optional<Matrix> const &b, spec::Capability const &capability, unsigned threads)
    : a_(std::move(a)), columns_(b ? b->rows : a_.rows), symmetric_(!b), mask_(capability.mask()) {
    if (a_.rows != 0 && columns_ != 0) pack(b ? *b : a_, threads);
}

void Product::pack(Matrix const &b, unsigned threads) {
    nk_size_t bytes = 0;
    check(find<nk_dots_pack_size_punned_t>(nk_kernel_dots_pack_size_k)(b.rows, b.depth, &bytes));
    pack_ = allocate_buffer(bytes, "the packed matrix");

    constexpr std::uint64_t window = std::uint64_t{16} * spec::default_panel_columns;
    auto const pack_window = find<nk_dots_pack_punned_t>(nk_kernel_dots_pack_k);
    run_tasks(divide_up(b.rows, window), threads, [&](std::uint64_t task, unsigned) {
        check(pack_window(b.row(0), b.rows, b.depth, b.stride(), pack_.get(), task * window, (task + 1) * window,
                          nullptr));
    });
}

std::vector<Workspace> Product::make_workspaces(Tiling const &tiling) const {
    std::uint64_t const rows = tiling.largest().rows;
    nk_size_t packed = 0, triangle = 0;
    check(find<nk_dots_packed_workspace_size_punned_t>(nk_kernel_dots_packed_workspace_size_k)(rows, columns_, a_.depth,
                                                                                               &packed));
    if (symmetric_)
        check(find<nk_dots_symmetric_workspace_size_punned_t>(nk_kernel_dots_symmetric_workspace_size_k)(
            rows, a_.depth, 0, rows, &triangle));

    std::vector<Workspace> workspaces(tiling.threads());
    if (std::uint64_t const bytes = std::max(packed, triangle))
        for (Workspace &workspace : workspaces) workspace = {allocate_buffer(bytes, "a workspace"), bytes};
    return workspaces;
}

void Product::compute(Tile const &tile, void *cells, std::uint64_t stride, Workspace const &workspace) const {
    check(nk_jit_packed_columns(nk_kernel_dots_packed_k, static_cast<nk_dtype_t>(a_.dtype->code),
                                a_.row(tile.rows.begin), pack_.get(), cells, tile.rows.size(), columns_, a_.depth,
                                a_.stride(), stride, tile.columns.begin, tile.columns.end, workspace.memory.get(),
                                workspace.bytes, mask_, nullptr));
}

void Product::compute_triangle(Range rows, void *cells, std::uint64_t stride, Workspace const &workspace) const {
    auto const symmetric = find<nk_dots_symmetric_punned_t>(nk_kernel_dots_symmetric_k);
    check(symmetric(a_.row(rows.begin), rows.size(), a_.depth, a_.stride(), cells, stride, 0, rows.size(),
                    workspace.memory.get(), workspace.bytes, nullptr));
}

} // namespace nkjit::command
