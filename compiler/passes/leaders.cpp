#include "compiler/passes/leaders.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <cmath>

namespace nkjit {

namespace arith = mlir::arith;

Leaders::Leaders(Emitter &emitter, tile::KeepBestOp search)
    : emitter_(emitter), dtype_(tile::memory_dtype(search.getValues().getType())),
      prefers_largest_(search.getBest() == tile::Best::largest), places_(emitter.integer(search.getPlaces())) {}

Int Leaders::reaches(mlir::Value value, mlir::Value bound) const {
    if (prefers_largest_) std::swap(value, bound);
    if (dtype_.is_float())
        return emitter_.integer(arith::CmpFOp::create(emitter_, arith::CmpFPredicate::OLE, value, bound));
    auto const predicate = dtype_.is_signed_integer() ? arith::CmpIPredicate::sle : arith::CmpIPredicate::ule;
    return emitter_.integer(arith::CmpIOp::create(emitter_, predicate, value, bound));
}

Int Leaders::beats(Entry const &entry, Entry const &other) const {
    Int const is_earlier =
        emitter_.integer(arith::CmpIOp::create(emitter_, arith::CmpIPredicate::ult, entry.column, other.column));
    return reaches(entry.value, other.value) & (is_earlier | ~reaches(other.value, entry.value));
}

void Leaders::clear(Interval const &some_places) {
    mlir::Type const type = tile::number_type(emitter_.getContext(), dtype_);
    std::int64_t const least = dtype_.is_signed_integer() ? INT64_MIN >> (64 - dtype_.bits) : 0;
    mlir::Value const worst = dtype_.is_float() ? emitter_.real(type, prefers_largest_ ? -HUGE_VAL : HUGE_VAL)
                                                : emitter_.constant(type, prefers_largest_ ? least : ~least);
    emitter_.loop("place", some_places.begin, some_places.end, places_.like(1),
                  [&](Int place) { store(place, {worst, place.like(-1)}); });
}

void Leaders::replace_top(Entry const &entry, Int size) {
    auto const descend = [&](Int left, mlir::ValueRange before) -> Values {
        Int const hole = emitter_.integer(before.front()), right = min(left + 1, size - 1);
        Entry const first = load(left), second = load(right);
        Int const takes_right = beats(first, second);
        Int const child = select(takes_right, right, left);
        Entry const worse{arith::SelectOp::create(emitter_, takes_right, second.value, first.value),
                          select(takes_right, second.column, first.column)};
        Int const sinks = beats(entry, worse);
        emitter_.when(sinks, [&] { store(hole, worse); });
        return {select(sinks, child * 2 + 1, size), select(sinks, child, hole)};
    };
    store(emitter_.integer(emitter_.walk("child", size.like(1), size, size.like(0).value(), descend).front()), entry);
}

void Leaders::offer(Entry const &entry) {
    emitter_.when(places_ > 0,
                  [&] { emitter_.when(beats(entry, load(places_.like(0))), [&] { replace_top(entry, places_); }); });
}

void Leaders::sort(Interval const &steps) {
    emitter_.loop("step", steps.begin, min(steps.end, places_ - 1), places_.like(1), [&](Int step) {
        Int const last = places_ - 1 - step;
        Entry const displaced = load(last);
        store(last, load(last.like(0)));
        replace_top(displaced, last);
    });
}

} // namespace nkjit
