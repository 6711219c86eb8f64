// The loops of the forward pass: segment, key-value head, block of rows, block of keys. A row meets each block of keys
// at the same place whatever rows are beside it, and what it does not see adds exact zeros, so its bits are its own.
#include "compiler/passes/cpu/page_reader.hpp"
#include "compiler/passes/cpu/ragged.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/epilogue.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <cfloat>
#include <cmath>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;

constexpr std::int64_t word_bytes = RaggedBlocking::word_bytes;

/// Where a block of rows meets a block of keys.
struct Meeting {
    HeadSegment segment;
    Interval rows;
    Int first_key;
    Interval keys; // Those that any of the rows sees.
    Int is_near_end;
};

class Forward {
  public:
    explicit Forward(RaggedBlocking &blocking)
        : grid_(blocking), emitter_(blocking.emitter), zero_(emitter_.constant(0)),
          gain_(emit_binary_gain(emitter_, blocking.form.gain)) {}

    void emit() {
        Int const first = segments_before(grid_.tasks.begin / grid_.heads, 1);
        Int const end = segments_before((grid_.tasks.end - 1) / grid_.heads, 0);
        emitter_.loop("segment", first, end, first.like(1), [&](Int index) {
            emitter_.loop("key_head", grid_.key_heads, 1,
                          [&](Int key_head) { attend(grid_.head_segment(index, key_head)); });
        });
    }

  private:
    /// How many segments begin, or with a `side` of 1 end, no later than `token`.
    Int segments_before(Int token, std::int64_t side) {
        Int const segments = grid_.header_field(offsetof(spec::CacheHeader, segments));
        return last_where({zero_, segments + 1},
                          [&](Int count) { return grid_.query_offset(count + (side - 1)) <= token; });
    }

    /// How many of a segment's rows come before a task.
    Int rows_before(HeadSegment const &segment, Int task) const {
        Int const in_group = min(max(task % grid_.heads - segment.key_head * grid_.group, 0), grid_.group);
        Int const rows = (task / grid_.heads - segment.first_token) * grid_.group + in_group;
        return min(max(rows, 0), segment.tokens * grid_.group);
    }

    /// A block's tiles multiply values that only some of its rows see by weights of zero, which does not hide an
    /// infinity or a NaN. So a block that gives one is done again, a token at a time.
    void attend(HeadSegment const &segment) {
        Int const end = rows_before(segment, grid_.tasks.end);
        auto const block = [&](Int first, mlir::ValueRange redone_end) -> Values {
            Int const is_redone = first < emitter_.integer(redone_end.front());
            Int const token_end = grid_.token_end(first);
            Interval const rows{first, min(first + grid_.scratch.rows, select(is_redone, min(token_end, end), end))};
            Int const again = attend(segment, rows) & (token_end < rows.end);
            return {select(again, first, rows.end), select(again, rows.end, emitter_.integer(redone_end.front()))};
        };
        emitter_.walk("first_row", rows_before(segment, grid_.tasks.begin), end, zero_.value(), block);
    }

    /// Returns whether it wrote a number that is not finite.
    Int attend(HeadSegment const &segment, Interval const &block) {
        Int const rows = block.size();
        Interval const seen = grid_.begin_block(segment, block);
        emitter_.loop("row", rows, 1, [&](Int row) {
            // A finite start keeps the differences of a row that has seen nothing yet from being NaN.
            emitter_.store(emitter_.real(emitter_.getF32Type(), -FLT_MAX), grid_.records()[row] + RowRecord::top);
            emitter_.store(emitter_.zero(grid_.floats), grid_.records()[row] + RowRecord::weight_sums);
        });
        emitter_.loop("first_key", round_down(seen.begin, block_keys), seen.end, zero_.like(block_keys),
                      [&](Int first_key) {
                          attend({segment, block, first_key, seen.within({first_key, first_key + block_keys}),
                                  RaggedBlocking::is_near_end(first_key, block_keys, seen)});
                      });
        return grid_.any_row(rows, [&](Int row) {
            write(segment, block.begin, row);
            return grid_.has_special(grid_.totals()[row], spec::f32);
        });
    }

