#include "compiler/passes/simt/attention/owned_tile.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt::attention {
namespace {

constexpr std::int64_t no_tile = INT32_MAX;

Int clamp(Int value, Interval const &range) { return min(max(value, range.begin), range.end); }

/// An array of offsets, which cuts the tokens of a matrix into segments.
struct Offsets {
    Group &group;
    Int array, most;

    Int operator[](Int segment) const { return min(group.load_entry(array, segment), most); }
};

/// The part of the batch that the window has for the workgroup's head. Its rows count from the batch's first token.
struct Share {
    Interval segments, tokens, rows;
};

Share share_of_rows(Group &group, Interval const &segments, Interval const &tasks) {
    auto const row_of = [&](Int task) {
        return task / group.heads * group.group_heads +
               clamp(task % group.heads - group.key_head * group.group_heads, {task.like(0), group.group_heads});
    };
    return {segments,
            {tasks.begin / group.heads, ceil_div(tasks.end, group.heads)},
            {row_of(tasks.begin), row_of(tasks.end)}};
}

Interval segments_among(Group &group, Interval const &segments, Interval const &tasks) {
    auto const segment_of = [&](Int task) {
        Int const clipped =
            group.integer(mlir::arith::MinUIOp::create(group.emitter, task.value(), segments.end * group.key_heads));
        return ceil_div(clipped - group.key_head, group.key_heads);
    };
    return {segment_of(tasks.begin), segment_of(tasks.end)};
}

/// The workgroup's segment, and its rows from that segment's first. They are empty if it is a surplus one.
std::pair<Int, Interval> place_in(Group &group, Share const &share, Offsets const &offsets, Int token_rows, Int tile) {
    std::int64_t const tile_rows = group.schedule.owned();
    // Beside its whole tiles each segment gets one more, or one for each token if that is fewer in all.
    Int const has_few_segments = share.segments.size() <= share.tokens.size();
    auto const first_tile = [&](Int segment) {
        Int const token = offsets[segment];
        return (clamp(token * token_rows, share.rows) - share.rows.begin) / tile_rows +
               select(has_few_segments, segment - share.segments.begin,
                      clamp(token, share.tokens) - share.tokens.begin);
    };
    Int const segment = last_where(share.segments, [&](Int candidate) { return first_tile(candidate) <= tile; });
    Int const origin = offsets[segment] * token_rows, skipped = tile - first_tile(segment);
    Interval const rows = share.rows.within({origin, offsets[segment + 1] * token_rows});
    Int const first = rows.begin + skipped * tile_rows;
    return {segment, {first - origin, select(skipped < 0, first, min(first + tile_rows, rows.end)) - origin}};
}

/// Emits `body` for tile `number` of the grid's x, if there is one, and gives the number of the workgroup's next.
Int take_tile(Group &group, Owner owner, Int number, llvm::function_ref<void(OwnedTile const &)> body) {
    AttentionForm &form = group.form;
    Directory const directory(group);
    Interval const tasks = Interval::of(group.emitter, form.grid.getTasks().getDefiningOp<tile::RangeOp>());
    Interval const all{tasks.begin.like(0), directory.segments()};
    Interval const segments = form.problem.gradients ? segments_among(group, all, tasks) : all;
    Offsets const queries{group, group.address_of(form.grid.getQueryOffsets()), group.rows_of(form.queries)};
    bool const has_keys = owner == Owner::keys;
    Offsets const cuts = has_keys ? Offsets{group, directory.key_offsets(), group.rows_of(form.key_gradient)} : queries;
    Int const token_rows = has_keys ? group.heads.like(1) : group.group_heads;

    auto const whole_segments = [&] {
        Interval const tokens{cuts[segments.begin], cuts[segments.end]};
        return Share{segments, tokens, {tokens.begin * token_rows, tokens.end * token_rows}};
    };
    auto const take = [&](Share const &share, Int tile) {
        auto const place = place_in(group, share, cuts, token_rows, widen(tile));
        Int const segment = place.first, keys = directory.keys(segment), first_token = queries[segment];
        Interval const rows{place.second.begin, has_keys ? min(place.second.end, keys) : place.second.end};
        group.emitter.when(rows.size() > 0, [&] {
            // Every count fits a word, and so takes one register.
            auto const word = [&](Int count) { return widen(narrow(count)); };
            body({group,
                  directory,
                  owner,
                  word(segment),
                  {word(first_token), word(max(queries[segment + 1], first_token))},
                  word(keys),
                  {narrow(rows.begin), narrow(rows.end)}});
        });
    };
    Int const none = number.like(no_tile);
    auto const take_from_share = [&] {
        Share const share = form.problem.gradients ? whole_segments() : share_of_rows(group, segments, tasks);
        if (group.schedule.depth_span() != spec::whole_segments) {
            take(share, number);
            return Values{none};
        }
        Int const tiles = narrow(min(max(share.rows.size(), 0) / group.schedule.owned() +
                                         min(share.segments.size(), max(share.tokens.size(), 0)),
                                     no_tile));
        Int const stride = group.position(Position::workgroups);
        Int const next = select(stride < tiles - number, number + stride, none);
        // Under a causal band the last rows see most, as the first keys do. Those go first, so the grid ends evenly.
        group.emitter.when(number < tiles, [&] { take(share, has_keys ? number : tiles - 1 - number); });
        return Values{next};
    };
    return group.integer(group.emitter.either(segments.size() > 0, take_from_share, [&] { return Values{none}; })[0]);
}

} // namespace

