// The forward pass on wgmma. The last warpgroup fills a ring of keys and one of values. Each of the others starts a
// step's dots and the last step's mix together, lets the next warpgroup start its own, and takes the softmax meanwhile.
#include "compiler/passes/nvvm/roles.hpp"
#include "compiler/passes/simt/attention/tensor/multiplier.hpp"
#include "compiler/passes/simt/attention/tensor/programs.hpp"
#include "compiler/passes/simt/attention/tensor/softmax.hpp"

namespace nkjit::simt::attention::tensor {
namespace {

using nvvm::warpgroup_invocations, nvvm::warpgroup_warps;

constexpr std::int64_t queries_barrier = 1, first_order_barrier = 2;

/// The keys or the values. Both rings turn once in a step.
struct Channel {
    Workspace const &space;
    tile::Plane plane;
    unsigned const number = plane == tile::Plane::keys ? 0 : 1;
    nvvm::Ring const ring{space.shared +
                              (space.memory.barriers + number * nvvm::Ring::barrier_bytes(space.schedule.stages)),
                          space.schedule.stages};

    Int slot(Int turn) const { return space.streamed_panel(ring.slot(turn), number); }
};

/// Workgroup memory keeps each warp's turn from lap to lap, and from tile to tile.
Int turn_address(Workspace const &space) {
    return space.shared + space.subgroup * sizeof(std::uint32_t) + space.memory.turns;
}

void store_turn(Workspace const &space, mlir::Value turn) {
    SubgroupBarrierOp::create(space.group.emitter);
    write_shared(turn, turn_address(space));
    SubgroupBarrierOp::create(space.group.emitter);
}

/// What both roles have.
class Role {
  protected:
    explicit Role(Team const &own_team) : team(own_team) {}

    Int load_turn() const { return emitter.integer(read_shared(turn_address(space), emitter.getI32Type(), 1)[0]); }

    Team const &team;
    Workspace const &space = team.space;
    Group &group = team.group;
    Emitter &emitter = team.emitter;
    std::int64_t const step_keys = team.schedule.step();
    Channel const key_channel{space, tile::Plane::keys}, value_channel{space, tile::Plane::values};
    Crew const producers{group.invocation % warpgroup_invocations, warpgroup_invocations};
    std::unique_ptr<Feed> const key_feed = Feed::of_plane(team, producers, Side::streamed, key_channel.plane);
    std::unique_ptr<Feed> const value_feed = Feed::of_plane(team, producers, Side::streamed, value_channel.plane);
};

class Producer : Role {
  public:
    explicit Producer(Team const &own_team) : Role(own_team) {}

    void emit() const {
        team.for_each_lap({}, [&](Span const &lap, mlir::ValueRange) {
            emitter.when(lap.streamed.size() > 0, [&] { fill_lap(lap.streamed); });
            return Values{};
        });
    }

  private:
    /// What can be read of a step before its slot is free: its place, or its codes if they pass through registers.
    Values read_ahead(Feed const &feed, Int first) const {
        Values const place = feed.locate(first);
        return feed.copies() ? place : feed.start(place, space.shared);
    }

    void fill(Channel const &channel, Feed const &feed, Int turn, Int first, mlir::ValueRange read) const {
        Int const to = channel.slot(turn);
        nvvm::Mbarrier const filled = channel.ring.filled(turn);
        bool const is_values = channel.plane == tile::Plane::values;
        Int const is_bulk =
            emitter.flag(feed.suits_bulk_copies()) & (is_values ? ~team.is_edge(first) : emitter.flag(true));
        Int const is_issuer = is_bulk & equal(space.subgroup % warpgroup_warps, channel.number);
        channel.ring.wait_until_empty(turn);
        emitter.when(~is_bulk, [&] {
            feed.finish(feed.copies() ? feed.start(read, to) : Values(read), to);
            if (is_values) feed.clear_specials(first, to);
            nvvm::publish_to_async_units(emitter);
            SubgroupBarrierOp::create(emitter);
        });
        nvvm::elect_one(emitter, [&] {
            emitter.when(is_issuer, [&] { feed.copy_in_bulk(read, to, filled); });
            emitter.when(~is_issuer, [&] { filled.arrive(); });
        });
    }

