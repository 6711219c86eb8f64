// The forward pass, with an online softmax. A step that a row does not see leaves its state exactly as it was, and a
// span hands the state on unrounded, so a row's bits do not depend on the rows that share its tile.
#include "compiler/passes/epilogue.hpp"
#include "compiler/passes/exponential.hpp"
#include "compiler/passes/simt/attention/matrix_products.hpp"
#include "compiler/passes/simt/attention/products.hpp"
#include "compiler/passes/simt/attention/softmax.hpp"
#include "compiler/passes/simt/attention/sums.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {
namespace {

namespace arith = mlir::arith;

constexpr std::int64_t carry_bytes = 2 * float_bytes; // A row's largest logit, and its total.

/// The state of the loop: each row's largest logit so far, each row's total weight under it, and the sums.
struct Running {
    Values largest, totals, sums;

    static Running from(mlir::ValueRange state, std::size_t rows) {
        return {state.take_front(rows), state.slice(rows, rows), state.drop_front(2 * rows)};
    }
    Values flat() const { return llvm::to_vector(llvm::concat<mlir::Value const>(largest, totals, sums)); }
};

class Forward {
  public:
    Forward(OwnedTile const &tile, Span const &span, std::optional<MatrixAttention> const &plan, mlir::Value shared)
        : tile_(tile), span_(span), products_(tile, shared) {
        if (plan)
            matrices_.emplace(tile, *plan, shared);
        else
            queries_ = products_.hold(rows_from(tile_, form_.queries, tile_.owned.begin));
    }

    void emit() {
        auto const step = [&](Int first, mlir::ValueRange state) {
            return take_step(first, Running::from(state, rows_)).flat();
        };
        finish(Running::from(tile_.for_each_step(span_, resume().flat(), step), rows_));
    }

  private:
    Int carry_address(unsigned row) const {
        Int const first_task = group_.integer(form_.grid.getTasks().getDefiningOp<tile::RangeOp>().getBegin());
        Int const task = tile_.task_of(tile_.own(row)) - first_task;
        return group_.carry() + (task * widen(group_.slices) + widen(group_.slice)) * carry_bytes;
    }

    Running resume() const {
        auto const fresh = [&] { return Running{Values(rows_, lowest_), Values(rows_, zero_), {}}.flat(); };
        auto const carried = [&] {
            Running state;
            for (unsigned row = 0; row != rows_; ++row) {
                // The first span has no carry, and Mesa 26's lavapipe may read it all the same.
                Int const address = select(span_.is_first, tile_.directory.key_offsets(), carry_address(row));
                state.largest.push_back(group_.load_float(address));
                state.totals.push_back(group_.load_float(address + float_bytes));
            }
            return state.flat();
        };
        Running state = Running::from(emitter_.either(span_.is_first, fresh, carried), rows_);
        state.sums = output_.resume(span_);
        return state;
    }

    Values largest_of(Values const &logits, Int first, Values largest) const {
        auto const greater = [&](mlir::Value next, mlir::Value known) { return emit_greater(emitter_, next, known); };
        Values const visible = products_.mask(logits, first, lowest_);
        for (auto const [cell, logit] : llvm::enumerate(visible))
            largest[cell % rows_] = greater(logit, largest[cell % rows_]);
        return products_.reduce(largest, lowest_, greater);
    }

    Values scores_of(Int first) const {
        Source const keys = chunked_from(tile_, tile::Plane::keys, first, group_.schedule.step());
        return matrices_ ? matrices_->dot(keys) : products_.dot(queries_, keys);
    }

    Products::Mixed mix(Values const &weights, Int first) const {
        Source const values = chunked_from(tile_, tile::Plane::values, first, group_.schedule.step());
        if (!matrices_) return products_.mix(weights, values, first, /*with_totals=*/true);
        Values const visible = products_.mask(weights, first, zero_);
        Values own(rows_, zero_);
        for (auto const [cell, weight] : llvm::enumerate(visible))
            own[cell % rows_] = emitter_.add(own[cell % rows_], weight);
        Values const totals = products_.reduce(
            own, zero_, [&](mlir::Value next, mlir::Value known) { return emitter_.add(known, next); });
        return {matrices_->mix(visible, values, first), totals};
    }

    Running take_step(Int first, Running const &before) const {
        Values cells = scores_of(first);
        for (mlir::Value &cell : cells) cell = emit_cells(emitter_, form_.logits, {{form_.scores, cell}});
        Values const largest = largest_of(cells, first, before.largest);
        for (auto [index, cell] : llvm::enumerate(cells)) cell = softmax_.weigh(cell, largest[index % rows_]);
        auto [sums, totals] = mix(cells, first);

        Values fading;
        for (unsigned row = 0; row != rows_; ++row) {
            fading.push_back(softmax_.weigh(before.largest[row], largest[row]));
            totals[row] = emitter_.multiply_add(before.totals[row], fading[row], totals[row], /*fused=*/true);
        }
        for (auto [index, sum] : llvm::enumerate(sums))
            sum = emitter_.multiply_add(before.sums[index], fading[index % rows_], sum, /*fused=*/true);
        return {largest, totals, sums};
    }

    void finish(Running state) const {
        Values factors;
        for (unsigned row = 0; row != rows_; ++row) {
            mlir::Value const total = state.totals[row], one = group_.real(1);
            Int const is_blind = softmax_.is_blind(total);
            factors.push_back(
                group_.choose(span_.is_last & ~is_blind, arith::DivFOp::create(emitter_, one, total), one));
            emitter_.when(tile_.owns(row) & equal(group_.column, 0),
                          [&] { store_row(row, state.largest[row], total); });
        }
        // An unseen step turns a sum of -0 into 0, so that must happen without one too.
        for (auto [index, sum] : llvm::enumerate(state.sums))
            sum = emitter_.add(emitter_.multiply(sum, factors[index % rows_]), zero_);
        output_.store(state.sums);
    }

    void store_row(unsigned row, mlir::Value largest, mlir::Value total) const {
        emitter_.when(~span_.is_last, [&] {
            StoreOp::create(emitter_, largest, carry_address(row));
            StoreOp::create(emitter_, total, carry_address(row) + float_bytes);
        });
        emitter_.when(span_.is_last, [&] { softmax_.store_log(tile_.task_of(tile_.own(row)), largest, total); });
    }

    OwnedTile const &tile_;
    Span const &span_;
    Products products_;
    Products::Held queries_{};
    std::optional<MatrixProducts> matrices_; // With these, Products only masks and reduces.
    Group &group_ = tile_.group;
    Emitter &emitter_ = group_.emitter;
    AttentionForm &form_ = group_.form;
    unsigned const rows_ = group_.schedule.each.rows;
    Sums const output_{tile_, form_.output};
    Softmax const softmax_{group_};
    mlir::Value const zero_ = group_.real(0), lowest_ = softmax_.lowest();
};

} // namespace

unsigned emit_forward(Group &group) {
    std::optional<MatrixAttention> const plan = matrices_of(group.schedule, group.form.problem, group.target);
    mlir::Value const shared = Products::allocate(group);
    OwnedTile::find(group, Owner::queries, [&](OwnedTile const &tile) {
        tile.in_span(group.position(Position::span),
                     [&](Span const &span) { Forward(tile, span, plan, shared).emit(); });
    });
    return carry_bytes;
}

} // namespace nkjit::simt::attention