    void attend(Meeting const &meeting) {
        auto const either = [&](tile::Plane plane, auto streamed, auto chunked) {
            emitter_.either(
                streams(meeting, plane), [&] { return streamed(), Values{}; }, [&] { return chunked(), Values{}; });
        };
        either(tile::Plane::keys, [&] { stream_scores(meeting); }, [&] { score(meeting); });
        for (std::int64_t key = 0; key != block_keys; key += spec::page_keys)
            grid_.keep_key_factors(grid_.page_of(meeting.segment, meeting.first_key + key), key);
        weigh(meeting);
        either(tile::Plane::values, [&] { stream_mix(meeting); }, [&] { mix(meeting); });
    }

    spec::Selection const &unit_of(tile::Plane plane) const {
        return plane == tile::Plane::keys ? grid_.schedule.scores : grid_.schedule.mix;
    }

    /// Whether tiles read a plane straight from its pages. Such tiles skip no key, and all have one height.
    Int streams(Meeting const &meeting, tile::Plane plane) {
        Int const rows = meeting.rows.size();
        if (grid_.schedule.streaming.rows) return equal(rows, streamer_.rows) & equal(meeting.keys.size(), block_keys);
        if (!reads_in_place(grid_.form.problem, unit_of(plane))) return emitter_.flag(false);
        Int const one = zero_.like(1);
        Interval const common = grid_.keys_of(zero_, one).within(grid_.keys_of(rows - 1, one));
        return equal(rows % streamer_.rows, 0) & (common.begin <= meeting.first_key) &
               (common.end >= meeting.first_key + block_keys);
    }

    /// Asks for some channels of where a row will write, and of the query of the same row in the next block.
    void prefetch_slices(Meeting const &meeting, Int row, Interval const &channels) {
        grid_.prefetch_slice(grid_.form.output, meeting.segment, meeting.rows.begin + row, channels);
        grid_.prefetch_slice(grid_.form.queries, meeting.segment, meeting.rows.end + row, channels);
    }

    /// Prefetching stays about a page ahead, and goes through memory in order. So the scores ask for the block's second
    /// page, and the mix for the first page of the next block.
    Ahead page_ahead(Meeting const &meeting, tile::Plane plane) {
        static_assert(block_pages == 2);
        return grid_.page_ahead(meeting.segment,
                                meeting.first_key + (plane == tile::Plane::keys ? spec::page_keys : block_keys));
    }

    void for_each_page(Interval const &keys, llvm::function_ref<void(Int)> body) {
        emitter_.loop("page_first", round_down(keys.begin, spec::page_keys), keys.end, zero_.like(spec::page_keys),
                      body);
    }

    void score(Meeting const &meeting) {
        for_each_page(meeting.keys, [&](Int page_first) {
            Int const key = page_first - meeting.first_key;
            grid_.score_page(
                meeting.segment, meeting.rows.size(), page_first, meeting.keys,
                grid_.cells().from(zero_, key * word_bytes),
                page_ahead(meeting, tile::Plane::keys).share({key, key + spec::page_keys}, zero_.like(block_keys)));
        });
    }

    void mix(Meeting const &meeting) {
        std::int64_t const width = grid_.scratch.chunk_columns, codes = spec::word_codes(grid_.dtype);
        emitter_.loop("channel", grid_.page.channels, width, [&](Int channel) {
            Interval const channels{channel, min(channel + width, grid_.page.channels)};
            for_each_page(meeting.keys, [&](Int page_first) {
                Interval const seen = meeting.keys.within({page_first, page_first + spec::page_keys});
                Interval const words{(seen.begin - page_first) / codes, ceil_div(seen.end - page_first, codes)};
                Int const step = (page_first - meeting.first_key + words.begin * codes) / grid_.schedule.mix.group();
                grid_.read_chunk(grid_.reading(tile::Plane::values, false), grid_.page_of(meeting.segment, page_first),
                                 words, channels, grid_.chunk()[step]);
            });
            grid_.mix_chunk(meeting.rows.size(), grid_.cells(), meeting.first_key, meeting.keys, channels.size(),
                            grid_.totals().from(zero_, channel * word_bytes), true,
                            page_ahead(meeting, tile::Plane::values).share(channels, grid_.page.channels),
                            meeting.is_near_end, [&](Int row) { prefetch_slices(meeting, row, channels); });
        });
    }

