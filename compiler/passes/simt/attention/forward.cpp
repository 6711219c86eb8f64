// The forward pass, with an online softmax. A step that a row does not see leaves its state exactly as it was, and a
// span hands the state on unrounded, so a row's bits do not depend on the rows that share its tile.
#include "compiler/passes/epilogue.hpp"
#include "compiler/passes/exponential.hpp"
#include "compiler/passes/simt/attention/products.hpp"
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
    Forward(OwnedTile const &tile, Span const &span, mlir::Value shared)
        : tile_(tile), span_(span), products_(tile, shared) {}

    void emit() {
        Products::Held const queries = products_.hold(rows_from(tile_, form_.queries, tile_.owned.begin));
        auto const step = [&](Int first, mlir::ValueRange state) {
            return take_step(queries, first, Running::from(state, rows_)).flat();
        };
        finish(Running::from(tile_.for_each_step(span_, resume().flat(), step), rows_));
    }

  private:
    Int carry_address(unsigned row) const {
        Int const first_task = group_.integer(form_.grid.getTasks().getDefiningOp<tile::RangeOp>().getBegin());
        Int const task = tile_.task_of(tile_.own(row)) - first_task;
        return group_.carry() + (task * group_.widen(group_.slices) + group_.widen(group_.slice)) * carry_bytes;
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

    /// exp((logit - largest) x gain)
    mlir::Value weigh(mlir::Value logit, mlir::Value largest) const {
        return emit_power_of_two(emitter_, emitter_.multiply(emitter_.subtract(logit, largest), binary_gain_),
                                 Precision::f32, /*fused=*/true);
    }

    Values largest_of(Values const &logits, Int first, Values largest) const {
        auto const greater = [&](mlir::Value next, mlir::Value known) { return emit_greater(emitter_, next, known); };
        Values const visible = products_.mask(logits, first, lowest_);
        for (auto const [cell, logit] : llvm::enumerate(visible))
            largest[cell % rows_] = greater(logit, largest[cell % rows_]);
        return products_.reduce(largest, lowest_, greater);
    }

    Running take_step(Products::Held const &queries, Int first, Running const &before) const {
        unsigned const keys = group_.schedule.step();
        Values cells = products_.dot(queries, cached_from(tile_, tile::Plane::keys, first, keys));
        for (mlir::Value &cell : cells) cell = emit_cells(emitter_, form_.logits, {{form_.scores, cell}});
        Values const largest = largest_of(cells, first, before.largest);
        for (auto [index, cell] : llvm::enumerate(cells)) cell = weigh(cell, largest[index % rows_]);
        auto [sums, totals] =
            products_.mix(cells, cached_from(tile_, tile::Plane::values, first, keys), first, /*with_totals=*/true);

        Values fading;
        for (unsigned row = 0; row != rows_; ++row) {
            fading.push_back(weigh(before.largest[row], largest[row]));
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
            Int const is_blind =
                group_.integer(arith::CmpFOp::create(emitter_, arith::CmpFPredicate::OEQ, total, zero_));
            factors.push_back(
                group_.choose(span_.is_last & ~is_blind, arith::DivFOp::create(emitter_, one, total), one));
            emitter_.when(tile_.owns(row) & equal(group_.column, 0),
                          [&] { store_row(row, state.largest[row], total, is_blind); });
        }
        // An unseen step turns a sum of -0 into 0, so that must happen without one too.
        for (auto [index, sum] : llvm::enumerate(state.sums))
            sum = emitter_.add(emitter_.multiply(sum, factors[index % rows_]), zero_);
        output_.store(state.sums);
    }

    void store_row(unsigned row, mlir::Value largest, mlir::Value total, Int is_blind) const {
        emitter_.when(~span_.is_last, [&] {
            StoreOp::create(emitter_, largest, carry_address(row));
            StoreOp::create(emitter_, total, carry_address(row) + float_bytes);
        });
        Int const logs = group_.address_of(form_.log_sum_exp);
        emitter_.when(span_.is_last & equal(group_.slice, 0) & ~equal(logs, 0), [&] {
            mlir::Value const log =
                emitter_.multiply_add(largest, form_.gain, emit_logarithm(emitter_, total, true), /*fused=*/true);
            // As bits, since a device need not keep infinities in its floats.
            Int const minus_infinity =
                group_.word(std::bit_cast<std::int32_t>(-std::numeric_limits<float>::infinity()));
            Int const bits =
                select(is_blind, minus_infinity, group_.integer(emitter_.bitcast(log, emitter_.getI32Type())));
            StoreOp::create(emitter_, bits, logs + tile_.task_of(tile_.own(row)) * float_bytes);
        });
    }

    OwnedTile const &tile_;
    Span const &span_;
    Products products_;
    Group &group_ = tile_.group;
    Emitter &emitter_ = group_.emitter;
    AttentionForm &form_ = group_.form;
    unsigned const rows_ = group_.schedule.each.rows;
    Sums const output_{tile_, form_.output};
    mlir::Value const zero_ = group_.real(0), lowest_ = group_.real(std::numeric_limits<float>::lowest());
    mlir::Value const binary_gain_ = emit_binary_gain(emitter_, form_.gain);
};

} // namespace

unsigned emit_forward(Group &group) {
    mlir::Value const shared = Products::allocate(group);
    Directory const directory(group);
    OwnedTile::find(group, directory, Owner::queries, [&](OwnedTile const &tile) {
        tile.in_span(group.position(Position::span), [&](Span const &span) { Forward(tile, span, shared).emit(); });
    });
    return carry_bytes;
}

} // namespace nkjit::simt::attention
