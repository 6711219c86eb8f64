#include "tools/command/top_k.hpp"

#include "ir/spec/rounding.hpp"
#include "tools/command/memory.hpp"

#include <cstring>
#include <limits>
#include <mutex>
#include <utility>

namespace nkjit::command {
namespace {

/// Tall enough that B is read from memory rarely, and wide enough that few of a tile's cells are among its best.
constexpr Extent preferred_tile{768, 1 << 17};

/// Owns the results of some rows.
struct Places {
    std::uint64_t count, value_bytes;
    std::shared_ptr<char> indices, values, counts;

    Places(spec::Capability const &capability, std::uint64_t rows, std::uint64_t places, spec::Dtype const &result)
        : count(places), value_bytes(result.bytes()),
          indices(allocate_on(capability, rows * places * sizeof(nk_i64_t), "the best columns")),
          values(allocate_on(capability, rows * places * value_bytes, "the best cells")),
          counts(allocate_on(capability, rows * sizeof(nk_u64_t), "the counts")) {}

    Found from(std::uint64_t row) const {
        return {reinterpret_cast<nk_i64_t *>(indices.get()) + row * count, values.get() + row * count * value_bytes,
                reinterpret_cast<nk_u64_t *>(counts.get()) + row};
    }
};

/// Tiles are whole panels, and a GPU's are filled out past the last column, so a bitmap keeps the surplus out.
std::shared_ptr<char> bitmap_for(TopK const &top, Product const &product) {
    std::uint64_t const columns = product.extent().columns;
    if (top.columns.size() == columns && (top.allowed || !product.capability().is_gpu())) return top.allowed;
    std::uint64_t const bytes = (columns + granule) / 8 + 1;
    std::shared_ptr<char> bits = allocate_on(product.capability(), bytes, "a bitmap");
    for (std::uint64_t byte = 0; byte != bytes; ++byte) {
        auto const from = [&](std::uint64_t column) {
            return 0xFF >> (std::clamp(column, 8 * byte, 8 * byte + 8) - 8 * byte);
        };
        int const in_range = from(top.columns.begin) ^ from(top.columns.end);
        bits.get()[byte] = static_cast<char>(top.allowed && in_range ? top.allowed.get()[byte] & in_range : in_range);
    }
    return bits;
}

Places search(Product const &product, Range columns, Query const &query, unsigned threads) {
    spec::Dtype const &result = product.result_dtype();
    std::uint64_t const rows = product.extent().rows;
    Places best(spec::capabilities.front(), rows, query.places, result);
    std::fill_n(best.from(0).indices, rows * query.places, -1);
    std::fill_n(best.from(0).values, result.bytes(rows * query.places), 0);
    std::fill_n(best.from(0).counts, rows, 0);

    Tiling const tiling = product.make_tiling(preferred_tile, threads);
    std::vector<Workspace> workspaces = product.make_workspaces(tiling);
    std::vector<Places> fresh;
    while (fresh.size() != workspaces.size())
        fresh.emplace_back(product.capability(), round_up(tiling.largest().rows, granule), query.places, result);

    std::vector<std::mutex> bands(ceil_div(rows, granule));
    tiling.run([&](Tile tile, unsigned worker) {
        tile.columns = {std::max(tile.columns.begin, columns.begin / granule * granule),
                        std::min(tile.columns.end, round_up(columns.end, granule))};
        if (tile.columns.begin >= tile.columns.end) return;
        Found const found = fresh[worker].from(0), kept = best.from(tile.rows.begin);
        product.search(tile, query, found, workspaces[worker], [&](std::uint64_t first_column) {
            std::scoped_lock const lock(bands[tile.rows.begin / granule]);
            check(nk_jit_merge_top_k(common::kinds_of(product.metric()).packed, code_of(result), tile.rows.size(),
                                     query.places, kept.indices, kept.values, found.indices, found.values,
                                     static_cast<nk_i64_t>(first_column)));
            for (std::uint64_t row = 0; query.threshold && row != tile.rows.size(); ++row)
                kept.counts[row] += found.counts[row];
        });
    });
    return best;
}

void write_row(Places const &best, std::uint64_t row, spec::Dtype const &result, TopK const &top) {
    static constexpr double wide_nan = std::numeric_limits<double>::quiet_NaN();
    static constexpr float nan = std::numeric_limits<float>::quiet_NaN(), zero = 0;
    void const *const filler = result == spec::f64 ? static_cast<void const *>(&wide_nan)
                               : result.is_float() ? &nan
                                                   : &zero;
    Found const found = best.from(row);
    for (std::uint64_t place = 0, from = 0; place != top.places; ++place, ++from) {
        if (top.exclude_self && from < best.count && std::cmp_equal(found.indices[from], row)) ++from;
        bool const is_filled = from < best.count && found.indices[from] >= 0;
        std::uint64_t const cell = row * top.places + place;
        top.indices[cell] = is_filled ? found.indices[from] : -1;
        if (top.scores)
            std::memcpy(top.scores + result.bytes(cell), is_filled ? found.values + result.bytes(from) : filler,
                        result.bytes());
    }
    if (top.counts) top.counts[row] = static_cast<std::int64_t>(*found.counts);
}

} // namespace

std::uint64_t write_top_k(Product const &product, TopK const &top, unsigned threads) {
    auto const [rows, columns] = product.extent();
    std::shared_ptr<char> const allowed = bitmap_for(top, product);
    std::uint64_t const places = std::clamp<std::uint64_t>(columns, 1, top.places + (top.exclude_self ? 1 : 0));
    Places const best =
        search(product, top.columns, {places, top.threshold, reinterpret_cast<nk_u8_t *>(allowed.get())}, threads);

    std::uint64_t crowded = 0;
    for (std::uint64_t row = 0; row != rows; ++row) {
        write_row(best, row, product.result_dtype(), top);
        Found const found = best.from(row);
        bool const counts_itself =
            top.exclude_self && std::ranges::count(std::span(found.indices, places), static_cast<nk_i64_t>(row)) != 0;
        crowded += *found.counts > top.places + (counts_itself ? 1 : 0) ? 1 : 0;
    }
    return crowded;
}

} // namespace nkjit::command
