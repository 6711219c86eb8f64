#include "compiler/passes/simt/workgroup.hpp"

#include "compiler/passes/simt/bytes.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt {

namespace arith = mlir::arith;

constexpr std::int64_t carry_slot_bytes = 8; // The widest sum.

Workgroup::Workgroup(GridForm const &grid_form, GpuSchedule const &grid_schedule, GpuTarget const &device,
                     Arguments const &arguments)
    : emitter(grid_form.grid), form(grid_form), schedule(grid_schedule), target(device), arguments_(arguments),
      band_(emitter, form.grid), window_(Interval::of(emitter, form.columns)),
      first_column_((window_.begin / schedule.tile().columns + widen(position(Position::tile_x))) *
                    schedule.tile().columns),
      rows_(window_), depth_(narrow(emitter.integer(form.depth))), span_begin_(word(0)), last_chunk_(span_begin_) {
    if (form.rows) {
        Interval const all = Interval::of(emitter, form.rows);
        Int const first = all.begin + widen(position(Position::tile_y)) * schedule.tile().rows;
        rows_ = {first, min(first + schedule.tile().rows, all.end)};
    }
    if (schedule.may_repeat(problem)) span_begin_ = position(Position::span) * schedule.depth_span();
    Int const span_end = min(span_begin_ + schedule.depth_span(), depth_);
    last_chunk_ = max(span_end - 1, 0) / schedule.chunk_depth * schedule.chunk_depth;
}

Int Workgroup::widen(Int narrow) {
    return emitter.integer(emitter.createOrFold<arith::ExtUIOp>(emitter.getI64Type(), narrow.value()));
}

Int Workgroup::narrow(Int wide) {
    return emitter.integer(emitter.createOrFold<arith::TruncIOp>(emitter.getI32Type(), wide.value()));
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

/// Of one of the `count` values that each invocation carries. Neighbours' are side by side.
Int Workgroup::carry_address(std::int64_t count, std::int64_t index) {
    std::int64_t const columns = schedule.tile().columns, invocations = schedule.invocations(target);
    Int const tiles_across = ceil_div(window_.end, columns) - window_.begin / columns;
    Int const tile = widen(position(Position::tile_y)) * tiles_across + widen(position(Position::tile_x));
    Int const slot = tile * (count * invocations) + widen(position(Position::invocation));
    carry_bytes_ = count * invocations * carry_slot_bytes;
    return emitter.integer(CarryOp::create(emitter, emitter.getI64Type())) + slot * carry_slot_bytes +
           index * invocations * carry_slot_bytes;
}

Values Workgroup::for_each_chunk(Values initial, std::size_t carried,
                                 llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
    auto const run = [&] {
        return emitter.fold("depth", span_begin_, last_chunk_ + 1, schedule.chunk_depth, initial, body);
    };
    if (carried == 0 || !schedule.may_repeat(problem)) return run();

    auto const count = static_cast<std::int64_t>(carried);
    Values const fresh(initial.end() - count, initial.end());
    auto const resume = [&] {
        Values loaded;
        for (std::int64_t index = 0; index != count; ++index)
            loaded.push_back(LoadOp::create(emitter, fresh[index].getType(), carry_address(count, index), false));
        return loaded;
    };
    llvm::copy(emitter.either(span_begin_ > 0, resume, [&] { return Values(fresh); }), initial.end() - count);
    Values final = run();
    emitter.when(~is_last_span(), [&] {
        for (std::int64_t index = 0; index != count; ++index)
            StoreOp::create(emitter, final.end()[index - count], carry_address(count, index));
    });
    return final;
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
