// Instructions of the kind spec::Unit::lane_dot: each invocation keeps a tile of sums in its registers.
#include "compiler/passes/simt/units.hpp"

#include <mlir/Dialect/Math/IR/Math.h>

namespace nkjit::simt {
namespace {

/// An invocation's rows and columns are interleaved with its neighbours', so that a subgroup reads consecutive rows
/// of workgroup memory and writes consecutive cells of C.
class LaneDot : public StagedUnit {
  public:
    explicit LaneDot(Workgroup &group)
        : group_(group), workers_(group.schedule.workers), each_(group.schedule.each),
          row_(group.position(Position::invocation) / workers_.columns),
          column_(group.position(Position::invocation) % workers_.columns) {}

    mlir::Type lane_type() override { return group_.sum_type(); }

    Values zero_sums() override { return Values(each_.count(), group_.emitter.zero(group_.sum_type())); }

    Values multiply_chunk(mlir::Value shared, mlir::ValueRange sums) override {
        GpuSchedule const &schedule = group_.schedule;
        Int const vectors =
            group_.word(schedule.instruction->left->bytes(schedule.chunk_depth) / schedule.vector_bytes());
        return group_.emitter.fold("vector", vectors, 1, sums, [&](Int vector, mlir::ValueRange before) {
            auto const read = [&](Int first, std::int64_t further) {
                Int const index = first * schedule.staged_pitch() + vector + further * schedule.staged_pitch();
                return group_.emitter.elements_of(group_.shared_load(shared, index));
            };
            llvm::SmallVector<Values> b;
            for (std::int64_t column = 0; column != each_.columns; ++column)
                b.push_back(read(column_, schedule.tile().rows + column * workers_.columns));
            Values after(before);
            for (std::int64_t row = 0; row != each_.rows; ++row)
                for (auto const [lane, a] : llvm::enumerate(read(row_, row * workers_.rows)))
                    for (std::int64_t column = 0; column != each_.columns; ++column) {
                        mlir::Value &sum = after[row * each_.columns + column];
                        sum = multiply_add(group_, sum, a, b[column][lane]);
                    }
            return after;
        });
    }

    void write(mlir::Value /*shared*/, mlir::ValueRange sums) override {
        for (std::int64_t row = 0; row != each_.rows; ++row) {
            ResultRow const cells = group_.result_row(row_ + row * workers_.rows);
            for (std::int64_t column = 0; column != each_.columns; ++column)
                group_.write(cells, column_ + column * workers_.columns, sums[row * each_.columns + column]);
        }
    }

  private:
    Workgroup &group_;
    Extent workers_, each_;
    Int row_, column_;
};

} // namespace

std::unique_ptr<StagedUnit> make_lane_dot(Workgroup &group) { return std::make_unique<LaneDot>(group); }

mlir::Value multiply_add(Workgroup &group, mlir::Value sum, mlir::Value a, mlir::Value b) {
    Emitter &emitter = group.emitter;
    spec::Instruction const &instruction = *group.schedule.instruction;
    if (instruction.accumulates) return mlir::math::FmaOp::create(emitter, a, b, sum);
    if (instruction.shape.depth == 1) return emitter.add(sum, emitter.integer(a) * emitter.integer(b));
    return emitter.add(sum, Dot4Op::create(emitter, sum.getType(), a, b, instruction.left->is_signed_integer()));
}

} // namespace nkjit::simt
