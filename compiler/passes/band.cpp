#include "compiler/passes/band.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit {

Int last_where(Interval const &range, llvm::function_ref<Int(Int)> holds) {
    Emitter &emitter = range.begin.emitter();
    auto const halve = [&](Int negated, mlir::ValueRange state) {
        Int const first = emitter.integer(state[0]), half = (negated.like(0) - negated) / 2;
        return Values{negated + half, select(holds(first + half), first + half, first)};
    };
    // A walk counts up, so it has the candidates' count negated.
    return emitter.integer(
        emitter.walk("candidates", range.begin - range.end, range.end.like(-1), range.begin.value(), halve)[0]);
}

Band::Band(Emitter &emitter, mlir::ValueRange sides) {
    // Past any real size, yet small enough to add to an index.
    constexpr std::int64_t unbounded = std::int64_t{1} << 62;
    for (mlir::Value const side : sides)
        sides_.push_back(
            emitter.integer(emitter.createOrFold<mlir::arith::MinUIOp>(side, emitter.constant(unbounded))));
}

Interval Band::visible_columns(Interval const &rows, Interval const &columns) const {
    return sides_.empty() ? columns : columns.within({rows.begin - sides_[0], rows.end + sides_[1]});
}

Interval Band::visible_rows(Interval const &rows, Interval const &columns) const {
    return sides_.empty() ? rows : rows.within({columns.begin - sides_[1], columns.end + sides_[0]});
}

Int Band::covers(Interval const &rows, Interval const &columns) const {
    if (sides_.empty()) return rows.begin.emitter().flag(true);
    return (columns.begin >= rows.end - 1 - sides_[0]) & (columns.end <= rows.begin + 1 + sides_[1]);
}

} // namespace nkjit
