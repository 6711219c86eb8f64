// The forward pass for a few rows. Every tile takes the same steps of a part, whatever its own rows see, and a row's
// sums meet in a fixed order: over a subgroup's steps, then over the subgroups, and then over the parts.
#include "compiler/passes/epilogue.hpp"
#include "compiler/passes/simt/attention/page_stream.hpp"
#include "compiler/passes/simt/attention/parts.hpp"
#include "compiler/passes/simt/operand.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {
namespace {

using Step = PageStream::Step;

/// The state of a subgroup's loop. An invocation's totals are over its own keys alone.
struct Running {
    Values largest, totals, sums;
    mlir::Value page; // That of the step to come...
    Values keys;      // ...and its first chunk, which is on its way.

    Values flat() const {
        return llvm::to_vector(llvm::concat<mlir::Value const>(largest, totals, sums, Values{page}, keys));
    }
    Running like(mlir::ValueRange state) const {
        std::size_t const rows = largest.size();
        return {state.take_front(rows), state.slice(rows, rows), state.slice(2 * rows, sums.size()),
                state[2 * rows + sums.size()], state.take_back(keys.size())};
    }
};

class Decode {
  public:
    Decode(OwnedTile const &tile, DecodePlan const &plan, Softmax const &softmax, Parts const &parts, Int shared)
        : tile_(tile), plan_(plan), softmax_(softmax), parts_(parts), stream_(tile, plan, shared) {
        for (unsigned row = 0; row != rows_; ++row)
            seen_.push_back(tile.seen_by(min(tile.owned.begin + stream_.row(row), tile.owned.end - 1)));
        if (form_.problem.dtype->has_tensor_scale)
            query_scale_ = form_.problem.is_mixed
                               ? group_.real(1)
                               : load_tensor_scale(group_.integer(group_.arguments.words(form_.queries).tensor_scale));
    }

    void emit() const {
        stream_.hold_queries();
        parts_.for_each([&](Int number, Interval const &keys) {
            BarrierOp::create(emitter_);
            leave_records(sum_steps({keys.begin + subgroup_ * plan_.step, keys.end}));
            BarrierOp::create(emitter_);
            emitter_.loop("row", group_.invocation / Partial::lanes, tile_.owned.size(), group_.word(Partial::teams),
                          [&](Int row) {
                              llvm::SmallVector<Partial, 0> partials;
                              for (unsigned other = 0; other != plan_.subgroups; ++other)
                                  partials.push_back(read_record(group_.word(other), row));
                              parts_.store(number, tile_.owned.begin + row, parts_.combine(partials));
                          });
        });
    }

  private:
    Values zeros(unsigned keys_or_channels) const {
        return Values(std::size_t{keys_or_channels} / plan_.across * rows_, zero_);
    }

    /// The first of `keys` is the subgroup's.
    Running sum_steps(Interval const &keys) const {
        std::int64_t const stride = std::int64_t{plan_.subgroups} * plan_.step;
        auto const find_page = [&](Int key) {
            auto const found = [&] { return Values{pages_.with(group_, key)}; };
            return emitter_.either(key < keys.end, found, [&] { return Values{emitter_.constant(0)}; }).front();
        };
        auto const prefetch = [&](mlir::Value page, Int key) {
            std::size_t count = 0;
            auto const fetch = [&] {
                Values chunk = stream_.fetch_keys({group_.integer(page), key}, group_.word(0));
                count = chunk.size();
                return chunk;
            };
            return emitter_.either(key < keys.end, fetch, [&] { return Values(count, group_.word(0)); });
        };
        mlir::Value const first_page = find_page(keys.begin);
        Running const fresh{Values(rows_, softmax_.lowest()), Values(rows_, zero_), zeros(plan_.channels), first_page,
                            prefetch(first_page, keys.begin)};
        auto const take_step = [&](Int first, mlir::ValueRange before) {
            Running state = fresh.like(before);
            Step const step{group_.integer(state.page), first};
            state.page = find_page(first + stride);
            Values scores = dot_leading_chunks(step, state.keys);
            Values const key_scales = stream_.fetch_tensor_scales(step, tile::Plane::keys);
            Values const value_scales = stream_.fetch_tensor_scales(step, tile::Plane::values);
            Values values = stream_.fetch_values(step, group_.word(0));
            Values const block_scales = stream_.fetch_value_scales(step);
            // Each barrier guards the area, and also keeps the loads before it from sinking to where they are used.
            SubgroupBarrierOp::create(emitter_);
            scores = stream_.dot(state.keys, group_.word(plan_.padded_depth - plan_.chunk), scores);
            Interval const seen{parts_.seen().begin - first, parts_.seen().end - first};
            stream_.share(weigh(logits_of(scores, key_scales), value_scales, first, state), block_scales, seen);
            state.sums = mix_leading_batches(step, values, seen, state.sums);
            state.keys = prefetch(state.page, first + stride);
            SubgroupBarrierOp::create(emitter_);
            state.sums = stream_.mix(values, group_.word(plan_.batches - 1), seen, state.sums);
            return state.flat();
        };
        return fresh.like(emitter_.fold("step", keys.begin, keys.end, stride, fresh.flat(), take_step));
    }