    /// The keys go a step ahead of the values, as they are used.
    void fill_lap(Interval const &keys) const {
        Int const first_turn = load_turn();
        fill(key_channel, *key_feed, first_turn, keys.begin, read_ahead(*key_feed, keys.begin));
        auto const fill_step = [&](Int first, mlir::ValueRange state) {
            Int const turn = emitter.integer(state[0]), next_turn = key_channel.ring.next(turn);
            Values const values = read_ahead(*value_feed, first);
            emitter.when(first + step_keys < keys.end,
                         [&] { fill(key_channel, *key_feed, next_turn, first + step_keys, state.drop_front()); });
            Values const later_keys = read_ahead(*key_feed, first + 2 * step_keys);
            fill(value_channel, *value_feed, turn, first, values);
            return joined(Values{next_turn}, later_keys);
        };
        Values const initial = joined(Values{first_turn}, read_ahead(*key_feed, keys.begin + step_keys));
        store_turn(space, emitter.fold("step", keys.begin, keys.end, step_keys, initial, fill_step)[0]);
    }
};

/// Warpgroups start their products in rotation, so that the tensor cores always have one's to work on.
class Rotation {
  public:
    explicit Rotation(Workspace const &space)
        : count_(space.schedule.subgroups / warpgroup_warps), own_(space.subgroup / warpgroup_warps) {}

    void begin() const {
        own_.emitter().when(equal(own_, count_ - 1), [&] { pass_on(); });
    }
    void end() const {
        own_.emitter().when(equal(own_, 0), [&] { await(); });
    }

    void await() const {
        if (count_ > 1) nvvm::wait_at_barrier(own_ + first_order_barrier, 2 * warpgroup_invocations);
    }
    void pass_on() const {
        Int const next = select(equal(own_, count_ - 1), own_.like(0), own_ + 1);
        if (count_ > 1) nvvm::arrive_at_barrier(next + first_order_barrier, 2 * warpgroup_invocations);
    }

  private:
    std::int64_t count_;
    Int own_;
};

class Consumer : Role {
  public:
    explicit Consumer(Team const &own_team) : Role(own_team) {}

    void emit() const {
        unsigned const count = team.schedule.multipliers();
        auto const queries = Feed::of_rows(team, {group.invocation, count}, Side::owned, group.form.queries);
        nvvm::wait_at_barrier(group.word(queries_barrier), count); // All have done with the last tile's.
        queries->bring(team.tile.owned.begin, space.shared);
        multiplier_.publish();
        nvvm::wait_at_barrier(group.word(queries_barrier), count);
        Multiplier::Held const held = multiplier_.hold(queries->panel(space.shared));
        softmax_.for_each_lap([&](Span const &lap, mlir::ValueRange rows) {
            Values const zeros(team.sum_count, group.real(0));
            return emitter.either(
                lap.streamed.size() > 0, [&] { return sum_lap(held, lap.streamed, rows, zeros); },
                [&] { return joined(rows, zeros); });
        });
    }

  private:
    void release(Channel const &channel, Int turn) const {
        if (group.form.problem.dtype->has_tensor_scale) SubgroupBarrierOp::create(emitter); // Each lane read those.
        nvvm::elect_one(emitter, [&] { channel.ring.emptied(turn).arrive(); });
    }

    Values start_dot(Multiplier::Held const &queries, Int turn) const {
        return multiplier_.start_dot(queries, key_feed->panel(key_channel.slot(turn)));
    }

    Softmax::Step weigh(Multiplier::Held const &queries, Values const &dots, Int turn, Int first,
                        mlir::ValueRange rows) const {
        Values const scores = multiplier_.finish_dots(dots, queries.panel, key_feed->panel(key_channel.slot(turn)));
        release(key_channel, turn);
        Softmax::Step step = softmax_.take(scores, first, rows);
        // This wait is a branch, and so also keeps ptxas from moving the wait for a mix to before the softmax.
        value_channel.ring.wait_until_filled(turn);
        return step;
    }

