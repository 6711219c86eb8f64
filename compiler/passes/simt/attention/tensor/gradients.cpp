// The gradients, on a register matrix or by wgmma. As in the portable form, a tile of query rows sums theirs and a tile
// of keys sums theirs and their values', so each sum has one owner and one order. The owner's rows are always A's.
#include "compiler/passes/epilogue.hpp"
#include "compiler/passes/simt/attention/tensor/programs.hpp"
#include "compiler/passes/simt/attention/tensor/result.hpp"
#include "compiler/passes/simt/attention/tensor/softmax.hpp"
#include "compiler/passes/simt/attention/tensor/stream.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <numbers>

namespace nkjit::simt::attention::tensor {
namespace {

/// Each row's sum of the output's gradient times the output.
void store_means(Team const &team) {
    Group &group = team.group;
    Emitter &emitter = team.emitter;
    auto const own = team.own_rows();
    Values parts;
    for (unsigned row = 0; row != team.rows; ++row) {
        Int const left = team.tile.address_in(group.form.output_gradient, own[row].index);
        Int const right = team.tile.address_in(group.form.output, own[row].index);
        auto const add_run = [&](Int channel, mlir::ValueRange before) {
            mlir::Value sum = before[0];
            for (std::int64_t byte = 0; byte != team.order.run * float_bytes; byte += float_bytes) {
                Int const offset = widen(channel) * float_bytes + byte;
                sum =
                    emitter.multiply_add(group.load_float(left + offset), group.load_float(right + offset), sum, true);
            }
            return Values{sum};
        };
        parts.append(
            emitter.fold("channel", team.first_column, group.depth, team.order.runs_apart, group.real(0), add_run));
    }
    Values const means =
        team.across_rows(parts, [&](mlir::Value left, mlir::Value right) { return emitter.add(left, right); });
    for (unsigned row = 0; row != team.rows; ++row)
        emitter.when(own[row].exists & equal(team.first_column, 0), [&] {
            StoreOp::create(emitter, means[row], group.carry() + team.tile.task_of(own[row].index) * float_bytes);
        });
}

class Gradients {
  public:
    explicit Gradients(Team const &team) : team_(team) {}

    void emit() {
        BarrierOp::create(emitter_); // All have done with the last tile, and the alarm has been cleared.
        for (unsigned which = 0; which != 2; ++which) held_.push_back(bring_owned(which));
        Values const matrices =
            has_keys_ ? Values{form_.key_gradient, form_.value_gradient} : Values{form_.query_gradient};
        team_.for_each_lap({}, [&](Span const &lap, mlir::ValueRange) {
            Values const zeros(matrices.size() * team_.sum_count, group_.real(0));
            Values const all = emitter_.either(
                lap.streamed.size() > 0, [&] { return sum_lap(lap.streamed, zeros); }, [&] { return Values(zeros); });
            Unjoined sums(all);
            for (mlir::Value const matrix : matrices) {
                Result const result(team_, matrix);
                result.store(result.with_earlier_laps(lap, sums.take(team_.sum_count)));
            }
            return Values{};
        });
        if (has_keys_) {
            Result(team_, form_.key_gradient).restore_specials(form_.queries);
            Result(team_, form_.value_gradient).restore_specials(form_.output_gradient);
        } else
            Result(team_, form_.query_gradient).restore_specials(tile::Plane::keys);
    }

  private:
    /// Keys and values that end in registers borrow the same place, one after the other.
    Multiplier::Held bring_owned(unsigned which) const {
        Int const to = space_.shared + std::int64_t{which} * space_.memory.owned.size;
        Values const kept = owned_[which]->bring(team_.tile.owned.begin, to);
        bool const passes_through = kept.empty() && team_.schedule.holds_rows(form_.problem);
        if (passes_through) BarrierOp::create(emitter_);
        Multiplier::Held held = multiplier_.hold(owned_[which]->panel(to), kept);
        if (passes_through) BarrierOp::create(emitter_);
        return held;
    }

