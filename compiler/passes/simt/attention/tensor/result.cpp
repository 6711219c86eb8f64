#include "compiler/passes/simt/attention/tensor/result.hpp"

#include "compiler/passes/encode.hpp"
#include "compiler/passes/simt/attention/source.hpp"
#include "compiler/passes/simt/bytes.hpp"

namespace nkjit::simt::attention::tensor {
namespace {

mlir::Value fetch_one(OwnedTile const &own, std::variant<tile::Plane, mlir::Value> side, Int index, Int channel) {
    Directory const directory(own.group); // Read again, so that it takes no registers until now.
    OwnedTile const tile{own.group, directory, own.owner, own.segment, own.tokens, own.keys, own.owned};
    Int const first = round_down(index, spec::page_keys);
    auto const *const plane = std::get_if<tile::Plane>(&side);
    Source const source =
        plane ? cached_from(tile, *plane, first, spec::page_keys) : rows_from(tile, std::get<mlir::Value>(side), first);
    bool const runs_down = source.order == Source::Order::values;
    Int const place = (runs_down ? index : channel) % source.run;
    Values const run =
        runs_down ? source.fetch(index - first - place, channel) : source.fetch(index - first, channel - place);
    mlir::Value value = run.front();
    for (unsigned code = 1; code != run.size(); ++code) value = tile.group.choose(equal(place, code), run[code], value);
    return value;
}

} // namespace

Int Result::is_within_depth(std::int64_t column) const {
    AttentionProblem const &problem = group_.form.problem;
    return problem.depth == team_.schedule.channels(problem) ? emitter_.flag(true)
                                                             : first_channel() + column < group_.depth;
}

llvm::SmallVector<Int, 4> Result::addresses() const {
    llvm::SmallVector<Int, 4> rows;
    for (unsigned row = 0; row != team_.rows; ++row)
        rows.push_back(team_.tile.address_in(matrix_, own_[row].index) + widen(first_channel()) * float_bytes);
    return rows;
}

Values Result::with_earlier_laps(Span const &lap, Values const &sums, mlir::ValueRange fading) const {
    auto const added = [&] {
        auto const rows = addresses();
        Values totals;
        for (auto const [cell, sum] : llvm::enumerate(sums)) {
            unsigned const row = team_.order.row_of(cell, sums.size());
            std::int64_t const column = team_.order.column_of(cell, sums.size());
            mlir::Value const earlier = LoadOrOp::create(emitter_, emitter_.getF32Type(), is_within_depth(column),
                                                         rows[row] + column * float_bytes, group_.real(0));
            totals.push_back(emitter_.multiply_add(earlier, fading.empty() ? group_.real(1) : fading[row], sum, true));
        }
        return totals;
    };
    return emitter_.either(lap.is_first, [&] { return sums; }, added);
}

void Result::store(mlir::ValueRange sums) const {
    auto const rows = addresses();
    auto const store_by = [&](std::size_t count) {
        for (unsigned row = 0; row != team_.rows; ++row)
            emitter_.when(own_[row].exists, [&] {
                for (std::size_t cell = 0; cell != sums.size(); cell += count) {
                    if (team_.order.row_of(cell, sums.size()) != row) continue;
                    std::int64_t const column = team_.order.column_of(cell, sums.size());
                    emitter_.when(is_within_depth(column), [&] {
                        store_aligned(sums.slice(cell, count), rows[row] + column * float_bytes, count * float_bytes);
                    });
                }
            });
    };
    // The invocations of a row then write whole sectors of the cache.
    std::int64_t const together = std::min(team_.order.run, Memory::piece_words);
    Int const stride = emitter_.integer(group_.arguments.words(matrix_).stride);
    Int const has_runs = is_aligned(group_.address_of(matrix_) | stride, together * float_bytes);
    emitter_.when(has_runs, [&] { store_by(together); });
    emitter_.when(~has_runs, [&] { store_by(1); });
}

void Result::restore_specials(std::variant<tile::Plane, mlir::Value> streamed) const {
    if (!group_.form.problem.dtype->is_float()) return;
    OwnedTile const &tile = team_.tile;
    auto const restore = [&](Int own, Int channel) {
        Int const address = tile.address_in(matrix_, own) + widen(channel) * float_bytes;
        Interval const seen = tile.seen_by(own);
        std::int64_t const step = team_.schedule.step();
        emitter_.walk("index", seen.begin, seen.end, {}, [&](Int index, mlir::ValueRange) {
            mlir::Value const value = fetch_one(tile, streamed, index, channel);
            emitter_.when(magnitude_of(bits_of(emitter_, value)) >= infinity_code(spec::f32),
                          [&] { StoreOp::create(emitter_, emitter_.add(group_.load_float(address), value), address); });
            return Values{
                select(team_.is_edge(round_down(index, step)), index + 1, round_down(tile.seen_by_all().end, step))};
        });
    };
    // Producers may be raising it for the next tile.
    Int const alarm = emitter_.integer(
        SharedOrOp::create(emitter_, emitter_.getI32Type(), team_.space.alarm().like(0), team_.space.alarm()));
    emitter_.when((alarm > 0) & own_.front().exists, [&] {
        Int const first = own_.front().index;
        Int const end = min(first + team_.schedule.each.rows, tile.owned.end);
        emitter_.loop("row", first, end, first.like(team_.order.rows_apart), [&](Int own) {
            emitter_.loop("cell", group_.word(team_.sum_count / team_.rows), 1, [&](Int cell) {
                Int const channel = first_channel() + team_.order.column_at(cell);
                emitter_.when(channel < group_.depth, [&] { restore(own, channel); });
            });
        });
    });
}

} // namespace nkjit::simt::attention::tensor
