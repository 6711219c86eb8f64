#include "compiler/passes/simt/attention/matrix_products.hpp"

#include "compiler/passes/encode.hpp"
#include "compiler/passes/simt/attention/softmax.hpp"
#include "compiler/passes/simt/folded_scales.hpp"
#include "compiler/passes/simt/halves.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {

using Plan = MatrixAttention;

MatrixProducts::MatrixProducts(OwnedTile const &tile, MatrixAttention const &plan, mlir::Value shared)
    : tile_(tile), plan_(plan), shared_(shared) {
    if (!group_.schedule.resident) return;
    // The first chunk of keys brings the barrier.
    stage_queries({group_.word(Plan::queries), Plan::rows, plan_.queries_pitch}, group_.word(0),
                  (plan_.queries_pitch - 1) * Plan::vector_halves);
}

Int MatrixProducts::address(Int vector) const {
    return group_.integer(SharedAddressOp::create(emitter_, emitter_.getI32Type(), shared_)) +
           vector * Plan::vector_bytes;
}

Int MatrixProducts::is_special(mlir::Value number) const {
    return magnitude_of(bits_of(emitter_, number)) >= infinity_code(spec::f32);
}

void MatrixProducts::write(mlir::ValueRange numbers, Int vector, bool rounds) const {
    Values words;
    for (std::size_t index = 0; index != numbers.size(); index += 2)
        words.push_back(rounds || operand_ != spec::bf16
                            ? pack_halves(emitter_, numbers[index], numbers[index + 1], operand_)
                            : pack_exact_bf16(emitter_, numbers[index], numbers[index + 1]));
    constexpr std::int64_t count = Plan::vector_floats;
    for (std::int64_t first = 0; first != std::ssize(words); first += count)
        SharedWriteOp::create(emitter_, emitter_.vector_of(llvm::ArrayRef(words).slice(first, count)),
                              address(vector + first / count));
}

/// Neighbouring invocations read neighbouring words.
Int MatrixProducts::stage(Lines const &lines, unsigned depth, Source const &source, Fetch fetch) const {
    std::int64_t const length = std::max(source.run, Plan::vector_halves), across = depth / length;
    std::int64_t const invocations = group_.schedule.workers.count();
    auto const stage_item = [&](Int item, mlir::ValueRange before) {
        bool const is_by_line = source.order != Source::Order::tokens;
        Int const line = is_by_line ? item % lines.count : item / across;
        Int const along = (is_by_line ? item / lines.count : item % across) * length;
        Values numbers;
        while (std::ssize(numbers) != length) numbers.append(fetch(line, along + std::ssize(numbers)));
        Int left_out = group_.integer(before.front());
        if (source.order == Source::Order::values && group_.form.problem.dtype->is_float())
            for (mlir::Value &number : numbers) {
                Int const special = is_special(number);
                number = group_.choose(special, group_.real(0), number);
                left_out = left_out | special;
            }
        write(numbers, lines.first + line * lines.pitch + along / Plan::vector_halves, /*rounds=*/false);
        return Values{left_out};
    };
    return group_.integer(emitter_.fold("item", group_.invocation, group_.word(lines.count * across), invocations,
                                        emitter_.flag(false).value(), stage_item)[0]);
}

void MatrixProducts::stage_queries(Lines const &lines, Int first, unsigned depth) const {
    stage(lines, depth, queries_, [&](Int row, Int along) { return queries_.fetch(row, first + along); });
}

unsigned MatrixProducts::share_of(unsigned lines) const { return std::max(lines / Plan::subgroups, shape_.rows); }

Int MatrixProducts::has_share(unsigned lines) const {
    unsigned const busy = lines / share_of(lines);
    return busy == Plan::subgroups ? emitter_.flag(true) : subgroup_ < busy;
}

mlir::Type MatrixProducts::fragment(Role role) const {
    Extent const extent{role == Role::b ? shape_.depth : shape_.rows, role == Role::a ? shape_.depth : shape_.columns};
    spec::Dtype const &element = role == Role::sums ? spec::f32 : operand_;
    return emitter_.getType<FragmentType>(role, extent, tile::number_type(emitter_.getContext(), element));
}

