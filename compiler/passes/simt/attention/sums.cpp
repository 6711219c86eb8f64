// Each loop takes one channel of every row and moves the others along, which keeps the kernel short.
#include "compiler/passes/simt/attention/sums.hpp"

namespace nkjit::simt::attention {

Int Sums::first_channel() const {
    Group const &group = tile_.group;
    return group.slice * group.schedule.slice() + group.column * group.schedule.channels;
}

Int Sums::address(unsigned row, Int channel) const {
    Group &group = tile_.group;
    Int const index = tile_.own(row);
    bool const is_key = tile_.owner == Owner::keys;
    Int const token = is_key ? group.load_entry(tile_.directory.key_offsets(), tile_.segment) + group.widen(index)
                             : tile_.token_of(index);
    Int const head = is_key ? group.key_head : tile_.head_of(index);
    return group.address_of(matrix_) + token * group.integer(group.arguments.words(matrix_).stride) +
           (head * group.widen(group.depth) + group.widen(channel)) * float_bytes;
}

Values Sums::resume(Span const &span) const {
    Group &group = tile_.group;
    unsigned const rows = group.schedule.each.rows, channels = group.schedule.channels;
    Values const zeros(std::size_t{rows} * channels, group.real(0));
    auto const load_channel = [&](Int channel, mlir::ValueRange before) {
        Values after = before.drop_front(rows);
        for (unsigned row = 0; row != rows; ++row)
            after.push_back(group.load_float(address(row, min(first_channel() + channel, group.depth - 1))));
        return after;
    };
    return group.emitter.either(
        span.is_first, [&] { return Values(zeros); },
        [&] { return group.emitter.fold("channel", group.word(channels), 1, zeros, load_channel); });
}

void Sums::store(mlir::ValueRange sums) const {
    Group &group = tile_.group;
    unsigned const rows = group.schedule.each.rows;
    group.emitter.fold("channel", group.word(group.schedule.channels), 1, sums, [&](Int own, mlir::ValueRange before) {
        Int const channel = first_channel() + own;
        for (unsigned row = 0; row != rows; ++row)
            group.emitter.when(tile_.owns(row) & (channel < group.depth),
                               [&] { StoreOp::create(group.emitter, before[row], address(row, channel)); });
        Values after = before.drop_front(rows);
        llvm::append_range(after, before.take_front(rows));
        return after;
    });
}

} // namespace nkjit::simt::attention
