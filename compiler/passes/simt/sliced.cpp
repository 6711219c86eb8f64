// The sliced form, for a product of a few rows and for packing. Each invocation streams a slice of one row of B from
// memory, and the slices' sums meet once, at the end, in a fixed order.
#include "compiler/passes/simt/arithmetic.hpp"
#include "compiler/passes/simt/operand.hpp"
#include "compiler/passes/simt/results.hpp"

namespace nkjit::simt {
namespace {

class Slices {
  public:
    /// Consecutive invocations take the pieces of B that are consecutive in memory.
    explicit Slices(Workgroup &group)
        : arithmetic(group, *group.schedule.instruction), b(group, group.form.b),
          invocation(group.position(Position::invocation)),
          column(b.is_pack() ? invocation % group.schedule.workers.columns : invocation / group.schedule.workers.rows),
          slice(b.is_pack() ? invocation / group.schedule.workers.columns : invocation % group.schedule.workers.rows),
          group_(group), slices_(group.schedule.workers.rows), columns_(group.schedule.workers.columns) {}

    Arithmetic arithmetic;
    Operand b;
    Int invocation, column, slice;

    Decoded read_run(Operand const &operand, Operand::Row const &row, Int depth) const {
        Decoded run;
        for (std::int64_t first = 0; first != run_depth(group_.problem); first += piece_depth(operand.dtype())) {
            Decoded const piece = arithmetic.decode(operand.fetch(row, depth + first), operand.dtype());
            llvm::append_range(run.operands, piece.operands);
            llvm::append_range(run.scales, piece.scales);
        }
        return run;
    }

    /// Calls `add(depth, sums)` for each run of depth in this invocation's slice, and leaves the sums for `total`.
    /// First come those that are `written` after every span, then some `squares` that only an epilogue reads.
    void sum_runs(std::size_t written, std::size_t squares, llvm::function_ref<void(Int, Sums &)> add) {
        std::int64_t const run = run_depth(group_.problem);
        Values const zeros = flatten(Sums(written + squares, arithmetic.zero(group_.sum_type())));
        std::size_t const carried = is_compensated(group_.problem) ? zeros.size() : squares;
        Values const final = group_.for_each_chunk(zeros, carried, [&](Int depth, mlir::ValueRange before) {
            Sums sums = arithmetic.regroup(before);
            for (std::int64_t first = 0; first != group_.schedule.chunk_depth; first += run * slices_)
                add(depth + slice * run + first, sums);
            return flatten(sums);
        });
        shared_ = group_.shared(group_.sum_type());
        for (auto const [index, value] : llvm::enumerate(final))
            SharedStoreOp::create(group_.emitter, value, shared_,
                                  slice * columns_ + column + static_cast<std::int64_t>(index) * slices_ * columns_);
        BarrierOp::create(group_.emitter);
    }

    /// One invocation calls `write(index, column)` for each of the first `count` sums of each column.
    void for_each_total(std::int64_t count, llvm::function_ref<void(Int, Int)> write) {
        group_.emitter.when(invocation < count * columns_,
                            [&] { write(invocation / columns_, invocation % columns_); });
    }

    /// Adds up the slices of one sum.
    mlir::Value total(Int index, Int of_column) {
        std::int64_t const width = sum_width(group_.problem);
        Int const first = index * (width * slices_ * columns_) + of_column;
        auto const add_slice = [&](Int other, mlir::ValueRange before) {
            Sum part;
            for (std::int64_t value = 0; value != width; ++value)
                part.push_back(group_.shared_load(shared_, first + (other + value * slices_) * columns_));
            return arithmetic.add(before, part);
        };
        return arithmetic.round(
            group_.emitter.fold("slice", group_.word(slices_), 1, arithmetic.zero(group_.sum_type()), add_slice));
    }