Values MatrixProducts::zero_sums(unsigned lines) const {
    unsigned const count = share_of(lines) / shape_.rows * (Plan::rows / shape_.columns);
    return Values(count, MatrixZeroOp::create(emitter_, fragment(Role::sums)));
}

/// Between two barriers: the chunk has just been staged, and the next may then take its place.
Values MatrixProducts::multiply_chunk(unsigned lines, Lines const &panel, mlir::ValueRange sums) const {
    auto const multiply = [&](Int vector, mlir::ValueRange before) {
        auto const read = [&](Role role, Int first, unsigned pitch) -> mlir::Value {
            return MatrixLoadOp::create(emitter_, fragment(role), shared_, first + vector, pitch);
        };
        Values right, after;
        for (std::int64_t row = 0; row != Plan::rows; row += shape_.columns)
            right.push_back(read(Role::b, panel.first + row * panel.pitch, panel.pitch));
        for (std::int64_t line = 0; line != share_of(lines); line += shape_.rows) {
            mlir::Value const left =
                read(Role::a, (subgroup_ * share_of(lines) + line) * Plan::chunk_pitch, Plan::chunk_pitch);
            for (mlir::Value const each : right)
                after.push_back(
                    MatrixMultiplyOp::create(emitter_, fragment(Role::sums), left, each, before[after.size()], false));
        }
        return after;
    };
    auto const multiply_all = [&] {
        return emitter_.fold("vector", group_.word(Plan::chunk_depth / Plan::vector_halves),
                             shape_.depth / Plan::vector_halves, sums, multiply);
    };
    BarrierOp::create(emitter_);
    Values after = emitter_.either(has_share(lines), multiply_all, [&] { return Values(sums); });
    BarrierOp::create(emitter_);
    return after;
}

void MatrixProducts::store_sums(unsigned lines, mlir::ValueRange sums) const {
    emitter_.when(has_share(lines), [&] {
        auto sum = sums.begin();
        for (std::int64_t line = 0; line != share_of(lines); line += shape_.rows)
            for (std::int64_t row = 0; row != Plan::rows; row += shape_.columns)
                MatrixStoreOp::create(emitter_, *sum++, shared_,
                                      (subgroup_ * share_of(lines) + line) * Plan::sums_pitch +
                                          row / Plan::vector_floats,
                                      Plan::sums_pitch);
    });
    BarrierOp::create(emitter_);
}

Values MatrixProducts::take_cells(unsigned count) const {
    Values cells;
    for (std::int64_t line = 0; line != count; ++line) {
        Int const vector = (group_.column * count + line) * Plan::sums_pitch + group_.first_row / Plan::vector_floats;
        cells.append(emitter_.elements_of(
            SharedLoadOp::create(emitter_, mlir::getElementTypeOrSelf(shared_), shared_, vector.value())));
    }
    BarrierOp::create(emitter_);
    return cells;
}

Values MatrixProducts::dot(Source const &keys) const {
    // For mix(), which has no barrier before its first use of it.
    emitter_.when(equal(group_.invocation, 0),
                  [&] { SharedWriteOp::create(emitter_, group_.word(0), address(group_.word(Plan::flag))); });
    std::int64_t const depth = group_.form.problem.depth;
    auto const add_chunk = [&](Int chunk, mlir::ValueRange before) {
        stage({group_.word(0), Plan::step, Plan::chunk_pitch}, Plan::chunk_depth, keys, [&](Int key, Int along) {
            Values numbers = keys.fetch(key, chunk + along);
            if (depth == 0 || depth % Plan::chunk_depth != 0)
                for (mlir::Value &number : numbers)
                    number = group_.choose(chunk + along < group_.depth, number, group_.real(0));
            return numbers;
        });
        if (group_.schedule.resident)
            return multiply_chunk(
                Plan::step, {chunk / Plan::vector_halves + Plan::queries, Plan::rows, plan_.queries_pitch}, before);
        Lines const panel{group_.word(Plan::panel), Plan::rows, Plan::panel_pitch};
        stage_queries(panel, chunk, Plan::chunk_depth);
        return multiply_chunk(Plan::step, panel, before);
    };
    store_sums(Plan::step, emitter_.fold("depth", group_.depth, Plan::chunk_depth, zero_sums(Plan::step), add_chunk));
    return take_cells(group_.schedule.each.columns);
}