    /// Runs the streaming tile over all the rows. Each tile prefetches its share of `ahead`.
    void sum_pages(Meeting const &meeting, tile::Plane plane, mlir::ValueRange pages, Ahead const &ahead, Rows const &a,
                   Interval const &words, Interval const &columns, unsigned vectors, Rows const &sums, Int fresh) {
        bool const is_scores = plane == tile::Plane::keys, is_lone = grid_.schedule.streaming.rows != 0;
        Int const rows = is_lone ? zero_.like(streamer_.rows) : meeting.rows.size();
        Int const row_bytes = ceil_div(ahead.bytes, rows);
        emitter_.loop("first_row", rows, streamer_.rows, [&](Int first) {
            if (!is_scores && !is_lone)
                emitter_.when(meeting.is_near_end, [&] {
                    emitter_.loop("row", first, first + streamer_.rows, first.like(1),
                                  [&](Int row) { prefetch_slices(meeting, row, columns); });
                });
            SumPagesOp::create(emitter_, a[first], a.pitch, columns.size(), sums[first], sums.pitch, fresh,
                               grid_.records()[first] + RowRecord::decay, is_scores ? 0 : grid_.scratch.record_pitch,
                               streamer_.rows, vectors, multiplier_attribute(emitter_.getContext(), unit_of(plane)),
                               pages, ahead.first + first * row_bytes, row_bytes * streamer_.rows, grid_.depth,
                               words.begin, words.size(), columns.begin, grid_.buffer(Scratch::spare),
                               grid_.reading(plane, is_scores));
        });
    }

    void stream_scores(Meeting const &meeting) {
        std::int64_t const parts = spec::word_codes(grid_.dtype) / grid_.schedule.scores.group();
        emitter_.loop("key", zero_.like(block_keys), spec::page_keys, [&](Int key) {
            Ahead const ahead =
                page_ahead(meeting, tile::Plane::keys).share({key, key + spec::page_keys}, zero_.like(block_keys));
            grid_.for_each_depth_chunk([&](Int first_word, Int count) {
                Interval const words{first_word, first_word + count};
                sum_pages(meeting, tile::Plane::keys, grid_.page_of(meeting.segment, meeting.first_key + key).value(),
                          ahead.share(words, grid_.page.key_words),
                          grid_.queries().from(zero_, first_word * (parts * word_bytes)), words,
                          {zero_, zero_.like(spec::page_keys)}, streamer_.vectors,
                          grid_.cells().from(zero_, key * word_bytes), equal(first_word, 0));
            });
        });
    }

    void stream_mix(Meeting const &meeting) {
        // The scales of so many channels fill the spare buffer.
        constexpr std::int64_t most = Scratch::spare_bytes / (block_keys * word_bytes) * spec::nvfp4.block;
        // Several tiles take one strip in turn, which stays in the nearest cache.
        std::int64_t const width = grid_.schedule.streaming.rows ? most : grid_.scratch.chunk_columns;
        Interval const words{zero_, zero_.like(spec::page_keys / spec::word_codes(grid_.dtype))};
        Values pages;
        for (std::int64_t key = 0; key != block_keys; key += spec::page_keys)
            pages.push_back(grid_.page_of(meeting.segment, meeting.first_key + key));
        Ahead const ahead = page_ahead(meeting, tile::Plane::values);
        emitter_.loop("channel", grid_.page.channels, width, [&](Int channel) {
            auto const sum = [&](Int column, Int count, unsigned vectors) {
                Int const first = channel + column;
                sum_pages(meeting, tile::Plane::values, pages, ahead.share({first, first + count}, grid_.page.channels),
                          grid_.cells(), words, {first, first + count}, vectors,
                          grid_.totals().from(zero_, first * word_bytes), emitter_.flag(false));
            };
            grid_.for_each_width(min(grid_.page.channels - channel, width), streamer_.vectors, sum);
        });
    }