    /// The scores over all chunks but the last, which it leaves in `keys`.
    Values dot_leading_chunks(Step const &step, Values &keys) const {
        Values state = keys;
        state.append(zeros(plan_.step));
        auto const add_chunk = [&](Int channel, mlir::ValueRange before) {
            Values after = stream_.fetch_keys(step, channel + plan_.chunk);
            after.append(stream_.dot(before.take_front(keys.size()), channel, before.drop_front(keys.size())));
            return after;
        };
        state = emitter_.fold("chunk", group_.word(plan_.padded_depth - plan_.chunk), plan_.chunk, state, add_chunk);
        keys.assign(state.begin(), state.begin() + keys.size());
        return Values(llvm::ArrayRef(state).drop_front(keys.size()));
    }

    /// `sums` plus all batches but the last, which it leaves in `values`. Without a loop, LLVM puts off their products
    /// until the last one's, and holds all of their weights in registers.
    Values mix_leading_batches(Step const &step, Values &values, Interval const &seen, Values const &sums) const {
        if (plan_.batches == 1) return sums;
        auto const add_batch = [&](Int batch, mlir::ValueRange before) {
            Values after = stream_.fetch_values(step, batch + 1);
            SubgroupBarrierOp::create(emitter_);
            after.append(stream_.mix(before.take_front(values.size()), batch, seen, before.take_back(sums.size())));
            return after;
        };
        Values state = values;
        state.append(sums);
        state = emitter_.fold("batch", group_.word(plan_.batches - 1), 1, state, add_batch);
        values.assign(state.begin(), state.begin() + values.size());
        return Values(llvm::ArrayRef(state).take_back(sums.size()));
    }

    Values logits_of(Values scores, Values const &key_scales) const {
        for (auto [cell, score] : llvm::enumerate(scores)) {
            if (query_scale_)
                score = emitter_.multiply(score, emitter_.multiply(query_scale_, key_scales[cell / rows_]));
            score = emit_cells(emitter_, form_.logits, {{form_.scores, score}});
        }
        return scores;
    }

    /// Over the invocations that share a row.
    mlir::Value reduce(mlir::Value value, llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> combine) const {
        for (unsigned distance = plan_.across_stride(); distance != plan_.across * plan_.across_stride(); distance *= 2)
            value = combine(
                value, ShuffleOp::create(emitter_, value.getType(), value, group_.word(distance), /*is_xor=*/true));
        return value;
    }

    /// Brings the state up to the step's largest logits, and gives what its values are to be multiplied by.
    Values weigh(Values cells, Values const &value_scales, Int first, Running &state) const {
        auto const greater = [&](mlir::Value left, mlir::Value right) -> mlir::Value {
            return mlir::arith::MaxNumFOp::create(emitter_, left, right);
        };
        auto const if_seen = [&](std::size_t cell, mlir::Value number, mlir::Value otherwise) {
            Int const key = first + stream_.key_or_channel(cell / rows_);
            return group_.choose(seen_[cell % rows_].contains(key), number, otherwise);
        };
        for (unsigned row = 0; row != rows_; ++row) {
            mlir::Value largest = state.largest[row];
            for (std::size_t cell = row; cell < cells.size(); cell += rows_)
                largest = greater(largest, if_seen(cell, cells[cell], softmax_.lowest()));
            largest = reduce(largest, greater);
            mlir::Value const fading = softmax_.weigh(state.largest[row], largest);
            state.largest[row] = largest;
            state.totals[row] = emitter_.multiply(state.totals[row], fading);
            for (std::size_t cell = row; cell < state.sums.size(); cell += rows_)
                state.sums[cell] = emitter_.multiply(state.sums[cell], fading);
        }
        for (auto [cell, weight] : llvm::enumerate(cells)) {
            weight = if_seen(cell, softmax_.weigh(weight, state.largest[cell % rows_]), zero_);
            state.totals[cell % rows_] = emitter_.add(state.totals[cell % rows_], weight);
            if (query_scale_) weight = if_seen(cell, emitter_.multiply(weight, value_scales[cell / rows_]), zero_);
            weight = boosted(weight, boost_);
        }
        return cells;
    }

