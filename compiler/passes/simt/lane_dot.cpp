// Instructions of the kind spec::Unit::lane_dot: each invocation keeps a tile of sums in its registers.
#include "compiler/passes/simt/units.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt {
namespace {

/// An invocation's rows and columns are interleaved with its neighbours', so that a subgroup reads consecutive rows
/// of workgroup memory and writes consecutive cells of C.
class LaneDot : public StagedUnit {
  public:
    explicit LaneDot(Workgroup &group)
        : group_(group), schedule_(group.schedule), arithmetic_(group, *schedule_.instruction),
          workers_(schedule_.workers), each_(schedule_.each), block_(scaled_block(group.problem)),
          row_(group.position(Position::invocation) / workers_.columns),
          column_(group.position(Position::invocation) % workers_.columns) {}

    mlir::Type lane_type() override { return arithmetic_.raw_type(); }

    /// Blocks are scaled into totals. Other sums stay raw to the end of the span.
    Values zero_sums() override { return zeros(block_ ? group_.sum_type() : lane_type()); }

    Values multiply_chunk(mlir::Value shared, mlir::ValueRange sums) override {
        if (!block_) return multiply(shared, group_.word(0), schedule_.chunk_depth, sums);
        Int const blocks = group_.word(schedule_.chunk_depth / block_);
        return group_.emitter.fold("block", blocks, 1, sums, [&](Int block, mlir::ValueRange totals) {
            Sums const raw =
                arithmetic_.regroup(multiply(shared, block * schedule_.vectors(block_), block_, zeros(lane_type())));
            return update(shared, block + schedule_.vectors(schedule_.chunk_depth), totals,
                          [&](std::size_t cell, Sum const &total, Values const &a, Values const &b) {
                              return arithmetic_.add_block(total, raw[cell], as_scale(a), as_scale(b));
                          });
        });
    }

    /// The rows are a loop, so that the epilogue is compiled for only one.
    void write(mlir::Value shared, mlir::ValueRange values) override {
        Sums const sums = arithmetic_.regroup(values);
        llvm::SmallVector<ResultColumn> columns;
        for (std::int64_t column = 0; column != each_.columns; ++column)
            columns.push_back(staged_column(group_, shared, column_ + column * workers_.columns));
        group_.emitter.loop("row", group_.word(each_.rows), 1, [&](Int row) {
            ResultRow const cells = staged_row(group_, shared, row_ + row * workers_.rows);
            for (auto const [index, column] : llvm::enumerate(columns)) {
                Sum sum = sums[index];
                for (std::int64_t other = 1; other != each_.rows; ++other)
                    for (auto [value, candidate] : llvm::zip(sum, sums[other * each_.columns + index]))
                        value = mlir::arith::SelectOp::create(group_.emitter, equal(row, other), candidate, value);
                write_cell(group_, cells, column, block_ ? sum.front() : arithmetic_.from_raw(sum));
            }
        });
    }

  private:
    using Update = llvm::function_ref<Sum(std::size_t cell, Sum const &before, Values const &a, Values const &b)>;

    Values zeros(mlir::Type type) { return flatten(Sums(each_.count(), arithmetic_.zero(type))); }

    Values as_scale(Values lanes) {
        lanes.resize(scale_words(gpu_scale_form(*group_.problem.b)));
        for (mlir::Value &lane : lanes) lane = group_.emitter.bitcast(lane, group_.sum_type());
        return lanes;
    }

    /// Gives each cell the vector at this index in its row and in its column.
    Values update(mlir::Value shared, Int vector, mlir::ValueRange before, Update next) {
        std::int64_t const pitch = schedule_.staged_pitch(group_.problem);
        auto const read = [&](Int first, std::int64_t further) {
            return group_.emitter.elements_of(group_.shared_load(shared, first * pitch + vector + further * pitch));
        };
        llvm::SmallVector<Values> b;
        for (std::int64_t column = 0; column != each_.columns; ++column)
            b.push_back(read(column_, schedule_.tile().rows + column * workers_.columns));
        Sums sums = arithmetic_.regroup(before);
        for (std::int64_t row = 0; row != each_.rows; ++row) {
            Values const a = read(row_, row * workers_.rows);
            for (std::int64_t column = 0; column != each_.columns; ++column) {
                std::size_t const cell = row * each_.columns + column;
                sums[cell] = next(cell, sums[cell], a, b[column]);
            }
        }
        return flatten(sums);
    }

    Values multiply(mlir::Value shared, Int first_vector, unsigned depth, mlir::ValueRange raw) {
        Int const vectors = group_.word(schedule_.vectors(depth));
        return group_.emitter.fold("vector", vectors, 1, raw, [&](Int vector, mlir::ValueRange before) {
            return update(shared, first_vector + vector, before,
                          [&](std::size_t /*cell*/, Sum sum, Values const &a, Values const &b) {
                              for (auto const [left, right] : llvm::zip(a, b))
                                  sum = arithmetic_.multiply_add(sum, left, right);
                              return sum;
                          });
        });
    }

    Workgroup &group_;
    GpuSchedule const &schedule_;
    Arithmetic arithmetic_;
    Extent workers_, each_;
    unsigned block_;
    Int row_, column_;
};

} // namespace

std::unique_ptr<StagedUnit> make_lane_dot(Workgroup &group) { return std::make_unique<LaneDot>(group); }

} // namespace nkjit::simt
