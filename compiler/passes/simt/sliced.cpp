// The sliced form, for a product of a few rows and for packing. Each invocation streams a slice of one row of B from
// memory, and the slices' sums meet once, at the end, in a fixed order.
#include "compiler/passes/simt/units.hpp"

namespace nkjit::simt {
namespace {

class Slices {
  public:
    /// Consecutive invocations take the pieces of B that are consecutive in memory.
    explicit Slices(Workgroup &group)
        : b(group.operand(group.form.b)), invocation(group.position(Position::invocation)),
          column(b.is_pack ? invocation % group.schedule.workers.columns : invocation / group.schedule.workers.rows),
          slice(b.is_pack ? invocation / group.schedule.workers.columns : invocation % group.schedule.workers.rows),
          group_(group) {}

    Operand b;
    Int invocation, column, slice;

    /// Calls `add(depth, sums)` for each run of depth in this invocation's slice, and gives the `count` sums.
    Values sum_runs(std::size_t count, llvm::function_ref<void(Int, Values &)> add) {
        std::int64_t const run = run_depth(group_.problem);
        Values const zeros(count, group_.emitter.zero(group_.sum_type()));
        return group_.for_each_chunk(zeros, [&](Int depth, mlir::ValueRange before) {
            Values sums(before);
            for (std::int64_t first = 0; first != group_.schedule.chunk_depth;
                 first += run * group_.schedule.workers.rows)
                add(depth + slice * run + first, sums);
            return sums;
        });
    }

    /// Adds up the slices. One invocation calls `write(index, column, total)` for each sum of each column.
    void gather(Values const &sums, llvm::function_ref<void(Int, Int, mlir::Value)> write) {
        Emitter &emitter = group_.emitter;
        std::int64_t const slices = group_.schedule.workers.rows;
        std::int64_t const columns = group_.schedule.workers.columns;
        std::int64_t const totals = std::ssize(sums) * columns;
        mlir::Value const shared = group_.shared(group_.sum_type());
        for (auto const [index, sum] : llvm::enumerate(sums))
            SharedStoreOp::create(emitter, sum, shared,
                                  slice * totals + column + static_cast<std::int64_t>(index) * columns);
        BarrierOp::create(emitter);
        emitter.when(invocation < totals, [&] {
            mlir::Value total = group_.shared_load(shared, invocation);
            for (std::int64_t other = 1; other != slices; ++other)
                total = emitter.add(total, group_.shared_load(shared, invocation + other * totals));
            write(invocation / columns, invocation % columns, total);
        });
    }

  private:
    Workgroup &group_;
};

Values read_run(Workgroup &group, Operand const &operand, Int row_address, Int depth) {
    Values numbers;
    for (std::int64_t first = 0; first != run_depth(group.problem); first += piece_depth(operand.dtype))
        llvm::append_range(numbers, group.unpack(group.fetch(operand, row_address, depth + first), operand.dtype));
    return numbers;
}

mlir::Value add_dot(Workgroup &group, mlir::Value sum, Values const &a, Values const &b) {
    for (auto const [left, right] : llvm::zip(a, b)) sum = multiply_add(group, sum, left, right);
    return sum;
}

} // namespace

void emit_sliced_product(Workgroup &group) {
    Slices slices(group);
    Operand const a = group.operand(group.form.a);
    Int const b_address = group.row_address(slices.b, group.b_row(slices.column));
    llvm::SmallVector<Int> a_addresses;
    for (unsigned row = 0; row != group.schedule.each.rows; ++row)
        a_addresses.push_back(group.row_address(a, group.a_row(group.word(row))));

    Values const sums = slices.sum_runs(a_addresses.size(), [&](Int depth, Values &partial) {
        Values const b = read_run(group, slices.b, b_address, depth);
        for (auto [sum, address] : llvm::zip(partial, a_addresses))
            sum = add_dot(group, sum, read_run(group, a, address, depth), b);
    });
    slices.gather(sums,
                  [&](Int row, Int column, mlir::Value total) { group.write(group.result_row(row), column, total); });
}

void emit_pack(Workgroup &group) {
    Emitter &emitter = group.emitter;
    Slices slices(group);
    Operand const pack = group.operand(group.form.destination);
    Int const row = group.first_column() + group.widen(slices.column);
    Int const from = group.row_address(slices.b, min(row, slices.b.rows - 1));
    Int const to = group.row_address(pack, row);
    auto const &fields = group.form.fields;

    Values const sums = slices.sum_runs(fields.size(), [&](Int depth, Values &partial) {
        mlir::Value const fetched = group.fetch(slices.b, from, depth);
        auto const padding = [&] { return Values{emitter.zero(fetched.getType())}; };
        mlir::Value const piece = emitter.either(row < slices.b.rows, [&] { return Values{fetched}; }, padding).front();
        emitter.when(group.window().contains(row) & (depth < group.depth()),
                     [&] { StoreOp::create(emitter, piece, group.piece_address(pack, to, depth)); });

        Values const values = group.unpack(piece, pack.dtype);
        // A one in each element of an integer operand's word.
        std::int64_t const ones =
            0xFFFFFFFF / ((std::int64_t{1} << std::min(group.schedule.instruction->left->bits, 32U)) - 1);
        for (auto [sum, field] : llvm::zip(partial, fields))
            sum = add_dot(group, sum,
                          field == tile::Reduction::squares ? values : Values(values.size(), group.word(ones)), values);
    });

    spec::PackLayout const layout = mlir::cast<tile::PackType>(group.form.destination.getType()).layout();
    slices.gather(sums, [&](Int index, Int column, mlir::Value total) {
        Int const in_pack = group.first_column() + group.widen(column);
        Int const lane = pack.address + in_pack / layout.panel_columns * pack.stride +
                         in_pack % layout.panel_columns * static_cast<std::int64_t>(group.problem.sum->bytes());
        for (auto const [position, field] : llvm::enumerate(fields))
            emitter.when(equal(index, static_cast<std::int64_t>(position)) & group.window().contains(in_pack), [&] {
                Int const address = lane + field_offset(field, layout, pack.dtype);
                StoreOp::create(emitter, group.with_earlier_spans(total, address), address);
            });
    });
}

} // namespace nkjit::simt
