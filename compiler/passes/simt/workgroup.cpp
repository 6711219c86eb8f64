#include "compiler/passes/simt/workgroup.hpp"

#include "compiler/passes/simt/bytes.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt {

constexpr std::int64_t carry_slot_bytes = 8; // The widest sum.
constexpr std::int64_t aligned_sums = 4;     // The most in one vector. Every tile's width is a multiple.

/// The 100 to 250 tiles that a large card runs at once then make about a square, which reads the fewest rows.
constexpr unsigned stripe_rows = 2048;

Workgroup::Workgroup(GridForm const &grid_form, GpuSchedule const &grid_schedule, GpuTarget const &device,
                     Arguments const &arguments)
    : emitter(grid_form.grid), form(grid_form), schedule(grid_schedule), target(device), arguments_(arguments),
      band_(emitter, form.grid), window_(Interval::of(emitter, form.columns)), first_column_(window_.begin),
      rows_(window_), depth_(narrow(emitter.integer(form.depth))), span_begin_(word(0)), last_chunk_(span_begin_) {
    if (form.search) window_ = search.emplace(emitter, form, arguments, target, schedule.depth_span()).window();
    place_tile();
    if (schedule.may_repeat(problem))
        span_begin_ = (search ? narrow(search->depth_span_number()) : position(Position::span)) * schedule.depth_span();
    Int const span_end = min(span_begin_ + schedule.depth_span(), depth_);
    last_chunk_ = max(span_end - 1, 0) / schedule.chunk_depth * schedule.chunk_depth;
}

void Workgroup::place_tile() {
    first_column_ = (window_.begin / schedule.tile().columns + widen(tile_x())) * schedule.tile().columns;
    if (!form.rows) return;
    Interval const all = Interval::of(emitter, form.rows);
    Int const first = all.begin + widen(tile_y()) * schedule.tile().rows;
    rows_ = {first, min(first + schedule.tile().rows, all.end)};
}

Int Workgroup::tiles_across() const {
    return ceil_div(window_.end, schedule.tile().columns) - window_.begin / schedule.tile().columns;
}

Int Workgroup::tiles_down() { return ceil_div(Interval::of(emitter, form.rows).size(), schedule.tile().rows); }

// Each tile has cells of C to itself, so no device has the memory for 2^31 of them.
Int Workgroup::tile_count() { return narrow(tiles_across() * tiles_down()); }

Int Workgroup::launched_tile() {
    return position(Position::tile_y) * narrow(tiles_across()) + position(Position::tile_x);
}

void Workgroup::move_to(Int number) {
    // The numbers run down each column of a stripe, and then along the stripe.
    std::int64_t const stripe = std::max(stripe_rows / schedule.tile().rows, 1U);
    Int const across = narrow(tiles_across());
    Int const top = number / across / stripe * stripe, in_stripe = number - top * across;
    Int const height = min(narrow(tiles_down()) - top, stripe);
    moved_to_ = Tile{in_stripe / height, top + in_stripe % height};
    place_tile();
}

Values Workgroup::for_each_tile(mlir::ValueRange initial, llvm::function_ref<Values(mlir::ValueRange)> body) {
    Int const count = tile_count();
    return emitter.walk("tile", position(Position::tile_x), count, initial, [&](Int number, mlir::ValueRange before) {
        move_to(number);
        Values after = emitter.either(is_visible(), [&] { return body(before); }, [&] { return Values(before); });
        after.insert(after.begin(), number + position(Position::workgroups));
        return after;
    });
}

Int Workgroup::position(Position which) { return simt::position(emitter, which); }

mlir::Value Workgroup::shared(mlir::Type element) {
    auto const vector = mlir::dyn_cast<mlir::VectorType>(element);
    unsigned const bytes = vector ? schedule.vector_bytes() : element.getIntOrFloatBitWidth() / 8;
    return SharedOp::create(emitter, mlir::MemRefType::get(schedule.workgroup_bytes(problem) / bytes, element));
}