    Values pairs_of(Values const &weights, Int turn) const {
        return multiplier_.pairs_of(weights, value_feed->panel(value_channel.slot(turn)));
    }

    Values start_mix(mlir::ValueRange pairs, Int turn, Values const &sums) const {
        return multiplier_.start_mix(pairs, value_feed->panel(value_channel.slot(turn)), sums);
    }

    /// The state is the rows, the sums, and the turn and the weights of the step that is still to be mixed.
    Values take_step(Multiplier::Held const &queries, Int first, mlir::ValueRange before) const {
        Unjoined state(before);
        Values const rows = state.take(std::size_t{2} * team.rows), sums = state.take(team.sum_count);
        Int const last_turn = emitter.integer(state.take(1)[0]), turn = key_channel.ring.next(last_turn);
        key_channel.ring.wait_until_filled(turn);
        rotation_.await();
        Values const dots = start_dot(queries, turn);
        Values const mixing = start_mix(state.rest(), last_turn, sums);
        rotation_.pass_on();
        Softmax::Step const step = weigh(queries, multiplier_.wait(dots, 1), turn, first, rows);
        // The weights are rounded only after the wait, into the registers that the mix is reading.
        Values const ended = multiplier_.wait(joined(mixing, step.weights));
        release(value_channel, last_turn);
        Unjoined cells(ended);
        Values const faded = softmax_.faded(cells.take(team.sum_count), step.fading);
        return joined(step.rows, faded, Values{turn}, pairs_of(cells.rest(), turn));
    }

    Values sum_lap(Multiplier::Held const &queries, Interval const &keys, mlir::ValueRange rows,
                   Values const &zeros) const {
        Int const first_turn = load_turn();
        key_channel.ring.wait_until_filled(first_turn);
        Softmax::Step const step =
            weigh(queries, multiplier_.wait(start_dot(queries, first_turn)), first_turn, keys.begin, rows);
        Values const initial = joined(step.rows, zeros, Values{first_turn}, pairs_of(step.weights, first_turn));
        Values const last =
            emitter.fold("step", keys.begin + step_keys, keys.end, step_keys, initial,
                         [&](Int first, mlir::ValueRange before) { return take_step(queries, first, before); });
        Unjoined state(last);
        Values const after = state.take(rows.size()), sums = state.take(team.sum_count);
        Int const turn = emitter.integer(state.take(1)[0]);
        Values const mixed = multiplier_.wait(start_mix(state.rest(), turn, sums));
        release(value_channel, turn);
        store_turn(space, key_channel.ring.next(turn));
        return joined(after, mixed);
    }

    Multiplier const multiplier_{team};
    Softmax const softmax_{team};
    Rotation const rotation_{space};
};

} // namespace

void emit_forward_with_producers(Workspace const &space) {
    Group &group = space.group;
    Emitter &emitter = group.emitter;
    emitter.when(equal(group.invocation, 0), [&] {
        for (tile::Plane const plane : {tile::Plane::keys, tile::Plane::values})
            Channel{space, plane}.ring.initialize(warpgroup_warps, space.schedule.subgroups);
        nvvm::publish_to_async_units(emitter);
    });
    store_turn(space, group.word(0));
    BarrierOp::create(emitter);

    auto const [for_producers, for_consumers] = space.schedule.registers(group.form.problem);
    auto const for_each_tile = [&](llvm::function_ref<void(Team const &)> body) {
        OwnedTile::find(group, Owner::queries, [&](OwnedTile const &tile) { body(Team(space, tile)); });
    };
    auto const produce = [&, registers = for_producers] {
        if (registers) nvvm::shrink_registers(emitter, registers);
        for_each_tile([](Team const &team) { Producer(team).emit(); });
        return Values{};
    };
    auto const consume = [&, registers = for_consumers] {
        if (registers) nvvm::grow_registers(emitter, registers);
        Rotation const rotation(space);
        rotation.begin();
        for_each_tile([](Team const &team) { Consumer(team).emit(); });
        rotation.end();
        return Values{};
    };
    emitter.either(space.subgroup >= space.schedule.subgroups, produce, consume);
}

} // namespace nkjit::simt::attention::tensor