void OwnedTile::find(Group &group, Owner owner, llvm::function_ref<void(OwnedTile const &)> body) {
    Int const first = group.position(Position::tile_x);
    if (group.schedule.depth_span() != spec::whole_segments) {
        take_tile(group, owner, first, body);
        return;
    }
    // Few workgroups have a second tile, so each reads the directory again and keeps none of it in registers.
    group.emitter.walk("tile", first, first.like(no_tile), {},
                       [&](Int number, mlir::ValueRange) { return Values{take_tile(group, owner, number, body)}; });
}

Interval OwnedTile::seen_by(Int index) const {
    Interval const positions{keys - tokens.size(), keys};
    if (owner == Owner::queries) {
        Int const position = positions.begin + (token_of(index) - tokens.begin);
        Interval const seen = group.band.visible_columns({position, position + 1}, {keys.like(0), keys});
        return {narrow(seen.begin), narrow(max(seen.end, 0))};
    }
    Interval const seen = group.band.visible_rows(positions, {widen(index), widen(index) + 1});
    auto const row_of = [&](Int position) { return narrow(max(position - positions.begin, 0) * group.group_heads); };
    return {row_of(seen.begin), row_of(seen.end)};
}

void OwnedTile::in_span(Int number, llvm::function_ref<void(Span const &)> body) const {
    Interval const seen = seen_by_any();
    if (group.schedule.depth_span() == spec::whole_segments) {
        Int const always = group.emitter.flag(true);
        body({{round_down(seen.begin, group.schedule.step()), seen.end}, always, always});
        return;
    }
    Int const length = spec::span_length(group.word(group.schedule.depth_span()), group.slices);
    Int const begin = round_down(seen.begin, group.schedule.step()) + number * length;
    Span const span{{begin, min(begin + length, seen.end)}, equal(number, 0), begin + length >= seen.end};
    group.emitter.when(span.is_first | (begin < seen.end), [&] { body(span); });
}

Values OwnedTile::for_each_step(Span const &span, Values const &initial,
                                llvm::function_ref<Values(Int, mlir::ValueRange)> body) const {
    auto const run = [&] {
        return group.emitter.fold("step", span.streamed.begin, span.streamed.end, group.schedule.step(), initial, body);
    };
    // SPIR-V gives results only to a loop that runs.
    return group.emitter.either(span.streamed.size() > 0, run, [&] { return initial; });
}

void for_gradient_tiles(Group &group, llvm::function_ref<void(OwnedTile const &)> store_means,
                        llvm::function_ref<void(OwnedTile const &, Int)> sum) {
    Emitter &emitter = group.emitter;
    Int const number = group.position(Position::span), has_keys = equal(group.position(Position::tile_y) % 2, 1);
    emitter.when(~has_keys, [&] {
        OwnedTile::find(group, Owner::queries, [&](OwnedTile const &tile) {
            emitter.when(equal(number | group.slice, 0), [&] { store_means(tile); });
            emitter.when(number > 0, [&] { sum(tile, number - 1); });
        });
    });
    emitter.when(has_keys & (number > 0),
                 [&] { OwnedTile::find(group, Owner::keys, [&](OwnedTile const &tile) { sum(tile, number - 1); }); });
}

Int OwnedTile::rows_end() const {
    return owner == Owner::queries ? owned.end : narrow(tokens.size() * group.group_heads);
}

Int OwnedTile::address_in(mlir::Value matrix, Int index) const {
    bool const is_key = owner == Owner::keys;
    Int const token = is_key ? group.load_entry(directory.key_offsets(), segment) + widen(index) : token_of(index);
    Int const head = is_key ? group.key_head : head_of(index);
    return group.address_of(matrix) + token * group.integer(group.arguments.words(matrix).stride) +
           head * widen(group.depth) * float_bytes;
}

Int OwnedTile::token_of(Int row) const { return tokens.begin + widen(row / narrow(group.group_heads)); }

Int OwnedTile::head_of(Int row) const {
    return group.key_head * group.group_heads + widen(row % narrow(group.group_heads));
}

} // namespace nkjit::simt::attention