mlir::Value Workgroup::shared_load(mlir::Value shared, Int index) {
    return SharedLoadOp::create(emitter, mlir::getElementTypeOrSelf(shared), shared, index.value());
}

Int Workgroup::is_visible() {
    if (!problem.banded) return emitter.flag(true);
    return band_.visible_columns(rows_, window_.within({first_column_, first_column_ + schedule.tile().columns}))
               .size() > 0;
}

unsigned Workgroup::carry_bytes() const {
    return carry_bytes_ + (carries_sums() ? problem.sum->bytes(schedule.tile().count()) : 0);
}

Int Workgroup::carry_start() {
    Int const carry = emitter.integer(CarryOp::create(emitter, emitter.getI64Type()));
    return search ? carry + search->carry_bytes() : carry;
}

Int Workgroup::waiting_pitch() const {
    return (round_up(window_.end, aligned_sums) - round_down(window_.begin, aligned_sums)) * (problem.sum->bits / 8);
}

Int Workgroup::waiting_address(Int row, Int column) {
    return carry_start() + (row - emitter.integer(form.rows.getBegin())) * waiting_pitch() +
           (column - round_down(window_.begin, aligned_sums)) * (problem.sum->bits / 8);
}

/// Of one of the `count` values that each invocation carries. Neighbours' are side by side.
Int Workgroup::carry_address(std::int64_t count, std::int64_t index) {
    std::int64_t const invocations = schedule.invocations(target);
    Int const across = tiles_across();
    Int const tile = widen(tile_y()) * across + widen(tile_x());
    Int const slot = tile * (count * invocations) + widen(position(Position::invocation));
    carry_bytes_ = count * invocations * carry_slot_bytes;
    Int first = carry_start();
    if (carries_sums()) first = first + Interval::of(emitter, form.rows).size() * waiting_pitch();
    return first + slot * carry_slot_bytes + index * invocations * carry_slot_bytes;
}

Values Workgroup::resume(Values const &fresh) {
    auto const load = [&] {
        Values loaded;
        for (std::int64_t index = 0; index != std::ssize(fresh); ++index)
            loaded.push_back(
                LoadOp::create(emitter, fresh[index].getType(), carry_address(std::ssize(fresh), index), false));
        return loaded;
    };
    return emitter.either(span_begin_ > 0, load, [&] { return fresh; });
}

void Workgroup::suspend(mlir::ValueRange values) {
    emitter.when(~is_last_span(), [&] {
        for (std::int64_t index = 0; index != std::ssize(values); ++index)
            StoreOp::create(emitter, values[index], carry_address(std::ssize(values), index));
    });
}

Values Workgroup::for_each_chunk(Values initial, std::size_t carried,
                                 llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
    auto const run = [&] {
        return emitter.fold("depth", span_begin_, last_chunk_ + 1, schedule.chunk_depth, initial, body);
    };
    if (carried == 0 || !schedule.may_repeat(problem)) return run();

    llvm::copy(resume(Values(initial.end() - carried, initial.end())), initial.end() - carried);
    Values final = run();
    suspend(mlir::ValueRange(final).take_back(carried));
    return final;
}

Values Workgroup::with_carried(Values sums) {
    if (sums.empty() || !schedule.may_repeat(problem)) return sums;
    Values const earlier = resume(Values(sums.size(), emitter.zero(sums.front().getType())));
    for (auto [sum, before] : llvm::zip(sums, earlier)) sum = emitter.add(before, sum);
    suspend(sums);
    return sums;
}

Int Workgroup::starts_block(Int depth) {
    return problem.b->block > piece_depth(*problem.b) ? equal(depth % problem.b->block, 0) : emitter.flag(true);
}

mlir::Value Workgroup::with_earlier_spans(mlir::Value sum, Int address) {
    if (is_compensated(problem)) return sum;
    auto const added = [&] { return Values{emitter.add(LoadOp::create(emitter, sum.getType(), address, false), sum)}; };
    return emitter.either(span_begin_ > 0, added, [&] { return Values{sum}; }).front();
}

} // namespace nkjit::simt