    Values sum_lap(Interval const &streamed, Values const &zeros) const {
        if (team_.schedule.reads_pieces())
            return stream_.fold(streamed, zeros, [&](Int first, mlir::ValueRange sums) {
                return start_mixes(first, differentiate(first), sums);
            });
        stream_.bring(streamed.begin);
        return emitter_.fold("step", streamed.begin, streamed.end, step_, zeros, [&](Int first, mlir::ValueRange sums) {
            // The last step brings one that is of no use. Reads into registers wait until the dots have given up
            // theirs.
            std::array<Values, 2> started;
            auto const start_next = [&](bool copies) {
                for (unsigned which = 0; which != 2; ++which)
                    if (stream_.feed(which).copies() == copies) started[which] = stream_.start(first + step_, which);
            };
            bool const has_room = team_.schedule.stages > 1;
            if (has_room) start_next(true);
            Values const pairs = differentiate(first);
            if (!team_.schedule.is_async()) start_next(false);
            Values const mixing = start_mixes(first, pairs, sums);
            if (team_.schedule.is_async()) start_next(false);
            Values const mixed = multiplier_.wait(mixing);
            if (!has_room) {
                BarrierOp::create(emitter_);
                start_next(true);
            }
            stream_.finish(first + step_, started);
            return mixed;
        });
    }

    /// exp(logit - log), and at most 1.
    mlir::Value weigh(mlir::Value logit, mlir::Value log) const {
        mlir::Value const power = emitter_.multiply(emitter_.subtract(logit, log), group_.real(std::numbers::log2e));
        return fast_power_of_two(emitter_, mlir::arith::MinimumFOp::create(emitter_, power, group_.real(0)));
    }

    /// The gradient of the scores, and then the weights if keys own the tile, ready to be mixed.
    Values differentiate(Int first) const {
        std::array<Values, 2> dots, facts;
        for (unsigned which = 0; which != 2; ++which)
            dots[which] = multiplier_.start_dot(held_[which], stream_.panel(first, which));
        auto const take = [&](unsigned which) {
            Panel const owned = held_[which].panel, streamed = stream_.panel(first, which);
            Values const cells = multiplier_.wait(dots[which], 1 - which);
            facts[which] = has_keys_ ? team_.by_column(streamed.facts) : team_.by_row(owned.facts);
            return multiplier_.finish_dots(cells, owned, streamed);
        };
        Values const scores = take(0);
        Values weights, cells;
        for (auto const [score, log] : llvm::zip(scores, facts[0]))
            weights.push_back(weigh(emit_cells(emitter_, form_.logits, {{form_.scores, score}}), log));
        Values const d_weights = take(1);
        for (auto const [score, weight, d_weight, mean] : llvm::zip(scores, weights, d_weights, facts[1]))
            cells.push_back(emit_cells(
                emitter_, form_.d_scores,
                {{form_.scores, score}, {form_.weights, weight}, {form_.d_weights, d_weight}, {form_.means, mean}}));
        if (has_keys_) cells.append(weights);

        Values const visible = team_.masked(cells, first, group_.real(0));
        Unjoined sets(visible);
        Values pairs;
        for (unsigned which = 0; which != mixes_; ++which)
            pairs.append(multiplier_.pairs_of(sets.take(scores.size()), stream_.panel(first, which)));
        return pairs;
    }

    Values start_mixes(Int first, Values const &all_pairs, mlir::ValueRange all_sums) const {
        Unjoined pairs(all_pairs), sums(all_sums);
        Values mixing;
        for (unsigned which = 0; which != mixes_; ++which)
            mixing.append(multiplier_.start_mix(pairs.take(all_pairs.size() / mixes_), stream_.panel(first, which),
                                                sums.take(team_.sum_count)));
        return mixing;
    }

    Team const &team_;
    Workspace const &space_ = team_.space;
    Group &group_ = team_.group;
    Emitter &emitter_ = team_.emitter;
    AttentionForm const &form_ = group_.form;
    std::int64_t const step_ = team_.schedule.step();
    bool const has_keys_ = team_.tile.owner == Owner::keys;
    unsigned const mixes_ = has_keys_ ? 2 : 1;
    Feeds const owned_ = feeds_of(team_, Side::owned, has_keys_);
    Stream const stream_{team_};
    Multiplier const multiplier_{team_};
    llvm::SmallVector<Multiplier::Held, 2> held_;
};

} // namespace

void emit_gradients(Workspace const &space) {
    for_gradient_tiles(
        space.group, [&](OwnedTile const &tile) { store_means(Team(space, tile)); },
        [&](OwnedTile const &tile, Int /*span*/) { Gradients(Team(space, tile)).emit(); });
}

} // namespace nkjit::simt::attention::tensor
