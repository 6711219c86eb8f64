// The loops of attention's gradients: task, block of rows, page. One pass does five products. The queries' gradient is
// summed in scratch, and those of the keys and values in the caller's memory, block after block.
#include "compiler/passes/cpu/ragged.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/epilogue.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <numbers>

namespace nkjit::cpu {
namespace {

constexpr std::int64_t word_bytes = RaggedBlocking::word_bytes, side = spec::page_keys;

class Backward {
  public:
    explicit Backward(RaggedBlocking &blocking)
        : grid_(blocking), emitter_(blocking.emitter), form_(blocking.form), unit_(blocking.schedule.mix),
          zero_(emitter_.constant(0)), step_codes_(unit_.group()),
          d_cells_(blocking.buffer(blocking.scratch.d_cells, zero_.like(blocking.scratch.cell_pitch))),
          d_outputs_(blocking.buffer(blocking.scratch.d_outputs, blocking.scratch.operand_pitch)),
          turned_{blocking.buffer(blocking.scratch.turned), zero_.like(blocking.scratch.chunk_pitch)} {}

    void emit() {
        Int const end =
            min(grid_.tasks.end, grid_.header_field(offsetof(spec::CacheHeader, segments)) * grid_.key_heads);
        emitter_.loop("task", grid_.tasks.begin, end, end.like(1), [&](Int task) {
            HeadSegment const segment = grid_.head_segment(task / grid_.key_heads, task % grid_.key_heads);
            // A weight of zero does not hide an infinity or a NaN, so a task that meets one is done again, a token at a
            // time. Such a block has no hidden cells.
            emitter_.walk("attempt", zero_, zero_.like(2), {}, [&](Int attempt, mlir::ValueRange) -> Values {
                return {attempt + select(run_task(segment, equal(attempt, 1)), zero_.like(1), zero_.like(2))};
            });
        });
    }

  private:
    /// Returns whether it met a number that is not finite, as do the functions that it calls.
    Int run_task(HeadSegment const &segment, Int by_token) {
        std::array const results{rows_of(form_.key_gradient, segment), rows_of(form_.value_gradient, segment)};
        emitter_.clear(turned_.first, row_bytes());
        emitter_.loop("key", segment.keys, 1, [&](Int key) {
            for (Rows const &result : results) CopyOp::create(emitter_, turned_.first, result[key], row_bytes());
        });
        Int const rows = segment.tokens * grid_.group;
        auto const block = [&](Int first, mlir::ValueRange met) -> Values {
            Int const end = min(first + grid_.scratch.rows, select(by_token, grid_.token_end(first), rows));
            return {end, emitter_.integer(met.front()) | run_block(segment, {first, end}, results)};
        };
        Int const met =
            emitter_.integer(emitter_.walk("first_row", zero_, rows, emitter_.flag(false).value(), block).front());
        if (grid_.dtype.has_tensor_scale) apply_query_tensor_scale(results.front(), segment.keys);
        return met;
    }

    Int row_bytes() const { return grid_.depth * word_bytes; }

    Rows rows_of(mlir::Value matrix, HeadSegment const &segment) {
        Rows const all{emitter_.address(grid_.words(matrix).address), emitter_.integer(grid_.words(matrix).stride)};
        return all.from(grid_.key_offset(segment.index), segment.key_head * row_bytes());
    }

    /// Queries are staged without it, so that they stay exact. An unseen key keeps its zeros, even if it is not finite.
    void apply_query_tensor_scale(Rows const &gradients, Int keys) {
        mlir::Value const scale = emitter_.splat(grid_.query_tensor_scale(), grid_.floats);
        emitter_.loop("key", keys, 1, [&](Int key) {
            emitter_.loop("byte", row_bytes(), emitter_.vector_bytes(), [&](Int byte) {
                mlir::Value const sums = emitter_.load(grid_.floats, gradients[key] + byte);
                Int const bits = bits_of(emitter_, sums), scaled = bits_of(emitter_, emitter_.multiply(sums, scale));
                emitter_.store(floats_of(select(equal(bits, 0), bits, scaled)), gradients[key] + byte);
            });
        });
    }

