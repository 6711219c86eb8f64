// Each loop takes one channel of every row and moves the others along, which keeps the kernel short.
#include "compiler/passes/simt/attention/sums.hpp"

namespace nkjit::simt::attention {

Interval Sums::channels() const {
    Group const &group = tile_.group;
    Int const first = group.slice * group.schedule.slice() + group.column * group.schedule.channels;
    return {first, min(first + group.schedule.channels, group.depth)};
}

llvm::SmallVector<Int> Sums::addresses() const {
    llvm::SmallVector<Int> addresses;
    for (unsigned row = 0; row != tile_.group.schedule.each.rows; ++row)
        addresses.push_back(tile_.address_in(matrix_, tile_.own(row)));
    return addresses;
}

Values Sums::resume(Span const &span) const {
    Group &group = tile_.group;
    Values const zeros(std::size_t{group.schedule.each.rows} * group.schedule.channels, group.real(0));
    Interval const own = channels();
    auto const rows = addresses();
    auto const load_from_end = [&](Int done, mlir::ValueRange before) {
        Values after;
        for (Int const row : rows) after.push_back(group.load_float(row + widen(own.end - 1 - done) * float_bytes));
        llvm::append_range(after, before.drop_back(rows.size()));
        return after;
    };
    return group.emitter.either(
        span.is_first | (own.size() <= 0), [&] { return Values(zeros); },
        [&] { return group.emitter.fold("channel", own.size(), 1, zeros, load_from_end); });
}

void Sums::store(mlir::ValueRange sums) const {
    Group &group = tile_.group;
    Interval const own = channels();
    auto const rows = addresses();
    group.emitter.fold("channel", own.begin, own.end, 1, sums, [&](Int channel, mlir::ValueRange before) {
        for (unsigned row = 0; row != rows.size(); ++row)
            group.emitter.when(tile_.owns(row), [&] {
                StoreOp::create(group.emitter, before[row], rows[row] + widen(channel) * float_bytes);
            });
        Values after = before.drop_front(rows.size());
        llvm::append_range(after, before.take_front(rows.size()));
        return after;
    });
}

} // namespace nkjit::simt::attention