/// A weight of 0 would turn a value that is not finite into NaN, for a row that does not see it. So those are left out
/// of the product, and added here to the rows that do. An invocation takes a channel.
void MatrixProducts::add_specials(Source const &values, Int first) const {
    Int const line = group_.invocation, channel = group_.slice * group_.schedule.slice() + line;
    auto const add_to_rows = [&](Int key, mlir::Value special) {
        emitter_.loop("row", tile_.owned.size(), 1, [&](Int row) {
            emitter_.when(tile_.seen_by(tile_.owned.begin + row).contains(key), [&] {
                Int const cell = address(line * Plan::sums_pitch) + row * float_bytes;
                mlir::Value const sum = SharedReadOp::create(emitter_, emitter_.getF32Type(), cell);
                SharedWriteOp::create(emitter_, emitter_.add(sum, special), cell);
            });
        });
    };
    Int const keys =
        select(line < group_.schedule.slice(), min(tile_.seen_by_any().end - first, Plan::step), line.like(0));
    emitter_.loop("key", keys, 1, [&](Int key) {
        Values const run = values.fetch(round_down(key, values.run), channel);
        mlir::Value number = run.front();
        for (std::int64_t code = 1; code != values.run; ++code)
            number = group_.choose(equal(key % values.run, code), run[code], number);
        emitter_.when(is_special(number), [&] { add_to_rows(first + key, number); });
    });
    BarrierOp::create(emitter_);
}

Values MatrixProducts::mix(mlir::ValueRange weights, Source const &values, Int first) const {
    double const gain = 1 << boost_for(operand_);
    auto const times = [&](mlir::Value number, double factor) {
        return gain == 1 ? number : emitter_.multiply(number, group_.real(factor));
    };
    Extent const each = group_.schedule.each;
    for (unsigned row = 0; row != each.rows; ++row) {
        Values own;
        for (unsigned column = 0; column != each.columns; ++column)
            own.push_back(times(weights[column * each.rows + row], gain));
        write(own, (group_.first_row + row) * Plan::panel_pitch + group_.column + Plan::panel, /*rounds=*/true);
    }

    unsigned const lines = group_.schedule.slice();
    auto const add_chunk = [&](Int chunk, mlir::ValueRange before) {
        Int const left_out =
            stage({group_.word(0), lines, Plan::chunk_pitch}, Plan::chunk_depth, values,
                  [&](Int line, Int along) { return values.fetch(chunk + along, group_.slice * lines + line); });
        emitter_.when(left_out, [&] {
            SharedOrOp::create(emitter_, emitter_.getI32Type(), group_.word(1), address(group_.word(Plan::flag)));
        });
        return multiply_chunk(lines, {chunk / Plan::vector_halves + Plan::panel, Plan::rows, Plan::panel_pitch},
                              before);
    };
    // It takes one chunk at least, whose barriers keep the sums apart from the weights.
    Interval const seen = tile_.seen_by_any();
    Int const begin = round_down(min(max(seen.begin - first, 0), Plan::step - 1), Plan::chunk_depth);
    Int const end = max(min(seen.end - first, Plan::step), begin + 1);
    store_sums(lines, emitter_.fold("chunk", begin, end, Plan::chunk_depth, zero_sums(lines), add_chunk));

    Int const flag =
        group_.integer(SharedReadOp::create(emitter_, emitter_.getI32Type(), address(group_.word(Plan::flag))));
    emitter_.when(flag > 0, [&] { add_specials(values, first); });
    Values sums = take_cells(group_.schedule.channels);
    for (mlir::Value &sum : sums) sum = times(sum, 1 / gain);
    return sums;
}

} // namespace nkjit::simt::attention
