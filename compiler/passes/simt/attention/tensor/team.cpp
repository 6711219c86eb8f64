#include "compiler/passes/simt/attention/tensor/team.hpp"

#include "compiler/passes/rocdl/transposed_read.hpp"
#include "compiler/passes/simt/register_ops.hpp"

namespace nkjit::simt::attention::tensor {
namespace {

Int allocate(Emitter &emitter, unsigned bytes) {
    mlir::Value const memory =
        SharedOp::create(emitter, mlir::MemRefType::get(bytes / sizeof(std::uint32_t), emitter.getI32Type()));
    return emitter.integer(SharedAddressOp::create(emitter, emitter.getI32Type(), memory));
}

/// Where lanes read for themselves, runs of a whole piece let weights meet values as a page has them. They also let
/// both halves of a word be used where it is transposed in registers.
bool is_woven(Schedule const &schedule, Group const &group) {
    bool const can_transpose = group.form.problem.gradients && rocdl::transposed_read_of(group.target);
    return schedule.reads_pieces() && schedule.fragment().run() < Memory::piece_elements && !can_transpose;
}

} // namespace

Int from_lane(Int value, Int lane) {
    Emitter &emitter = value.emitter();
    return emitter.integer(ShuffleOp::create(emitter, emitter.getI32Type(), value, lane, /*is_xor=*/false));
}

Values read_shared(Int address, mlir::Type word, unsigned count) {
    Emitter &emitter = address.emitter();
    if (count == 1) return {SharedReadOp::create(emitter, word, address)};
    return emitter.elements_of(SharedReadOp::create(emitter, mlir::VectorType::get(count, word), address));
}

void write_shared(mlir::ValueRange words, Int address) {
    Emitter &emitter = address.emitter();
    SharedWriteOp::create(emitter, words.size() == 1 ? words[0] : emitter.vector_of(words), address);
}

Workspace::Workspace(Group &workgroup, Schedule const &chosen)
    : group(workgroup), schedule(chosen), memory(schedule, group.form.problem),
      order(schedule, is_woven(schedule, group)), shared(allocate(group.emitter, memory.size)),
      subgroup(uniform_subgroup(group.emitter)), lane(group.invocation % schedule.lanes()) {
    group.emitter.when(equal(group.invocation, 0), [&] { write_shared(group.word(0).value(), alarm()); });
}

Int Workspace::streamed_panel(Int stage, unsigned which) const {
    std::int64_t const size = memory.streamed.size;
    return shared + stage * (2 * size) + (memory.first_stage + which * size);
}

llvm::SmallVector<Team::OwnRow, 4> Team::own_rows() const {
    Int const first = from_lane(tile.owned.begin, group.word(0)); // No compiler moves a shuffle out of a loop.
    llvm::SmallVector<OwnRow, 4> own;
    for (unsigned row = 0; row != rows; ++row)
        own.push_back({min(first + in_tile(row), tile.owned.end - 1), first + in_tile(row) < tile.owned.end});
    return own;
}

Values Team::by_row(Int array) const {
    Values entries, cells(order.count(schedule.step()));
    for (unsigned row = 0; row != rows; ++row)
        entries.append(read_shared(array + in_tile(row) * float_bytes, emitter.getF32Type(), 1));
    for (auto [index, cell] : llvm::enumerate(cells)) cell = entries[order.row_of(index, cells.size())];
    return cells;
}

Values Team::by_column(Int array) const {
    Values entries, cells(order.count(schedule.step()));
    Int const first = array + first_column * float_bytes;
    while (entries.size() != cells.size() / rows)
        entries.append(read_shared(first + order.column_at(std::ssize(entries)) * float_bytes, emitter.getF32Type(),
                                   std::min(order.run, Memory::piece_words)));
    for (auto [index, cell] : llvm::enumerate(cells)) cell = entries[order.place_of(index, cells.size())];
    return cells;
}

Values Team::across_rows(Values values, llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> combine) const {
    for (std::size_t other = 1; other != order.sharer_count; other *= 2)
        for (mlir::Value &value : values)
            value = combine(value, ShuffleOp::create(emitter, value.getType(), value, group.word(order.sharers[other]),
                                                     /*is_xor=*/true));
    return values;
}

Int Team::is_edge(Int first) const {
    return (first < seen_by_all_.begin) | (first + schedule.step() > seen_by_all_.end);
}

Values Team::masked(Values const &cells, Int first, mlir::Value hidden) const {
    auto const mask = [&] {
        // A row has a bit for each of the invocation's cells.
        auto const before = [&](Int column) {
            Int const past = min(max(column - (first + first_column), 0), schedule.step());
            Int const places = past / order.runs_apart * order.run + min(past % order.runs_apart, order.run);
            return narrow((emitter.constant(1) << widen(places)) - 1);
        };
        llvm::SmallVector<Int, 4> bits;
        for (unsigned row = 0; row != rows; ++row) {
            Int const knower = (space.lane & ~std::int64_t{order.sharers.back()}) + order.sharers[row];
            bits.push_back(before(from_lane(seen_by_one_.end, knower)) &
                           ~before(from_lane(seen_by_one_.begin, knower)));
        }
        std::size_t const count = order.count(schedule.step());
        Values kept;
        for (auto const [index, cell] : llvm::enumerate(cells)) {
            std::int64_t const bit = order.place_of(index % count, count);
            kept.push_back(group.choose(equal(bits[order.row_of(index % count, count)] & std::int64_t{1} << bit, 0),
                                        hidden, cell));
        }
        return kept;
    };
    return emitter.either(is_edge(first), mask, [&] { return cells; });
}

void Team::for_each_lap(Values const &initial, llvm::function_ref<Values(Span const &, mlir::ValueRange)> body) const {
    std::int64_t const length = std::int64_t{schedule.lap_steps} * schedule.step();
    Interval const seen = tile.seen_by_any();
    Int const done = group.word(INT32_MAX);
    auto const take_lap = [&](Int begin, mlir::ValueRange state) {
        Int const end = min(round_down(begin, length) + length, seen.end), is_last = equal(end, seen.end);
        Values after{select(is_last, done, end), emitter.flag(false)};
        after.append(body({{begin, end}, emitter.integer(state.front()), is_last}, state.drop_front()));
        return after;
    };
    Values first{emitter.flag(true)};
    first.append(initial);
    emitter.walk("lap", round_down(seen.begin, schedule.step()), done, first, take_lap);
}

} // namespace nkjit::simt::attention::tensor
