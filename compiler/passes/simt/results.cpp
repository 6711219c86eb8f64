#include "compiler/passes/simt/results.hpp"

#include "compiler/passes/encode.hpp"
#include "compiler/passes/epilogue.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/operand.hpp"

namespace nkjit::simt {
namespace {

Values side_values(Workgroup &group, llvm::ArrayRef<tile::BroadcastOp> broadcasts, Operand const &operand, Int index,
                   llvm::function_ref<mlir::Value()> summed_squares) {
    auto const squares = [&]() -> mlir::Value {
        if (!operand.is_pack()) return summed_squares();
        mlir::Type const stored = tile::number_type(group.emitter.getContext(), *operand.dtype().sum);
        mlir::Value const field =
            LoadOp::create(group.emitter, stored, operand.field_address(index, tile::Reduction::squares), false);
        return stored_squares(group.emitter, field, operand.dtype(), *group.problem.sum);
    };
    auto const indices = [&]() -> mlir::Value { return narrow(index); };
    auto const tensor_scales = [&] { return operand.tensor_scale(index); };
    auto const each = [&](mlir::Value array) -> mlir::Value {
        Int const address = group.emitter.integer(group.words(array).address) + index * std::int64_t{sizeof(float)};
        return LoadOp::create(group.emitter, group.emitter.getF32Type(), address, false);
    };
    return emit_side(group.emitter, broadcasts, group.sum_type(), {squares, indices, tensor_scales, each},
                     group.target.has(spec::gpu_unit::fused));
}

/// For results that are not simply stored. `cells` is a number, or a vector that starts at `column` and `address`.
void deliver(Workgroup &group, ResultRow const &row, Int column, Int address, mlir::Value cells) {
    Values const each = mlir::isa<mlir::VectorType>(cells.getType()) ? group.emitter.elements_of(cells) : Values{cells};
    if (group.search) {
        for (std::int64_t cell = 0; cell != std::ssize(each); ++cell)
            group.search->propose(row.index, column + cell, each[cell], row.bound);
        return;
    }
    if (!group.problem.encodes) {
        StoreOp::create(group.emitter, cells, address);
        return;
    }
    Values words((each.size() + 1) / 2, group.word(0));
    for (std::int64_t cell = 0; cell != std::ssize(each); ++cell) {
        Int const code = emit_encode(group.emitter, each[cell], *group.problem.result);
        words[cell / 2] = group.emitter.integer(words[cell / 2]) | code << (cell % 2 * 16);
    }
    store_aligned(words, address, 2 * std::ssize(each));
}

/// `sums` and the values of both sides are numbers, or vectors that start at the column.
void write_sums(Workgroup &group, ResultRow const &row, ResultColumn const &column, mlir::Value sums) {
    Emitter &emitter = group.emitter;
    Int const address = row.address + widen(column.in_tile * static_cast<std::int64_t>(group.problem.result->bytes()));
    mlir::Value total = sums;
    auto const finished = [&] {
        return Values{emit_epilogue(emitter, group.form, total, row.values, column.values,
                                    group.target.has(spec::gpu_unit::fused))};
    };
    if (!waits_in_c(group.problem)) {
        Int const in_grid = group.first_column() + widen(column.in_tile);
        if (group.carries_sums()) {
            Int const place = group.waiting_address(row.index, in_grid);
            total = group.with_earlier_spans(sums, place);
            emitter.when(~group.is_last_span(), [&] { StoreOp::create(emitter, total, place); });
        }
        emitter.when(group.is_last_span(), [&] { deliver(group, row, in_grid, address, finished().front()); });
        return;
    }
    total = group.with_earlier_spans(sums, address);
    auto const waiting = [&] {
        return Values{
            emitter.bitcast(total, shaped_like(total.getType(), mlir::getElementTypeOrSelf(group.form.stored)))};
    };
    Int const finishes = group.problem.has_epilogue ? group.is_last_span() : emitter.flag(false);
    StoreOp::create(emitter, emitter.either(finishes, finished, waiting).front(), address);
}

} // namespace

ResultRow result_row(Workgroup &group, Int in_tile, llvm::function_ref<mlir::Value()> squares) {
    Operand const c(group, group.form.destination);
    Int const row = group.rows().begin + widen(in_tile);
    Interval const visible = group.band().visible_columns({row, row + 1}, group.window());
    auto const in_this_tile = [&](Int column) {
        return narrow(min(max(column - group.first_column(), 0), group.schedule.tile().columns));
    };
    return {row,
            group.search ? group.search->bound(group.a_row(in_tile)) : nullptr,
            c.row(row).codes + group.first_column() * static_cast<std::int64_t>(c.dtype().bytes()),
            {in_this_tile(visible.begin), select(row < group.rows().end, in_this_tile(visible.end), group.word(0))},
            side_values(group, group.form.row_broadcasts, Operand(group, group.form.a), group.a_row(in_tile), squares)};
}

ResultColumn result_column(Workgroup &group, Int in_tile, llvm::function_ref<mlir::Value()> squares) {
    return {in_tile, side_values(group, group.form.column_broadcasts, Operand(group, group.form.b),
                                 group.b_row(in_tile), squares)};
}

void write_cell(Workgroup &group, ResultRow const &row, ResultColumn const &column, mlir::Value sum) {
    group.emitter.when(row.columns.contains(column.in_tile), [&] { write_sums(group, row, column, sum); });
}

Int takes_vectors(Workgroup &group, Int first_row, Int first_column, Extent cells, unsigned width) {
    Emitter &emitter = group.emitter;
    auto const bytes = static_cast<std::int64_t>(group.problem.result->bytes(width));
    if (bytes > spec::gpu_piece_bytes) return emitter.flag(false);
    Int const top = group.rows().begin + widen(first_row);
    Int const left = group.first_column() + widen(first_column);
    Interval const rows{top, top + cells.rows}, columns{left, left + cells.columns};
    OperandValues const c = group.words(group.form.destination);
    Int const is_visible = (rows.end <= group.rows().end) & (group.window().begin <= left) &
                           (columns.end <= group.window().end) & group.band().covers(rows, columns);
    if (group.search) return is_visible;
    return is_visible & is_aligned(emitter.integer(c.address) | emitter.integer(c.stride), bytes);
}

void write_vector(Workgroup &group, ResultRow const &row, llvm::ArrayRef<ResultColumn> columns, mlir::Value sums) {
    ResultRow rows = row;
    for (mlir::Value &value : rows.values) value = group.emitter.splat(value, sums.getType());
    ResultColumn joined = columns.front();
    for (std::size_t index = 0; index != joined.values.size(); ++index)
        joined.values[index] = group.emitter.vector_of(
            llvm::map_to_vector(columns, [&](ResultColumn const &column) { return column.values[index]; }));
    write_sums(group, rows, joined, sums);
}

void write_each(Workgroup &group, ResultRow const &row, llvm::ArrayRef<ResultColumn> columns, mlir::Value sums) {
    for (auto const [column, sum] : llvm::zip(columns, group.emitter.elements_of(sums)))
        write_cell(group, row, column, sum);
}

} // namespace nkjit::simt