  private:
    Workgroup &group_;
    std::int64_t slices_, columns_;
    mlir::Value shared_;
};

} // namespace

/// The sums are each row's dot, then each row's squares, then the column's.
void emit_sliced_product(Workgroup &group) {
    Slices slices(group);
    Operand const a(group, group.form.a);
    Operand::Row const b_row = slices.b.row(group.b_row(slices.column));
    std::int64_t const rows = group.schedule.each.rows;
    llvm::SmallVector<Operand::Row> a_rows;
    for (std::int64_t row = 0; row != rows; ++row) a_rows.push_back(a.row(group.a_row(group.word(row))));
    std::int64_t const row_squares = group.problem.row_needs.squares ? rows : 0;
    bool const squares_b = squares_columns(group.problem);

    slices.sum_runs(rows, row_squares + (squares_b ? 1 : 0), [&](Int depth, Sums &sums) {
        auto const add = [&](Sum &sum, Decoded const &left, Decoded const &right) {
            sum = slices.arithmetic.add_dot(sum, left, right);
        };
        Decoded const b_run = slices.read_run(slices.b, b_row, depth);
        for (std::int64_t row = 0; row != rows; ++row) {
            Decoded const a_run = slices.read_run(a, a_rows[row], depth);
            add(sums[row], a_run, b_run);
            if (row_squares) add(sums[rows + row], a_run, a_run);
        }
        if (squares_b) add(sums.back(), b_run, b_run);
    });
    slices.for_each_total(rows, [&](Int row, Int column) {
        ResultRow const cells = result_row(group, row, [&] { return slices.total(row + rows, column); });
        ResultColumn const cell =
            result_column(group, column, [&] { return slices.total(group.word(rows + row_squares), column); });
        write_cell(group, cells, cell, slices.total(row, column));
    });
}

void emit_pack(Workgroup &group) {
    Emitter &emitter = group.emitter;
    Slices slices(group);
    Operand const pack(group, group.form.destination);
    Int const row = group.first_column() + widen(slices.column);
    Int const source_row = min(row, slices.b.rows() - 1);
    Operand::Row const from = slices.b.row(source_row), to = pack.row(row);
    auto const &fields = group.form.fields;
    auto const zero_if_padding = [&](Values const &values) {
        auto const zeros = [&] {
            return llvm::map_to_vector<6>(values, [&](mlir::Value value) { return emitter.zero(value.getType()); });
        };
        return emitter.either(row < slices.b.rows(), [&] { return values; }, zeros);
    };

    if (pack.dtype().has_tensor_scale)
        emitter.when(group.window().contains(row) & equal(slices.slice, 0), [&] {
            StoreOp::create(emitter, zero_if_padding({slices.b.tensor_scale(source_row)}).front(),
                            pack.tensor_scale_address(row));
        });

    slices.sum_runs(fields.size(), 0, [&](Int depth, Sums &sums) {
        Values const piece = zero_if_padding(slices.b.fetch(from, depth));
        emitter.when(group.window().contains(row) & (depth < group.depth()), [&] { pack.store(to, depth, piece); });

        Decoded const values = slices.arithmetic.decode(piece, pack.dtype());
        // A one in each element of an integer operand's word.
        std::int64_t const word =
            0xFFFFFFFF / ((std::int64_t{1} << std::min(group.schedule.instruction->left->bits, 32U)) - 1);
        Decoded const ones{Values(values.operands.size(), group.word(word)), {}};
        for (auto [sum, field] : llvm::zip(sums, fields))
            sum = slices.arithmetic.add_dot(sum, field == tile::Reduction::squares ? values : ones, values);
    });

    slices.for_each_total(std::ssize(fields), [&](Int index, Int column) {
        Int const in_pack = group.first_column() + widen(column);
        mlir::Value const total = slices.total(index, column);
        for (auto const [position, field] : llvm::enumerate(fields))
            emitter.when(equal(index, static_cast<std::int64_t>(position)) & group.window().contains(in_pack), [&] {
                Int const address = pack.field_address(in_pack, field);
                StoreOp::create(emitter, group.with_earlier_spans(total, address), address);
            });
    });
}

} // namespace nkjit::simt
