#include "compiler/passes/simt/search.hpp"

#include "compiler/passes/encode.hpp"
#include "compiler/passes/leaders.hpp"
#include "compiler/passes/simt/bytes.hpp"

namespace nkjit::simt {
namespace {

constexpr std::int64_t index_bytes = 8;

std::int64_t bytes_of(spec::Dtype const &dtype) { return dtype.bits / 8; }

mlir::Value load_number(Int address, spec::Dtype const &dtype) {
    Emitter &emitter = address.emitter();
    return LoadOp::create(emitter, tile::number_type(emitter.getContext(), dtype), address, /*byte=*/false);
}

} // namespace

class Search::Row : public Leaders {
  public:
    Row(Search const &search, Int row)
        : Leaders(search.emitter_, search.op_), values(start(search, search.op_.getValues(), row)),
          columns_(start(search, search.op_.getIndices(), row)), dtype_(search.dtype_) {}

    Int const values;

  private:
    static Int start(Search const &search, mlir::Value matrix, Int row) {
        return search.address_of(matrix) + row * search.emitter_.integer(search.arguments_.words(matrix).stride);
    }

    Entry load(Int place) override {
        return {load_number(values + place * bytes_of(dtype_), dtype_),
                load_integer(columns_ + place * index_bytes, 64)};
    }

    void store(Int place, Entry const &entry) override {
        StoreOp::create(place.emitter(), entry.value, values + place * bytes_of(dtype_));
        StoreOp::create(place.emitter(), entry.column, columns_ + place * index_bytes);
    }

    Int columns_;
    spec::Dtype const &dtype_;
};

Search::Search(Emitter &emitter, GridForm const &form, Arguments const &arguments, GpuTarget const &target,
               std::int64_t depth_span)
    : emitter_(emitter), op_(form.search), arguments_(arguments), dtype_(*form.problem.result),
      rows_(Interval::of(emitter, form.rows)), columns_(Interval::of(emitter, form.columns)),
      spans_(target.capability(), dtype_, rows_.size(), columns_.size(), emitter.integer(op_.getPlaces()),
             max(ceil_div(emitter.integer(form.depth), depth_span), 1)),
      span_(resized(position(emitter, Position::span), 64)), in_window_(span_),
      carry_(emitter.integer(CarryOp::create(emitter, emitter.getI64Type()))),
      is_counting_(~equal(address_of(op_.getCounts()), 0)), window_(columns_) {
    Int const since_clears = resized(max(span_ - spans_.clears, 0), 32);
    Int const each = resized(spans_.multiplies + spans_.merges, 32);
    Int const number = resized(since_clears / each, 64);
    in_window_ = resized(since_clears % each, 64);
    Int const begin = columns_.begin + spec::SearchSpans<Int>::window_begin(number);
    window_ = {begin, min(columns_.begin + spec::SearchSpans<Int>::window_begin(number + 1), columns_.end)};
}

Interval Search::piece(Int number, Int end) const {
    Int const first = number * spans_.piece;
    return {first, min(first + spans_.piece, end)};
}

Int Search::count_address(Int row) const { return address_of(op_.getCounts()) + row * index_bytes; }

Int Search::counter_address(Int row) const {
    return carry_ + (row - rows_.begin) * spec::SearchSpans<Int>::counter_bytes;
}

Int Search::candidate_address(Int row, Int number) const {
    Int const index = (row - rows_.begin) * spans_.capacity + number;
    return carry_ + spans_.candidates_offset + index * spec::SearchSpans<Int>::candidate_bytes(dtype_);
}

mlir::Value Search::bound(Int row) const {
    mlir::Value const limit = op_.getLimit();
    return LoadOrOp::create(emitter_, limit.getType(), ~is_counting_, Row(*this, row).values, limit);
}

void Search::propose(Int row, Int column, mlir::Value value, mlir::Value bound) const {
    emitter_.when(Row(*this, row).reaches(value, bound), [&] {
        // With no bitmap, any byte that can be read stands in for it.
        Int const bitmap = address_of(op_.getAllowed()), has_none = equal(bitmap, 0);
        Int const bits = load_integer(select(has_none, carry_, bitmap + column / 8), 8);
        emitter_.when(has_none | ((bits << resized(column % 8, 32) & 0x80) > 0), [&] {
            Int const number = emitter_.integer(
                AtomicAddOp::create(emitter_, bits.value().getType(), bits.like(1), counter_address(row)));
            Int const candidate = candidate_address(row, resized(number, 64));
            StoreOp::create(emitter_, value, candidate);
            StoreOp::create(emitter_, resized(column - window_.begin, 32), candidate + bytes_of(dtype_));
        });
    });
}

void Search::merge(Row &leaders, Int row) const {
    Int const number = in_window_ - spans_.multiplies;
    Int const count = resized(load_integer(counter_address(row)), 64);
    Interval const some = piece(number, count);
    emitter_.loop("candidate", some.begin, some.end, count.like(1), [&](Int index) {
        Int const candidate = candidate_address(row, index);
        mlir::Value const value = load_number(candidate, dtype_);
        leaders.offer({value, window_.begin + resized(load_integer(candidate + bytes_of(dtype_)), 64)});
    });
    emitter_.when(equal(number + 1, spans_.merges), [&] {
        StoreOp::create(emitter_, resized(count.like(0), 32), counter_address(row));
        emitter_.when(is_counting_, [&] {
            Int const address = count_address(row);
            mlir::Value const before =
                LoadOrOp::create(emitter_, count.value().getType(), is_counting_, address, count);
            StoreOp::create(emitter_, emitter_.integer(before) + count, address);
        });
    });
}

void Search::tend(Int row) const {
    Row leaders(*this, row);
    emitter_.when(span_ < spans_.clears, [&] {
        leaders.clear(piece(span_, leaders.places()));
        StoreOp::create(emitter_, resized(row.like(0), 32), counter_address(row));
        emitter_.when(is_counting_, [&] { StoreOp::create(emitter_, row.like(0), count_address(row)); });
    });
    emitter_.when(in_windows(), [&] { merge(leaders, row); });
    emitter_.when(span_ >= spans_.first_sort(),
                  [&] { leaders.sort(piece(span_ - spans_.first_sort(), leaders.places())); });
}

} // namespace nkjit::simt
