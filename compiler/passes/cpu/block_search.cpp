#include "compiler/passes/cpu/block_search.hpp"

#include "compiler/passes/cpu/vector_moves.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/leaders.hpp"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

constexpr std::int64_t panel_columns = Blocking::panel_columns;
static_assert(panel_columns == 64, "A panel's columns are the bits of a word");

} // namespace

class BlockedSearch::Row : public Leaders {
  public:
    Row(Blocking &blocking, Int row)
        : Leaders(blocking.emitter, blocking.form.search), index(row), emitter_(blocking.emitter),
          dtype_(*blocking.problem.result), values_(start(blocking.operand(blocking.form.destination))),
          columns_(start(blocking.operand(blocking.form.search.getIndices()))) {}

    Int const index;

    mlir::Value value_at(Address values, Int place) const {
        return emitter_.load(tile::number_type(emitter_.getContext(), dtype_), values + bytes_of(place, dtype_));
    }
    mlir::Value worst() const { return value_at(values_, index.like(0)); }

  private:
    Address start(Operand const &matrix) const { return matrix.address + index * matrix.stride; }

    Entry load(Int place) override {
        return {value_at(values_, place),
                emitter_.integer(emitter_.load(emitter_.getI64Type(), columns_ + bytes_of(place, spec::i64)))};
    }

    void store(Int place, Entry const &entry) override {
        emitter_.store(entry.value, values_ + bytes_of(place, dtype_));
        emitter_.store(entry.column, columns_ + bytes_of(place, spec::i64));
    }

    CpuEmitter &emitter_;
    spec::Dtype const &dtype_;
    Address values_, columns_;
};

Address BlockedSearch::count_of(Int row) {
    return blocking_.operand(op_.getCounts()).address + bytes_of(row, spec::u64);
}

Int BlockedSearch::is_counting() { return emitter_.is_set(blocking_.operand(op_.getCounts()).address); }

void BlockedSearch::begin(Interval const &rows) {
    if (!op_) return;
    emitter_.loop("row", rows.begin, rows.end, emitter_.constant(1), [&](Int index) {
        Row row(blocking_, index);
        row.clear({index.like(0), row.places()});
        emitter_.when(is_counting(), [&] { emitter_.store(index.like(0), count_of(index)); });
    });
}

void BlockedSearch::end(Interval const &rows) {
    if (!op_) return;
    emitter_.loop("row", rows.begin, rows.end, emitter_.constant(1), [&](Int index) {
        Row row(blocking_, index);
        row.sort({index.like(0), row.places()});
    });
}

Int BlockedSearch::allowed_in(Int panel_begin) {
    Int const all = emitter_.constant(-1);
    if (!op_) return all;
    Interval const window = Interval::of(emitter_, blocking_.form.columns);
    Int const first = max(window.begin - panel_begin, 0), end = min(window.end - panel_begin, panel_columns);
    Address const bitmap = blocking_.operand(op_.getAllowed()).address;
    auto const add_byte = [&](Int byte, mlir::ValueRange before) -> Values {
        Int const bits = emitter_.integer(emitter_.load(emitter_.getI8Type(), bitmap + (panel_begin / 8 + byte)));
        return {emitter_.integer(before.front()) | resized(bits, 64) << (byte.like(56) - byte * 8)};
    };
    auto const read = [&] {
        return emitter_.fold("byte", first / 8, ceil_div(end, 8), 1, all.like(0).value(), add_byte);
    };
    Values const given = emitter_.either(emitter_.is_set(bitmap), read, [&] { return Values{all}; });
    return emitter_.integer(given.front()) & (all >> first) & (all << (end.like(panel_columns) - end));
}

void BlockedSearch::offer_each(Row &row, Address results, mlir::Value bound, Int panel_begin, Int allowed) {
    spec::Dtype const &dtype = *blocking_.problem.result;
    std::int64_t const lanes = blocking_.schedule.lanes();
    mlir::VectorType const type = emitter_.numbers(dtype, lanes);
    auto const offer = [&](Int column) {
        mlir::Value const value = row.value_at(results, column);
        emitter_.when(((allowed << column) < 0) & row.reaches(value, bound), [&] {
            emitter_.when(is_counting(), [&] {
                Address const count = count_of(row.index);
                emitter_.store(emitter_.integer(emitter_.load(emitter_.getI64Type(), count)) + 1, count);
            });
            row.offer({value, panel_begin + column});
        });
    };
    emitter_.loop("vector", emitter_.constant(panel_columns), lanes, [&](Int first) {
        mlir::Value const values = emitter_.load(type, results + bytes_of(first, dtype));
        Int const has_allowed = ((allowed << first) >> (panel_columns - lanes)) > 0;
        emitter_.when(has_allowed & any_of(row.reaches(values, emitter_.splat(bound, type))),
                      [&] { emitter_.loop("column", first, first + lanes, first.like(1), offer); });
    });
}

void BlockedSearch::sift(Interval const &rows, Int panel_begin, Int allowed, View const &sums) {
    Problem const &problem = blocking_.problem;
    std::int64_t const lanes = blocking_.schedule.lanes();
    bool const sums_are_results = !problem.has_epilogue && !blocking_.schedule.selection.is_compensated();
    // A bare comparison is so short that a loop would double it.
    std::int64_t const at_once = sums_are_results ? panel_columns : 2 * lanes;
    emitter_.loop("row", rows.size(), 1, [&](Int in_block) {
        Row row(blocking_, rows.begin + in_block);
        Address const row_sums = sums.address + in_block * sums.stride;
        Address const results = sums_are_results ? row_sums : blocking_.buffer(blocking_.scratch.edge_results);
        mlir::Value const bound =
            emitter_.either(
                        is_counting(), [&] { return Values{op_.getLimit()}; }, [&] { return Values{row.worst()}; })
                .front();
        mlir::Value const bounds = emitter_.splat(bound, emitter_.numbers(*problem.result, lanes));
        Values const of_row = epilogue_.row_values(in_block);
        auto const compare = [&](Int first, mlir::ValueRange before) -> Values {
            Int reached = emitter_.integer(before.front());
            for (std::int64_t lane = 0; lane != at_once; lane += lanes) {
                Int const column = first + lane;
                mlir::Value const values = epilogue_.results_of(row_sums + column * blocking_.scratch.total_bytes,
                                                                of_row, epilogue_.column_values(column));
                if (!sums_are_results) emitter_.store(values, results + bytes_of(column, *problem.result));
                reached = reached | row.reaches(values, bounds);
            }
            return {reached};
        };
        mlir::Value const none = emitter_.constant(emitter_.integers(1, lanes), 0);
        Values const reached = at_once == panel_columns
                                   ? compare(emitter_.constant(0), none)
                                   : emitter_.fold("column", emitter_.constant(panel_columns), at_once, none, compare);
        emitter_.when(any_of(emitter_.integer(reached.front())),
                      [&] { offer_each(row, results, bound, panel_begin, allowed); });
    });
}

} // namespace nkjit::cpu
