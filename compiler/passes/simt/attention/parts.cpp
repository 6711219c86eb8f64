#include "compiler/passes/simt/attention/parts.hpp"

#include "compiler/passes/exponential.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {
namespace {

/// A merge waits for memory once for this many parts.
constexpr unsigned parts_at_once = 16;

Values flat(Partial const &partial) {
    Values values{partial.largest, partial.total};
    values.append(partial.sums);
    return values;
}

Partial partial_from(mlir::ValueRange values) { return {values[0], values[1], values.drop_front(2)}; }

} // namespace

Parts::Parts(OwnedTile const &tile, Softmax const &softmax)
    : tile_(tile), softmax_(softmax), seen_{tile.seen_by(group_.word(0)).begin, narrow(tile.keys)},
      origin_(round_down(seen_.begin, spec::page_keys)),
      length_(max(ceil_div(seen_.end - origin_, spec::most_parts(group_.head_slices()) * spec::part_multiple), 1) *
              spec::part_multiple),
      count_(max(ceil_div(seen_.end - origin_, length_), 1)),
      takers_(spec::part_takers(group_.position(Position::workgroups) * group_.head_slices())) {}

void Parts::for_each(llvm::function_ref<void(Int, Interval const &)> body) const {
    emitter_.loop("part", group_.taker, count_, takers_, [&](Int number) {
        Int const begin = origin_ + number * length_;
        body(number, {begin, min(begin + length_, seen_.end)});
    });
}

Partial Parts::combine(llvm::ArrayRef<Partial> partials) const {
    Partial whole{softmax_.lowest(), group_.real(0), Values(Partial::channels, group_.real(0))};
    for (Partial const &partial : partials) whole.largest = emit_greater(emitter_, partial.largest, whole.largest);
    for (Partial const &partial : partials) {
        mlir::Value const weight = softmax_.weigh(partial.largest, whole.largest);
        whole.total = emitter_.multiply_add(partial.total, weight, whole.total, /*fused=*/true);
        for (auto [sum, term] : llvm::zip(whole.sums, partial.sums))
            sum = emitter_.multiply_add(term, weight, sum, /*fused=*/true);
    }
    return whole;
}

Int Parts::record_address(Int number, Int task) const {
    Interval const tasks = Interval::of(emitter_, group_.form.grid.getTasks().getDefiningOp<tile::RangeOp>());
    Int const index = widen(number) * tasks.size() + (task - tasks.begin);
    return group_.carry() + (index * widen(group_.slices) + widen(group_.slice)) * carry_bytes;
}

void Parts::store(Int number, Int row, Partial const &partial) const {
    emitter_.when(equal(count_, 1), [&] { finish(row, partial); });
    emitter_.when(count_ > 1, [&] {
        Int const record = record_address(number, tile_.task_of(row));
        StoreOp::create(emitter_, emitter_.vector_of(partial.sums),
                        record + widen(lane_ * (Partial::channels * float_bytes)));
        emitter_.when(equal(lane_, 0), [&] {
            StoreOp::create(emitter_, emitter_.vector_of({partial.largest, partial.total}),
                            record + DecodePlan::slice * float_bytes);
        });
    });
}

Partial Parts::load(Int number, Int task) const {
    auto const floats = [&](Int address, unsigned count) {
        auto const type = mlir::VectorType::get(count, emitter_.getF32Type());
        return emitter_.elements_of(LoadOp::create(emitter_, type, address, /*byte=*/false));
    };
    Int const record = record_address(min(number, count_ - 1), task), exists = number < count_;
    Values values = floats(record + DecodePlan::slice * float_bytes, 2);
    values.append(floats(record + widen(lane_ * (Partial::channels * float_bytes)), Partial::channels));
    for (mlir::Value &value : llvm::drop_begin(values)) value = group_.choose(exists, value, group_.real(0));
    return partial_from(values);
}

void Parts::merge() const {
    // The grid may have fewer takers than it could, but never fewer than the parts.
    Int const teams = min(takers_, count_) * Partial::teams;
    Int const team = group_.taker * Partial::teams + group_.invocation / Partial::lanes;
    emitter_.when(count_ > 1, [&] {
        emitter_.loop("row", tile_.owned.begin + team, tile_.owned.end, teams, [&](Int row) {
            Int const task = tile_.task_of(row);
            auto const add_parts = [&](Int first, mlir::ValueRange before) {
                llvm::SmallVector<Partial, 0> partials{partial_from(before)};
                for (unsigned part = 0; part != parts_at_once; ++part) partials.push_back(load(first + part, task));
                return flat(combine(partials));
            };
            finish(row, partial_from(emitter_.fold("part", count_, parts_at_once, flat(combine({})), add_parts)));
        });
    });
}

void Parts::finish(Int row, Partial const &whole) const {
    mlir::Value const one = group_.real(1);
    mlir::Value const factor =
        group_.choose(softmax_.is_blind(whole.total), one, mlir::arith::DivFOp::create(emitter_, one, whole.total));
    Int const first = group_.slice * DecodePlan::slice + lane_ * Partial::channels;
    Int const address = tile_.address_in(group_.form.output, row) + widen(first) * float_bytes;
    for (unsigned channel = 0; channel != Partial::channels; ++channel)
        emitter_.when(first + channel < group_.depth, [&] {
            StoreOp::create(emitter_, emitter_.multiply(whole.sums[channel], factor), address + channel * float_bytes);
        });
    emitter_.when(equal(lane_, 0), [&] { softmax_.store_log(tile_.task_of(row), whole.largest, whole.total); });
}

} // namespace nkjit::simt::attention