    void stage_row(HeadSegment const &segment, Int first_row, Int row) {
        Address const d_output = grid_.chunk().first, output = turned_.first, record = grid_.records()[row];
        grid_.read_row(form_.output_gradient, segment, first_row + row, d_outputs_[row], *unit_.a);
        grid_.read_row(form_.output_gradient, segment, first_row + row, d_output, spec::f32);
        grid_.read_row(form_.output, segment, first_row + row, output, spec::f32);
        auto const add = [&](Int byte, mlir::ValueRange before) -> Values {
            return {emitter_.multiply_add(emitter_.load(grid_.floats, d_output + byte),
                                          emitter_.load(grid_.floats, output + byte), before.front(),
                                          emitter_.target().fuses())};
        };
        mlir::Value const sums =
            emitter_.fold("byte", row_bytes(), emitter_.vector_bytes(), emitter_.zero(grid_.floats), add).front();
        emitter_.store(sum_of_lanes(emitter_, sums), record + RowRecord::mean);
        Address const log = emitter_.address(grid_.words(form_.log_sum_exp).address) +
                            grid_.task_of(segment, first_row + row) * word_bytes;
        emitter_.store(emitter_.load(emitter_.getF32Type(), log), record + RowRecord::log_sum_exp);
    }

    Int run_block(HeadSegment const &segment, Interval const &block, std::array<Rows, 2> const &results) {
        Int const rows = block.size();
        Interval const seen = grid_.begin_block(segment, block);
        emitter_.loop("row", rows, 1, [&](Int row) { stage_row(segment, block.begin, row); });
        emitter_.loop("first_key", round_down(seen.begin, side), seen.end, zero_.like(side), [&](Int first_key) {
            Interval const keys = seen.within({first_key, first_key + side});
            Address const page = grid_.page_of(segment, first_key);
            // The scores prefetch the keys of the next page, and the weights' gradients its values.
            Ahead const next_page = grid_.page_ahead(segment, first_key + side);
            Ahead const next_keys{next_page.first, grid_.page.keys.end};
            Ahead const next_values{next_page.first + next_keys.bytes, next_page.bytes - next_keys.bytes};
            grid_.score_page(segment, rows, first_key, keys, grid_.cells(), next_keys);
            grid_.keep_key_factors(page, 0);
            for_each_square([&](Interval const &channels) {
                read_turned(tile::Plane::values, page, {zero_, zero_.like(side)}, channels);
                grid_.sum_scores(unit_, rows, d_outputs_.from(zero_, bytes_of(channels.begin, *unit_.a)), grid_.chunk(),
                                 channels.size() / step_codes_, first_key, keys, d_cells_, equal(channels.begin, 0),
                                 next_values.share(channels, grid_.page.channels));
            });
            emitter_.loop("row", rows, 1, [&](Int row) { differentiate(row, first_key, keys); });
            for_each_square([&](Interval const &channels) {
                read_turned(tile::Plane::keys, page, channels, {zero_, zero_.like(side)});
                Int const is_due = RaggedBlocking::is_near_end(first_key, side, seen);
                grid_.mix_chunk(rows, d_cells_, first_key, keys, channels.size(),
                                grid_.totals().from(zero_, channels.begin * word_bytes), false, {page, zero_}, is_due,
                                [&](Int row) { prefetch_slices(segment, block, row, channels); });
            });
            Interval const columns{keys.begin - first_key, keys.end - first_key};
            mix_columns(d_cells_, grid_.queries(), rows, columns, results[0].from(keys.begin, zero_));
            mix_columns(grid_.cells(), d_outputs_, rows, columns, results[1].from(keys.begin, zero_));
        });
        return grid_.any_row(rows, [&](Int row) {
            CopyOp::create(emitter_, grid_.totals()[row],
                           grid_.slice_of(form_.query_gradient, segment, block.begin + row), row_bytes());
            return grid_.has_special(grid_.totals()[row], spec::f32) |
                   grid_.has_special(grid_.queries()[row], *unit_.a) | grid_.has_special(d_outputs_[row], *unit_.a);
        });
    }