    /// Turns a row's scores into logits, and gives the largest of each lane and of `top`.
    mlir::Value find_top(Int row, Interval const &columns, Interval const &visible, mlir::Value top) {
        auto const raise = [&](std::int64_t width, Interval const *mask) {
            return fold_columns(columns, width, top, [&](Int first, mlir::ValueRange before) -> Values {
                std::array<mlir::Value, 2> tops{before.front(), before.front()};
                for (std::int64_t vector = 0; vector != width / grid_.lanes; ++vector) {
                    Int const column = first + vector * grid_.lanes;
                    mlir::Value logits =
                        emit_cells(emitter_, grid_.form.logits, {{grid_.form.scores, grid_.load_scores(row, column)}});
                    if (mask) logits = grid_.masked(logits, column, *mask, -HUGE_VAL);
                    emitter_.store(logits, grid_.cells()[row] + column * word_bytes);
                    tops[vector % 2] = emit_greater(emitter_, logits, tops[vector % 2]);
                }
                return {emit_greater(emitter_, tops[0], tops[1])};
            });
        };
        auto const inside = [&] { return raise(block_keys, nullptr); };
        auto const crossing = [&] {
            Interval const mask = grid_.mask_of(visible);
            return raise(weighed_keys(), &mask);
        };
        return emitter_.either((visible.begin <= 0) & (visible.end >= block_keys), inside, crossing).front();
    }

    /// Goes over a block's `columns`, `width` at a time. A whole block needs no loop.
    Values fold_columns(Interval const &columns, std::int64_t width, mlir::Value initial,
                        llvm::function_ref<Values(Int, mlir::ValueRange)> body) {
        if (width == block_keys) return body(zero_, initial);
        return emitter_.fold("column", columns.begin, columns.end, width, initial, body);
    }

    /// One block of the running softmax. A row's weights wait for its top, so a few rows find their tops first, and
    /// are weighed while their cells are still in the nearest cache. Their decays take one exponential between them.
    void weigh(Meeting const &meeting) {
        constexpr std::int64_t together = 16;
        Int const rows = meeting.rows.size();
        Interval const columns{round_down(meeting.keys.begin - meeting.first_key, weighed_keys()),
                               round_up(meeting.keys.end - meeting.first_key, weighed_keys())};
        Address const decays = grid_.buffer(Scratch::spare);
        emitter_.loop("first_row", rows, together, [&](Int first) {
            Int const count = min(rows - first, together);
            emitter_.clear(decays, count * word_bytes);
            emitter_.loop("row", count, 1, [&](Int row) {
                emitter_.store(raise_top(first + row, meeting.first_key, columns), decays + row * word_bytes);
            });
            emitter_.loop("byte", count * word_bytes, emitter_.vector_bytes(), [&](Int byte) {
                emitter_.store(weights_of(emitter_.load(grid_.floats, decays + byte)), decays + byte);
            });
            emitter_.loop("row", count, 1, [&](Int row) {
                weigh(first + row, columns, emitter_.load(emitter_.getF32Type(), decays + row * word_bytes));
            });
        });
    }

    /// An exponential is one long chain, so as many go side by side as the registers hold.
    std::int64_t weighed_keys() const { return emitter_.target().registers().vector_registers / 4 * grid_.lanes; }

    /// The weights of logits that are so far from the top.
    mlir::Value weights_of(mlir::Value distances) {
        return grid_.power_of_two(emitter_.multiply(distances, emitter_.splat(gain_, distances.getType())));
    }

