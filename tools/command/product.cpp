#include "tools/command/product.hpp"

#include "ir/spec/rounding.hpp"
#include "tools/command/memory.hpp"
#include "tools/command/options.hpp"
#include "tools/command/parallel.hpp"

namespace nkjit::command {
namespace {

/// Large enough to be worth a launch and a wait.
constexpr Extent gpu_tile{1024, 2048};

/// How many rows of `matrix` to send to a GPU at once.
std::uint64_t rows_to_send(Matrix const &matrix) {
    constexpr std::uint64_t bytes = std::uint64_t{16} << 20;
    return std::max<std::uint64_t>(bytes / std::max<std::uint64_t>(matrix.stride, 1) / granule, 1) * granule;
}

} // namespace

Product::Product(Recipe recipe, Matrix a, std::optional<Matrix> const &b, spec::Capability const &capability,
                 unsigned threads)
    : recipe_(std::move(recipe)), a_(std::move(a)), columns_(b ? b->rows : a_.rows), symmetric_(!b),
      capability_(capability), kernels_(common::find_kernels(metric(), *recipe_.formula.b, capability)),
      pack_columns_(capability.is_gpu() ? rows_to_send(b ? *b : a_) : columns_) {
    if (a_.rows != 0 && columns_ != 0) pack(b ? *b : a_, threads);
}

// A GPU's kernels for different shapes may sum in different orders. With its edges filled out, every tile of a product
// runs the same kernel, so that a cell's bits do not depend on the tiling, and equal rows tie.
std::uint64_t Product::filled_out(std::uint64_t count, std::uint64_t whole) const {
    static_assert(spec::row_classes.back().least <= granule && spec::column_classes.back().least <= granule);
    return capability_.is_gpu() && whole > granule ? round_up(count, granule) : count;
}

void Product::pack(Matrix const &b, unsigned threads) {
    for (std::uint64_t first = 0; first < columns_; first += pack_columns_) {
        Range const held{first, std::min(first + pack_columns_, columns_)};
        std::uint64_t const columns = filled_out(held.size(), columns_);
        nk_size_t bytes = 0;
        check(kernels_.pack_size(columns, b.depth, &bytes));
        packs_.push_back({held, columns, allocate_on(capability_, bytes, "the packed matrix")});
    }

    // Threads share out a CPU's one pack by windows. A GPU gets each of its packs in one call.
    std::uint64_t const window = capability_.is_gpu() ? pack_columns_ : 16 * granule;
    std::uint64_t const tasks = ceil_div(columns_, window);
    std::vector<Channel> channels;
    while (channels.size() != std::min<std::uint64_t>(threads, tasks)) channels.emplace_back(capability_);
    run_tasks(tasks, threads, [&](std::uint64_t task, unsigned worker) {
        Pack const &part = packs_[task * window / pack_columns_];
        std::uint64_t const begin = task * window - part.held.begin;
        Channel &channel = channels[worker];
        Matrix const source = channel.send(b.slice(part.held), part.columns);
        check(kernels_.pack(source.operand(), part.columns, b.depth, source.stride, part.memory.get(), begin,
                            begin + window, channel.stream()));
        channel.finish();
    });
}

Tiling Product::make_tiling(Extent cpu_tile, unsigned threads) const {
    Extent const gpu{std::min(gpu_tile.rows, rows_to_send(a_)), gpu_tile.columns};
    return {extent(), capability_.is_gpu() ? gpu : cpu_tile, symmetric_, threads};
}

std::vector<Workspace> Product::make_workspaces(Tiling const &tiling) const {
    std::uint64_t const rows = filled_out(tiling.largest().rows, a_.rows);
    nk_size_t packed = 0, triangle = 0;
    Recipe::Vectors vectors{};
    nk_jit_formula_t const formula = recipe_.at(0, 0, vectors);
    check(nk_jit_fused_workspace_size(&formula, rows, a_.depth, capability_.mask(), &packed));
    if (has_triangles()) check(kernels_.symmetric_workspace_size(rows, a_.depth, 0, rows, &triangle));

    std::uint64_t const bytes = std::max(packed, triangle);
    std::vector<Workspace> workspaces;
    while (workspaces.size() != tiling.threads())
        workspaces.push_back(
            {bytes != 0 ? allocate_on(capability_, bytes, "a workspace") : nullptr, bytes, Channel(capability_)});
    return workspaces;
}

void Product::for_each_piece(Tile const &tile, Channel &channel,
                             std::function<void(Piece const &)> const &visit) const {
    Matrix const a = channel.send(a_.slice(tile.rows), filled_out(tile.rows.size(), a_.rows));
    for (std::uint64_t first = tile.columns.begin; first != tile.columns.end;) {
        Pack const &part = packs_[first / pack_columns_];
        Range const held{first, std::min(tile.columns.end, part.held.end)};
        std::uint64_t const begin = first - part.held.begin;
        Recipe::Vectors vectors{};
        visit({part,
               recipe_.at(tile.rows.begin, part.held.begin, vectors),
               a,
               held,
               {begin, begin + filled_out(held.size(), columns_)}});
        first = held.end;
    }
}

void Product::compute(Tile const &tile, void *cells, std::uint64_t stride, Workspace &workspace) const {
    spec::Dtype const &result = result_dtype();
    Channel &channel = workspace.channel;
    for_each_piece(tile, channel, [&](Piece const &piece) {
        auto const &[part, formula, a, held, window] = piece;
        char *const corner = static_cast<char *>(cells) + result.bytes(held.begin - tile.columns.begin);
        Block const c = channel.expect({corner, tile.rows.size(), result.bytes(held.size()), stride}, a.rows,
                                       result.bytes(window.size()));
        check(nk_jit_fused_packed(&formula, a.operand(), part.memory.get(), c.address, a.rows, part.columns, a.depth,
                                  a.stride, c.stride, window.begin, window.end, workspace.memory.get(), workspace.bytes,
                                  capability_.mask(), channel.stream()));
        channel.finish();
    });
    if (symmetric_ && metric() != spec::Metric::dots) clear_diagonal(tile, static_cast<char *>(cells), stride);
}

void Product::search(Tile const &tile, Query const &query, Found found, Workspace &workspace,
                     std::function<void(std::uint64_t)> const &take) const {
    for_each_piece(tile, workspace.channel, [&](Piece const &piece) {
        auto const call = [&](auto function, auto... results) {
            nk_u8_t const *const allowed = query.allowed ? query.allowed + piece.pack.held.begin / 8 : nullptr;
            check(function(&piece.formula, piece.a.operand(), piece.pack.memory.get(), piece.a.rows, piece.pack.columns,
                           piece.a.depth, piece.a.stride, piece.window.begin, piece.window.end, allowed, results...,
                           workspace.memory.get(), workspace.bytes, capability_.mask(), workspace.channel.stream()));
        };
        if (query.threshold)
            call(nk_jit_within, *query.threshold, query.places, found.indices, found.values, found.counts);
        else
            call(nk_jit_top_k, query.places, found.indices, found.values);
        workspace.channel.finish();
        take(piece.pack.held.begin);
    });
}

void Product::clear_diagonal(Tile const &tile, char *cells, std::uint64_t stride) const {
    std::uint64_t const bytes = result_dtype().bytes(), end = std::min(tile.rows.end, tile.columns.end);
    for (std::uint64_t row = std::max(tile.rows.begin, tile.columns.begin); row < end; ++row)
        std::fill_n(cells + (row - tile.rows.begin) * stride + (row - tile.columns.begin) * bytes, bytes, 0);
}

void Product::compute_triangle(Range rows, void *cells, std::uint64_t stride, Workspace const &workspace) const {
    Matrix const a = a_.slice(rows);
    check(kernels_.symmetric(a.operand(), a.rows, a.depth, a.stride, cells, stride, 0, rows.size(),
                             workspace.memory.get(), workspace.bytes, nullptr));
}

} // namespace nkjit::command