    /// Asks for where a row will write, and for what the same row of the next block will read.
    void prefetch_slices(HeadSegment const &segment, Interval const &block, Int row, Interval const &channels) {
        grid_.prefetch_slice(form_.query_gradient, segment, block.begin + row, channels);
        for (mlir::Value const matrix : {form_.queries, form_.output, form_.output_gradient})
            grid_.prefetch_slice(matrix, segment, block.end + row, channels);
    }

    void for_each_square(llvm::function_ref<void(Interval const &)> body) {
        emitter_.loop("channel", grid_.page.channels, side,
                      [&](Int first) { body({first, min(first + side, grid_.page.channels)}); });
    }

    /// Leaves a window of a page in the chunk, with its columns as the steps and the `codes` of its words across.
    void read_turned(tile::Plane plane, Address page, Interval const &codes, Interval const &columns) {
        std::int64_t const word_codes = spec::word_codes(grid_.dtype);
        bool const pairs = step_codes_ == 2;
        Rows const decoded = pairs ? grid_.chunk() : turned_, transposed = pairs ? turned_ : grid_.chunk();
        Interval words{codes.begin / word_codes, codes.end / word_codes};
        if (plane == tile::Plane::keys) { // Their last word may come before the padded channels end.
            words.end = min(words.end, grid_.page.key_words);
            Int const filled = words.size() * (word_codes / step_codes_);
            emitter_.clear(decoded[filled], (codes.size() / step_codes_ - filled) * decoded.pitch);
        }
        grid_.read_chunk(grid_.reading(plane, false), page, words, columns, decoded.first);
        emitter_.loop("step", codes.size() / step_codes_, grid_.lanes, [&](Int step) {
            TransposeOp::create(emitter_, decoded[step], transposed.first + step * word_bytes, columns.size(),
                                grid_.scratch.chunk_pitch, multiplier_attribute(emitter_.getContext(), unit_));
        });
        if (pairs) pair_rows(transposed, columns.size(), codes.size(), grid_.chunk());
    }

    Rows pair_rows(Rows const &from, Int rows, Int columns, Rows const &to) {
        PairRowsOp::create(emitter_, from.first, from.pitch, rows, columns, to.first, grid_.scratch.chunk_pitch);
        return to;
    }

    /// Turns a row's scores into weights, and their gradients into the scores'.
    void differentiate(Int row, Int first_key, Interval const &keys) {
        auto const field = [&](std::int64_t offset) {
            return emitter_.splat(emitter_.load(emitter_.getF32Type(), grid_.records()[row] + offset), grid_.floats);
        };
        mlir::Value const log = field(RowRecord::log_sum_exp), mean = field(RowRecord::mean);
        Interval const own = grid_.keys_of(row, row.like(1));
        Interval const visible{own.begin - first_key, own.end - first_key};
        // An exponential is one long chain, so where nothing is masked several go side by side.
        auto const pass = [&](bool crosses) {
            std::int64_t const width = (crosses ? 1 : 4) * grid_.lanes;
            auto const mask = crosses ? std::optional(grid_.mask_of(visible)) : std::nullopt;
            auto const cells_at = [&](Int column) -> std::array<mlir::Value, 2> {
                mlir::Value const scores = grid_.load_scores(row, column);
                mlir::Value const logits = emit_cells(emitter_, form_.logits, {{form_.scores, scores}});
                mlir::Value const power =
                    emitter_.multiply(emitter_.subtract(logits, log), emitter_.real(grid_.floats, std::numbers::log2e));
                mlir::Value const weights =
                    grid_.power_of_two(emit_lesser(emitter_, emitter_.zero(grid_.floats), power));
                mlir::Value const d_weights = emitter_.load(grid_.floats, d_cells_[row] + column * word_bytes);
                mlir::Value const d_scores = emit_cells(emitter_, form_.d_scores,
                                                        {{form_.scores, scores},
                                                         {form_.weights, weights},
                                                         {form_.d_weights, d_weights},
                                                         {form_.means, mean}});
                if (!mask) return {weights, d_scores};
                return {grid_.masked(weights, column, *mask, 0), grid_.masked(d_scores, column, *mask, 0)};
            };
            Interval const columns = crosses ? Interval{round_down(keys.begin - first_key, width), keys.end - first_key}
                                             : Interval{zero_, zero_.like(side)};
            emitter_.loop("column", columns.begin, columns.end, row.like(width), [&](Int column) {
                llvm::SmallVector<std::array<mlir::Value, 2>> cells;
                for (std::int64_t key = 0; key != width; key += grid_.lanes) cells.push_back(cells_at(column + key));
                for (std::int64_t vector = 0; vector != std::ssize(cells); ++vector) {
                    grid_.store_weights(cells[vector][0], grid_.cells()[row], column + vector * grid_.lanes);
                    grid_.store_weights(cells[vector][1], d_cells_[row], column + vector * grid_.lanes);
                }
            });
            return Values{};
        };
        emitter_.either((visible.begin <= 0) & (visible.end >= side), [&] { return pass(false); },
                        [&] { return pass(true); });
    }