    /// Moves a row's top to its largest logit so far, and gives the old top less the new.
    mlir::Value raise_top(Int row, Int first_key, Interval const &columns) {
        Address const place = grid_.records()[row] + RowRecord::top;
        Interval const own = grid_.keys_of(row, row.like(1));
        mlir::Value const old_top = emitter_.load(emitter_.getF32Type(), place);
        mlir::Value const tops =
            find_top(row, columns, {own.begin - first_key, own.end - first_key}, emitter_.splat(old_top, grid_.floats));
        mlir::Value const top = across_lanes(
            emitter_, tops, [&](mlir::Value left, mlir::Value right) { return emit_greater(emitter_, left, right); });
        emitter_.store(top, place);
        return emitter_.subtract(old_top, top);
    }

    /// Turns a row's logits into weights under its top.
    void weigh(Int row, Interval const &columns, mlir::Value decay) {
        Address const record = grid_.records()[row], cells = grid_.cells()[row];
        mlir::VectorType const type = emitter_.numbers(spec::f32, weighed_keys());
        mlir::Value const top = emitter_.splat(emitter_.load(type.getElementType(), record + RowRecord::top), type);
        auto const add = [&](Int column, mlir::ValueRange before) -> Values {
            mlir::Value const weights =
                weights_of(emitter_.subtract(emitter_.load(type, cells + column * word_bytes), top));
            mlir::Value sums = before.front();
            for (std::int64_t lane = 0; lane != weighed_keys(); lane += grid_.lanes) {
                mlir::Value const part = lanes_of(emitter_, weights, lane, grid_.lanes);
                grid_.store_weights(part, cells, column + lane);
                sums = emitter_.add(sums, part);
            }
            return {sums};
        };
        Values const sums = fold_columns(columns, weighed_keys(), emitter_.zero(grid_.floats), add);
        mlir::Value const earlier = emitter_.load(grid_.floats, record + RowRecord::weight_sums);
        emitter_.store(emitter_.multiply_add(earlier, emitter_.splat(decay, grid_.floats), sums.front(),
                                             emitter_.target().fuses()),
                       record + RowRecord::weight_sums);
        emitter_.store(decay, record + RowRecord::decay);
    }

    void write(HeadSegment const &segment, Int first_row, Int row) {
        mlir::Type const number = emitter_.getF32Type();
        Address const record = grid_.records()[row], totals = grid_.totals()[row];
        mlir::Value const sum = sum_of_lanes(emitter_, emitter_.load(grid_.floats, record + RowRecord::weight_sums));
        auto const unless_blind = [&](mlir::Value value, double blind) -> mlir::Value {
            return arith::SelectOp::create(emitter_, equal(bits_of(emitter_, sum), 0), emitter_.real(number, blind),
                                           value);
        };
        mlir::Value const whole = emitter_.real(number, 1 / grid_.schedule.weight_gain());
        mlir::Value const share =
            emitter_.splat(unless_blind(arith::DivFOp::create(emitter_, whole, sum), 0), grid_.floats);
        emitter_.loop("byte", grid_.depth * word_bytes, emitter_.vector_bytes(), [&](Int byte) {
            emitter_.store(emitter_.multiply(emitter_.load(grid_.floats, totals + byte), share), totals + byte);
        });
        CopyOp::create(emitter_, totals, grid_.slice_of(grid_.form.output, segment, first_row + row),
                       grid_.depth * word_bytes);

        Address const logs = emitter_.address(grid_.words(grid_.form.log_sum_exp).address);
        emitter_.when(emitter_.is_set(logs), [&] {
            bool const fused = emitter_.target().fuses();
            mlir::Value const log = emitter_.multiply_add(emitter_.load(number, record + RowRecord::top),
                                                          grid_.form.gain, emit_logarithm(emitter_, sum, fused), fused);
            emitter_.store(unless_blind(log, -HUGE_VAL), logs + grid_.task_of(segment, first_row + row) * word_bytes);
        });
    }

    RaggedBlocking &grid_;
    CpuEmitter &emitter_;
    Int zero_;
    mlir::Value gain_;
    // The tile that reads pages itself.
    RegisterTile streamer_ = grid_.schedule.streaming.rows ? grid_.schedule.streaming : grid_.schedule.tile;
};

} // namespace

void block_attention(RaggedBlocking &blocking) { Forward(blocking).emit(); }

} // namespace nkjit::cpu
