// Instructions of the kind spec::Unit::subgroup_matrix: each subgroup keeps a block of fragments. Which invocation
// holds which cell is the device's secret, so fragments come from workgroup memory and go back through it.
#include "compiler/passes/simt/units.hpp"

#include <numeric>

namespace nkjit::simt {
namespace {

class SubgroupMatrix : public StagedUnit {
  public:
    explicit SubgroupMatrix(Workgroup &group)
        : group_(group), emitter_(group.emitter), schedule_(group.schedule), instruction_(*schedule_.instruction),
          shape_(instruction_.shape), each_(schedule_.each),
          row_(group.position(Position::subgroup) / schedule_.workers.columns),
          column_(group.position(Position::subgroup) % schedule_.workers.columns) {}

    mlir::Type lane_type() override { return emitter_.getI32Type(); }

    Values zero_sums() override {
        mlir::Type const type = fragment(Role::sums, {shape_.rows, shape_.columns}, *instruction_.sum);
        return Values(each_.count(), MatrixZeroOp::create(emitter_, type));
    }

    Values multiply_chunk(mlir::Value shared, mlir::ValueRange sums) override {
        std::int64_t const pitch = schedule_.staged_pitch(group_.problem);
        auto const multiply = [&](Int vector, mlir::ValueRange before) {
            auto const read = [&](Role role, Extent shape, Int row) -> mlir::Value {
                return MatrixLoadOp::create(emitter_, fragment(role, shape, *instruction_.left), shared,
                                            row * pitch + vector, pitch);
            };
            Values b;
            for (std::int64_t column = 0; column != each_.columns; ++column)
                b.push_back(
                    read(Role::b, {shape_.depth, shape_.columns}, first_column(column) + schedule_.tile().rows));
            Values after(before);
            for (std::int64_t row = 0; row != each_.rows; ++row) {
                mlir::Value const a =
                    read(Role::a, {shape_.rows, shape_.depth}, (row_ * each_.rows + row) * shape_.rows);
                for (std::int64_t column = 0; column != each_.columns; ++column) {
                    mlir::Value &sum = after[row * each_.columns + column];
                    sum = MatrixMultiplyOp::create(emitter_, sum.getType(), a, b[column], sum,
                                                   instruction_.left->is_signed_integer());
                }
            }
            return after;
        };
        return emitter_.fold("vector", group_.word(schedule_.vectors(schedule_.chunk_depth)),
                             schedule_.vectors(shape_.depth), sums, multiply);
    }

    /// One row of each subgroup's fragments at a time. It is a loop so that the epilogue is compiled once.
    void write(mlir::Value shared, mlir::ValueRange sums) override {
        std::int64_t const cells = schedule_.vector_bytes() / instruction_.sum->bytes(); // In a vector.
        std::int64_t const pitch = schedule_.tile().columns / cells;
        emitter_.loop("round", group_.word(each_.rows), 1, [&](Int round) {
            for (std::int64_t row = 0; row != each_.rows; ++row)
                emitter_.when(equal(round, row), [&] {
                    for (std::int64_t column = 0; column != each_.columns; ++column)
                        MatrixStoreOp::create(emitter_, sums[row * each_.columns + column], shared,
                                              row_ * (shape_.rows * pitch) + first_column(column) / cells, pitch);
                });
            BarrierOp::create(emitter_);
            write_round(shared, round, cells, pitch);
            BarrierOp::create(emitter_);
        });
    }

  private:
    /// An invocation keeps to the same columns, so that it works out their part of the epilogue once.
    void write_round(mlir::Value shared, Int round, std::int64_t cells, std::int64_t pitch) {
        Arithmetic const arithmetic(group_, instruction_);
        std::int64_t const invocations = schedule_.invocations(group_.target), across = std::gcd(pitch, invocations);
        Int const invocation = group_.position(Position::invocation);
        Int const stored_rows = group_.word(std::int64_t{schedule_.workers.rows} * shape_.rows);
        emitter_.loop("vector", invocation % across, group_.word(pitch), group_.word(across), [&](Int vector) {
            llvm::SmallVector<ResultColumn> columns;
            for (std::int64_t cell = 0; cell != cells; ++cell)
                columns.push_back(staged_column(group_, shared, vector * cells + cell));
            emitter_.loop(
                "stored", invocation / across, stored_rows, group_.word(invocations / across), [&](Int stored) {
                    ResultRow const row =
                        staged_row(group_, shared,
                                   (stored / shape_.rows * each_.rows + round) * shape_.rows + stored % shape_.rows);
                    Values const sums = emitter_.elements_of(group_.shared_load(shared, stored * pitch + vector));
                    for (auto const [column, bits] : llvm::zip(columns, sums))
                        write_cell(group_, row, column,
                                   arithmetic.from_raw({emitter_.bitcast(bits, arithmetic.raw_type())}));
                });
        });
    }

    mlir::Type fragment(Role role, Extent shape, spec::Dtype const &dtype) {
        return emitter_.getType<FragmentType>(role, shape, tile::number_type(emitter_.getContext(), dtype));
    }

    /// In the tile, of one of this subgroup's fragments.
    Int first_column(std::int64_t column) { return (column_ * each_.columns + column) * shape_.columns; }

    Workgroup &group_;
    Emitter &emitter_;
    GpuSchedule const &schedule_;
    spec::Instruction const &instruction_;
    spec::InstructionShape shape_;
    Extent each_;
    Int row_, column_; // This subgroup's place among the others.
};

} // namespace

std::unique_ptr<StagedUnit> make_subgroup_matrix(Workgroup &group) { return std::make_unique<SubgroupMatrix>(group); }

} // namespace nkjit::simt
