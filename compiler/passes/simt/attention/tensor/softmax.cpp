#include "compiler/passes/simt/attention/tensor/softmax.hpp"

#include "compiler/passes/epilogue.hpp"
#include "compiler/passes/exponential.hpp"
#include "compiler/passes/simt/attention/softmax.hpp"
#include "compiler/passes/simt/attention/tensor/result.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <cmath>

namespace nkjit::simt::attention::tensor {
namespace {

namespace arith = mlir::arith;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

} // namespace

mlir::Value fast_power_of_two(Emitter &emitter, mlir::Value power) {
    return FastExp2Op::create(emitter, power.getType(), power);
}

Softmax::Softmax(Team const &team)
    : team_(team), binary_gain_(emit_binary_gain(emitter_, form_.gain)),
      boost_(boost_for(*team.schedule.instruction->left)) {}

/// The difference comes first, since it alone is exact near the largest logit, however large that is.
mlir::Value Softmax::weigh(mlir::Value logit, mlir::Value largest, int boost) const {
    mlir::Value const below = emitter_.subtract(logit, largest);
    return fast_power_of_two(emitter_, emitter_.multiply_add(below, binary_gain_, group_.real(boost), /*fused=*/true));
}

Softmax::Step Softmax::take(Values scores, Int first, mlir::ValueRange rows) const {
    for (mlir::Value &cell : scores) cell = emit_cells(emitter_, form_.logits, {{form_.scores, cell}});
    Values cells = team_.masked(scores, first, group_.real(minus_infinity));

    // Each column of a pair has a chain of its own, so that an instruction need not wait for the last.
    auto const by_row = [&](auto combine) {
        Values chains(std::size_t{2} * team_.rows), combined;
        for (auto const [index, cell] : llvm::enumerate(cells)) {
            mlir::Value &chain = chains[std::size_t{2} * team_.order.row_of(index, cells.size()) + index % 2];
            chain = chain ? combine(chain, cell) : cell;
        }
        for (std::size_t chain = 0; chain != chains.size(); chain += 2)
            combined.push_back(combine(chains[chain], chains[chain + 1]));
        return combined;
    };
    auto const greater = [&](mlir::Value left, mlir::Value right) -> mlir::Value {
        return arith::MaxNumFOp::create(emitter_, left, right);
    };
    Step step{team_.across_rows(by_row(greater), greater), {}, {}};
    for (auto [largest, before] : llvm::zip(step.rows, rows)) {
        largest = greater(largest, before);
        step.fading.push_back(weigh(before, largest, 0));
    }
    for (auto [index, cell] : llvm::enumerate(cells))
        cell = weigh(cell, step.rows[team_.order.row_of(index, cells.size())], boost_);
    Values const totals = by_row([&](mlir::Value left, mlir::Value right) { return emitter_.add(left, right); });
    for (unsigned row = 0; row != team_.rows; ++row)
        step.rows.push_back(emitter_.multiply_add(rows[team_.rows + row], step.fading[row], totals[row], true));
    step.weights = cells;
    return step;
}

Values Softmax::faded(Values sums, mlir::ValueRange fading) const {
    for (auto [index, sum] : llvm::enumerate(sums))
        sum = emitter_.multiply(sum, fading[team_.order.row_of(index, sums.size())]);
    return sums;
}

void Softmax::finish_lap(Span const &lap, mlir::ValueRange before, mlir::ValueRange after, Values sums) const {
    mlir::Value const zero = group_.real(0), one = group_.real(1);
    Values const totals = team_.across_rows(
        after.drop_front(team_.rows), [&](mlir::Value left, mlir::Value right) { return emitter_.add(left, right); });
    auto const own = team_.own_rows();
    Values fading, factors;
    for (unsigned row = 0; row != team_.rows; ++row) {
        Int const is_blind = plain_.is_blind(totals[row]);
        fading.push_back(weigh(before[row], after[row], 0));
        factors.push_back(
            group_.choose(lap.is_last & ~is_blind, arith::DivFOp::create(emitter_, one, totals[row]), one));
        emitter_.when(lap.is_last & own[row].exists & equal(team_.first_column, 0), [&] {
            mlir::Value const total = emitter_.multiply(totals[row], group_.real(std::ldexp(1.0, -boost_)));
            plain_.store_log(team_.tile.task_of(own[row].index), after[row], total);
        });
    }
    Result const output(team_, form_.output);
    sums = output.with_earlier_laps(lap, sums, fading);
    // An unseen step turns a sum of -0 into 0, so that must happen without one too.
    for (auto [index, sum] : llvm::enumerate(sums))
        sum = emitter_.multiply_add(sum, factors[team_.order.row_of(index, sums.size())], zero, /*fused=*/true);
    output.store(sums);
}

void Softmax::for_each_lap(llvm::function_ref<Values(Span const &, mlir::ValueRange)> sum_lap) const {
    Values fresh(team_.rows, plain_.lowest());
    fresh.append(team_.rows, group_.real(0));
    team_.for_each_lap(fresh, [&](Span const &lap, mlir::ValueRange before) {
        Values const state = sum_lap(lap, before);
        mlir::ValueRange const after = mlir::ValueRange(state).take_front(fresh.size());
        finish_lap(lap, before, after, mlir::ValueRange(state).drop_front(fresh.size()));
        return Values(after);
    });
    Result(team_, form_.output).restore_specials(tile::Plane::values);
}

} // namespace nkjit::simt::attention::tensor