    /// Adds to each key's row of `result` the block's `values`, under that key's column of `weights`.
    void mix_columns(Rows const &weights, Rows const &values, Int rows, Interval const &columns, Rows const &result) {
        bool const pairs = step_codes_ == 2;
        Address const by_step = pairs ? pair_rows(weights, rows, columns.end, turned_).first : weights.first;
        Rows const a{by_step + columns.begin * word_bytes, zero_.like(word_bytes), grid_.scratch.cell_pitch};
        for_each_square([&](Interval const &channels) {
            Rows const window = values.from(zero_, bytes_of(channels.begin, *unit_.a));
            Rows const b = pairs ? pair_rows(window, rows, channels.size(), grid_.chunk()) : window;
            grid_.for_each_tile(columns.size(), [&](Int first, Int count) {
                add_to_caller(result.from(first, channels.begin * word_bytes), count, channels, [&](Rows const &sums) {
                    grid_.for_each_width(
                        channels.size(), grid_.schedule.tile.vectors, [&](Int column, Int width, unsigned vectors) {
                            grid_.sum_chunk(unit_, count, a.from(first, zero_), b.from(zero_, column * word_bytes),
                                            ceil_div(rows, step_codes_), width, vectors,
                                            sums.from(zero_, column * word_bytes), {emitter_.flag(false), false, true},
                                            zero_, {sums.first, zero_});
                        });
                });
            });
        });
    }

    /// Tiles write whole vectors, so channels that end in padding are added to in a copy.
    void add_to_caller(Rows const &result, Int rows, Interval const &channels,
                       llvm::function_ref<void(Rows const &)> add) {
        if (form_.problem.depth != 0 && form_.problem.depth % spec::PageForm<Int>::channel_multiple == 0) {
            add(result);
            return;
        }
        std::int64_t const bytes = grid_.schedule.tile.rows * side * word_bytes;
        Rows const copy{bytes <= Scratch::spare_bytes ? grid_.buffer(Scratch::spare) : emitter_.stack_slot(bytes),
                        zero_.like(side * word_bytes)};
        Int const is_padded = channels.end > grid_.depth;
        auto const move = [&](Rows const &from, Rows const &to) {
            emitter_.loop("row", select(is_padded, rows, zero_), 1, [&](Int row) {
                CopyOp::create(emitter_, from[row], to[row], (grid_.depth - channels.begin) * word_bytes);
            });
        };
        move(result, copy);
        add({select(is_padded, copy.first, result.first), select(is_padded, copy.pitch, result.pitch)});
        move(copy, result);
    }

    RaggedBlocking &grid_;
    CpuEmitter &emitter_;
    AttentionForm const &form_;
    spec::Selection const &unit_;
    Int zero_;
    std::int64_t step_codes_;
    Rows d_cells_, d_outputs_, turned_;
};

} // namespace

void block_gradients(RaggedBlocking &blocking) { Backward(blocking).emit(); }

} // namespace nkjit::cpu