    mlir::Value boosted(mlir::Value number, int exponent) const {
        return exponent ? emitter_.multiply(number, group_.real(std::ldexp(1.0, exponent))) : number;
    }

    Int record(Int subgroup, Int row) const {
        return stream_.area(subgroup) + row * spec::part_record_bytes(plan_.channels);
    }

    void leave_records(Running const &state) const {
        SubgroupBarrierOp::create(emitter_);
        for (auto const [cell, sum] : llvm::enumerate(state.sums))
            SharedWriteOp::create(emitter_, boosted(sum, -boost_),
                                  record(subgroup_, stream_.row(cell % rows_)) +
                                      stream_.key_or_channel(cell / rows_) * float_bytes);
        for (unsigned row = 0; row != rows_; ++row) {
            mlir::Value const total = reduce(
                state.totals[row], [&](mlir::Value left, mlir::Value right) { return emitter_.add(left, right); });
            emitter_.when(equal(stream_.key_or_channel(0), 0), [&] {
                SharedWriteOp::create(emitter_, emitter_.vector_of({state.largest[row], total}),
                                      record(subgroup_, stream_.row(row)) + plan_.channels * float_bytes);
            });
        }
    }

    Partial read_record(Int subgroup, Int row) const {
        auto const floats = [&](Int first, unsigned count) {
            auto const type = mlir::VectorType::get(count, emitter_.getF32Type());
            return emitter_.elements_of(
                SharedReadOp::create(emitter_, type, record(subgroup, row) + first * float_bytes));
        };
        Values const softmax = floats(group_.word(plan_.channels), 2);
        Int const first = group_.invocation % Partial::lanes * Partial::channels;
        return {softmax[0], softmax[1], floats(min(first, plan_.channels - Partial::channels), Partial::channels)};
    }

    OwnedTile const &tile_;
    DecodePlan const &plan_;
    Softmax const &softmax_;
    Parts const &parts_;
    PageStream stream_;
    Group &group_ = tile_.group;
    Emitter &emitter_ = group_.emitter;
    AttentionForm const &form_ = group_.form;
    SegmentPages const pages_ = tile_.directory.pages(tile_.segment);
    unsigned const rows_ = stream_.rows();
    int const boost_ = boost_for(*plan_.operand);
    Int const subgroup_ = group_.invocation / plan_.lanes();
    mlir::Value const zero_ = group_.real(0);
    llvm::SmallVector<Interval> seen_; // By each of the invocation's rows.
    mlir::Value query_scale_;          // Null unless the dtype has tensor scales.
};

} // namespace

unsigned emit_parted(Group &group) {
    Emitter &emitter = group.emitter;
    DecodePlan const plan(group.schedule.each.rows, group.form.problem, group.target);
    auto const memory = mlir::MemRefType::get(plan.bytes() / float_bytes, emitter.getF32Type());
    Int const shared =
        group.integer(SharedAddressOp::create(emitter, emitter.getI32Type(), SharedOp::create(emitter, memory)));
    OwnedTile::find(group, Owner::queries, [&](OwnedTile const &tile) {
        Softmax const softmax(group);
        Parts const parts(tile, softmax);
        Int const span = group.position(Position::span);
        emitter.when(parts.has_any() & equal(span, 0), [&] { Decode(tile, plan, softmax, parts, shared).emit(); });
        emitter.when(parts.has_any() & equal(span, 1), [&] { parts.merge(); });
    });
    return Parts::carry_bytes;
}

} // namespace nkjit::simt::attention
