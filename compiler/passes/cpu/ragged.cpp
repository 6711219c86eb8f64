#include "compiler/passes/cpu/ragged.hpp"

#include "compiler/passes/cpu/word_floats.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/filling.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;

bool offsets_keys(spec::Selection const &scores) { return !scores.b->is_float() && !scores.b->is_signed_integer(); }

} // namespace

mlir::Value across_lanes(CpuEmitter &emitter, mlir::Value vector,
                         llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> combine) {
    std::int64_t const lanes = mlir::cast<mlir::VectorType>(vector.getType()).getNumElements();
    for (std::int64_t apart = lanes / 2; apart != 0; apart /= 2) {
        auto const partners = llvm::map_to_vector(llvm::seq(lanes), [&](std::int64_t lane) { return lane ^ apart; });
        vector = combine(vector, mlir::vector::ShuffleOp::create(emitter, vector, vector, partners));
    }
    return mlir::vector::ExtractOp::create(emitter, vector, 0);
}

mlir::Value sum_of_lanes(CpuEmitter &emitter, mlir::Value vector) {
    auto const add = [&](mlir::Value left, mlir::Value right) { return emitter.add(left, right); };
    return across_lanes(emitter, vector, add);
}

RaggedBlocking::RaggedBlocking(AttentionForm const &grid_form, CpuAttentionSchedule const &grid_schedule,
                               CpuTarget const &target, KernelFrame const &frame)
    : emitter(grid_form.grid, target), form(grid_form), schedule(grid_schedule), frame_(frame),
      cache_(emitter, words(form.grid.getCache()).address), band_(emitter, form.grid) {}

Int RaggedBlocking::entry(Address array, Int index) {
    mlir::Value const stored = emitter.load(emitter.getI32Type(), array + index * word_bytes);
    return emitter.integer(emitter.decode(stored, spec::u32, spec::i64));
}

Int RaggedBlocking::query_offset(Int segment) {
    return entry(emitter.address(words(form.grid.getQueryOffsets()).address), segment);
}

HeadSegment RaggedBlocking::head_segment(Int index, Int key_head) {
    spec::DirectoryForm const directory(header_field(offsetof(spec::CacheHeader, segments)));
    Int const first_token = query_offset(index);
    Int const head_bytes = header_field(offsetof(spec::CacheHeader, page_count)) * page.bytes();
    return {index,
            key_head,
            first_token,
            query_offset(index + 1) - first_token,
            entry(cache_ + directory.key_lengths, index),
            cache_ + (directory.table + entry(cache_ + directory.table_offsets, index) * word_bytes),
            cache_ + (header_field(offsetof(spec::CacheHeader, pages_offset)) + key_head * head_bytes)};
}

Address RaggedBlocking::page_of(HeadSegment const &segment, Int key) {
    return segment.pages + entry(segment.table, min(key, segment.keys - 1) / spec::page_keys) * page.bytes();
}

Int RaggedBlocking::task_of(HeadSegment const &segment, Int row) const {
    return (segment.first_token + row / group) * heads + segment.key_head * group + row % group;
}

Address RaggedBlocking::slice_of(mlir::Value matrix, HeadSegment const &segment, Int row) {
    Int const token = segment.first_token + row / group, head = segment.key_head * group + row % group;
    return emitter.address(words(matrix).address) + (token * emitter.integer(words(matrix).stride) +
                                                     bytes_of(head * depth, tile::memory_dtype(matrix.getType())));
}

void RaggedBlocking::prefetch_slice(mlir::Value matrix, HeadSegment const &segment, Int row, Interval const &channels) {
    spec::Dtype const &held = tile::memory_dtype(matrix.getType());
    PrefetchOp::create(emitter, slice_of(matrix, segment, row) + bytes_of(channels.begin, held),
                       bytes_of(channels.size(), held));
}

/// The last step may be too short to hide anything, so it is the one before.
Int RaggedBlocking::is_near_end(Int first_key, std::int64_t step, Interval const &seen) {
    return equal(first_key, round_down(max(seen.end - 1 - step, seen.begin), step));
}

void RaggedBlocking::read_row(mlir::Value matrix, HeadSegment const &segment, Int row, Address to,
                              spec::Dtype const &operand) {
    spec::Dtype const &from = tile::memory_dtype(matrix.getType());
    HeadOffsets const offsets = head_offsets(words(matrix), from, segment.first_token + row / group,
                                             segment.key_head * group + row % group, depth);
    Address const source = emitter.address(words(matrix).address) + offsets.codes;
    Address const scales = from.block ? emitter.address(words(matrix).scales) + offsets.scales : source;
    ReadRowOp::create(emitter, source, scales, depth, to, buffer(Scratch::spare),
                      ConversionAttr::get(emitter.getContext(), &from, &operand, 0));
}

void RaggedBlocking::keep_excess(Int row) {
    spec::Dtype const &operand = *schedule.scores.a;
    mlir::VectorType const sums = emitter.numbers(spec::i32, lanes);
    auto const add = [&](Int element, mlir::ValueRange before) -> Values {
        mlir::Value const codes =
            emitter.load(emitter.integers(operand.bits, lanes), queries()[row] + bytes_of(element, operand));
        return {emitter.add(before.front(), emitter.decode(codes, operand, spec::i32))};
    };
    Int const sum = emitter.integer(
        sum_of_lanes(emitter, emitter.fold("element", page.channels, lanes, emitter.zero(sums), add).front()));
    emitter.store(sum * -dtype.least_whole(), records()[row] + RowRecord::excess);
}

Interval RaggedBlocking::begin_block(HeadSegment const &segment, Interval const &rows) {
    emitter.loop("row", rows.size(), 1, [&](Int row) {
        read_row(form.queries, segment, rows.begin + row, queries()[row], *schedule.scores.a);
        if (offsets_keys(schedule.scores)) keep_excess(row);
        Int const position = (rows.begin + row) / group + segment.keys - segment.tokens;
        Interval const seen = band_.visible_columns({position, position + 1}, {position.like(0), segment.keys});
        emitter.store(seen.begin, records()[row] + RowRecord::keys_begin);
        emitter.store(max(seen.end, 0), records()[row] + RowRecord::keys_end);
    });
    emitter.clear(totals().first, rows.size() * scratch.total_pitch);
    return keys_of(emitter.constant(0), rows.size());
}

Interval RaggedBlocking::keys_of(Int first_row, Int count) {
    auto const field = [&](Int row, std::int64_t offset) {
        return emitter.integer(emitter.load(emitter.getI64Type(), records()[row] + offset));
    };
    return {field(first_row, RowRecord::keys_begin), field(first_row + count - 1, RowRecord::keys_end)};
}

Int RaggedBlocking::any_row(Int rows, llvm::function_ref<Int(Int)> body) {
    auto const join = [&](Int row, mlir::ValueRange before) -> Values {
        return {emitter.integer(before.front()) | body(row)};
    };
    return emitter.integer(emitter.fold("row", rows, 1, emitter.flag(false).value(), join).front());
}

Int RaggedBlocking::has_special(Address head, spec::Dtype const &held) {
    mlir::VectorType const type = emitter.integers(held.bits, lanes);
    auto const larger = [&](mlir::Value left, mlir::Value right) -> mlir::Value {
        return max(emitter.integer(left), emitter.integer(right));
    };
    auto const raise = [&](Int channel, mlir::ValueRange before) -> Values {
        return {larger(before.front(),
                       emitter.integer(emitter.load(type, head + bytes_of(channel, held))) & infinity_code(held))};
    };
    mlir::Value const exponents = emitter.fold("channel", depth, lanes, emitter.zero(type), raise).front();
    return equal(emitter.integer(across_lanes(emitter, exponents, larger)), infinity_code(held));
}

/// In ascending order. Each takes time to compile, so a kernel with many kinds of tile has only a few.
llvm::SmallVector<unsigned> RaggedBlocking::tile_heights() const {
    unsigned const tallest = schedule.tile.rows;
    auto const is_needed = [&](unsigned height) {
        if (height == 1 || height == tallest) return true;
        if (schedule.streaming.rows) return height == schedule.streaming.rows;
        if (form.problem.depth == 0) return height == tallest / 2;
        return !form.problem.gradients || height == tallest / 2 || height == spec::page_keys % tallest;
    };
    return llvm::filter_to_vector(llvm::seq_inclusive(1U, tallest), is_needed);
}

void RaggedBlocking::for_each_tile(Int rows, llvm::function_ref<void(Int, Int)> body) {
    constexpr std::int64_t busy_rows = 4; // A shorter tile waits on its own sums, so the last two share their rows.
    std::int64_t const tallest = schedule.tile.rows;
    if (schedule.on_matrices()) {
        emitter.loop("row", rows, tallest, [&](Int first) { body(first, min(rows - first, tallest)); });
        return;
    }
    emitter.walk("row", rows.like(0), rows, {}, [&](Int first, mlir::ValueRange) -> Values {
        Int const left = rows - first;
        Int const wanted = select(left <= tallest, left, min(max(ceil_div(left, 2), left - busy_rows), tallest));
        Int count = wanted;
        if (auto const heights = tile_heights(); std::ssize(heights) != tallest)
            for (unsigned const height : heights) count = select(wanted >= height, wanted.like(height), count);
        body(first, count);
        return {first + count};
    });
}

void RaggedBlocking::for_each_width(Int columns, unsigned vectors, llvm::function_ref<void(Int, Int, unsigned)> body) {
    std::int64_t const width = vectors * lanes;
    std::int64_t const left = form.problem.depth ? spec::PageForm(dtype, form.problem.depth).channels % width
                                                 : spec::PageForm<Int>::channel_multiple % width;
    if (left == 0 || schedule.on_matrices()) {
        body(columns.like(0), columns, vectors);
        return;
    }
    Int const whole = round_down(columns, width);
    emitter.when(whole > 0, [&] { body(columns.like(0), whole, vectors); });
    emitter.when(whole < columns, [&] { body(whole, columns - whole, static_cast<unsigned>(left / lanes)); });
}

void RaggedBlocking::for_each_depth_chunk(llvm::function_ref<void(Int, Int)> body) {
    std::int64_t const most = scratch.chunk_steps * schedule.scores.group() / spec::word_codes(dtype);
    if (auto const known = mlir::getConstantIntValue(page.key_words.value()); known && *known <= most)
        body(depth.like(0), page.key_words);
    else
        emitter.loop("word", page.key_words, most, [&](Int first) { body(first, min(page.key_words - first, most)); });
}

ReadingAttr RaggedBlocking::reading(tile::Plane plane, bool for_scores) {
    // Rounded keys would spoil the scores, so their tensor scale waits for the sum.
    return ReadingAttr::get(emitter.getContext(), plane == tile::Plane::values, &dtype,
                            for_scores ? schedule.scores.b : schedule.mix.b, dtype.has_tensor_scale && !for_scores);
}

void RaggedBlocking::read_chunk(ReadingAttr reading, Address from, Interval const &words, Interval const &columns,
                                Address to) {
    ReadChunkOp::create(emitter, from, depth, words.begin, words.size(), columns.begin, columns.size(), to,
                        buffer(Scratch::spare), scratch.chunk_pitch, reading);
}

/// Most blocks leave a row's top where it was.
void RaggedBlocking::decay_totals(Int first_row, Int rows, Int columns, Rows const &sums) {
    emitter.loop("row", rows, 1, [&](Int row) {
        mlir::Value const decay = emitter.load(emitter.getF32Type(), records()[first_row + row] + RowRecord::decay);
        emitter.when(~equal(bits_of(emitter, decay), std::bit_cast<std::int32_t>(1.0F)), [&] {
            emitter.loop("byte", columns * word_bytes, emitter.vector_bytes(), [&](Int byte) {
                emitter.store(emitter.multiply(emitter.load(floats, sums[row] + byte), emitter.splat(decay, floats)),
                              sums[row] + byte);
            });
        });
    });
}

void RaggedBlocking::sum_chunk(spec::Selection const &unit, Int rows, Rows const &a, Rows const &b, Int steps,
                               Int columns, unsigned vectors, Rows const &sums, Merge const &merge, Int first_row,
                               Ahead const &ahead) {
    if (schedule.on_matrices()) {
        if (merge.decays) decay_totals(first_row, rows, columns, sums);
        MultiplyMatricesOp::create(emitter, rows, round_up(columns, lanes), steps, a.first, a.pitch, b.first, b.pitch,
                                   sums.first, sums.pitch, merge.fresh, ahead.first, ahead.bytes, a.step,
                                   multiplier_attribute(emitter.getContext(), unit));
        return;
    }
    // A pass of so many multiplications hides its loop. One that prefetches a row of far sums needs four steps for
    // that.
    constexpr std::int64_t pass_multiplies = 48, most_unroll = 4;
    std::int64_t const bulk_unroll =
        merge.far || std::int64_t{2} * schedule.tile.rows * schedule.tile.vectors < pass_multiplies ? most_unroll : 2;
    // What the steps cannot cover is asked for at once.
    bool const prefetches = !mlir::isZeroInteger(ahead.bytes.value());
    Int const spread = prefetches ? min(ahead.bytes, steps * cache_line_bytes) : ahead.bytes;
    Int const excess = ahead.bytes - spread, advance = prefetches ? ceil_div(spread, steps) : spread;
    emitter.when(excess > 0, [&] { PrefetchOp::create(emitter, ahead.first, excess); });
    Address const first_line = ahead.first + excess;
    auto const among = [&](auto const &self, llvm::ArrayRef<unsigned> heights) -> Values {
        unsigned const height = heights.back();
        auto const run = [&] {
            SumChunkOp::create(emitter, a.first, a.pitch, columns, sums.first, sums.pitch, merge.fresh,
                               records()[first_row] + RowRecord::decay, merge.decays ? scratch.record_pitch : 0, height,
                               vectors, multiplier_attribute(emitter.getContext(), unit), emitter.constant(a.step),
                               b.first, b.pitch, steps, first_line, advance, merge.far,
                               RegisterTile{height, vectors} == schedule.tile ? bulk_unroll : 1);
            return Values{};
        };
        if (heights.size() == 1) return run();
        return emitter.either(equal(rows, height), run, [&] { return self(self, heights.drop_back()); });
    };
    among(among, tile_heights());
}

void RaggedBlocking::sum_scores(spec::Selection const &unit, Int rows, Rows const &a, Rows const &b, Int steps,
                                Int first_key, Interval const &keys, Rows const &to, Int fresh, Ahead const &ahead) {
    std::int64_t const width = schedule.tile.vectors * lanes;
    Int const row_bytes = mlir::isZeroInteger(ahead.bytes.value()) ? ahead.bytes : ceil_div(ahead.bytes, rows);
    for_each_tile(rows, [&](Int first, Int count) {
        Ahead const next{ahead.first + first * row_bytes, count * row_bytes};
        Interval const seen = keys_of(first, count).within(keys);
        emitter.when(seen.size() > 0, [&] {
            Int const column = round_down(seen.begin - first_key, width);
            sum_chunk(unit, count, a.from(first, first.like(0)), b.from(first.like(0), column * word_bytes), steps,
                      seen.end - first_key - column, schedule.tile.vectors, to.from(first, column * word_bytes),
                      {fresh}, first, next);
        });
    });
}

void RaggedBlocking::score_page(HeadSegment const &segment, Int rows, Int page_first, Interval const &keys,
                                Rows const &to, Ahead const &ahead) {
    Address const from = page_of(segment, page_first);
    std::int64_t const parts = spec::word_codes(dtype) / schedule.scores.group(), width = scratch.chunk_columns;
    Interval const seen = keys.within({page_first, page_first + spec::page_keys});
    emitter.loop("key", round_down(seen.begin, width), seen.end, depth.like(width), [&](Int first_key) {
        Interval const columns{first_key - page_first, first_key - page_first + width};
        for_each_depth_chunk([&](Int first_word, Int count) {
            // Keys that need no decoding lie in their page as they would in a chunk.
            bool const in_place = dtype == *schedule.scores.b;
            Rows const words{from, depth.like(spec::page_keys * word_bytes)};
            if (!in_place)
                read_chunk(reading(tile::Plane::keys, true), from, {first_word, first_word + count}, columns,
                           chunk().first);
            sum_scores(schedule.scores, rows, queries().from(depth.like(0), first_word * (parts * word_bytes)),
                       in_place ? words.from(first_word, columns.begin * word_bytes) : chunk(), count * parts,
                       first_key, {first_key, first_key + width}, to.from(depth.like(0), columns.begin * word_bytes),
                       equal(first_word, 0),
                       ahead.share(columns, depth.like(spec::page_keys))
                           .share({first_word, first_word + count}, page.key_words));
        });
    });
}

/// A key that shares a step with a visible one may hold anything, so a weight of zero would not hide it.
void RaggedBlocking::hide_half_step(Int key, Int first_key, Int columns, std::int64_t kept_bits) {
    emitter.when(equal(key & 1, 1), [&] {
        emitter.loop("column", columns, lanes, [&](Int column) {
            Address const at = chunk()[(key - first_key) / 2] + column * word_bytes;
            emitter.store(emitter.integer(emitter.load(emitter.integers(32, lanes), at)) & kept_bits, at);
        });
    });
}

void RaggedBlocking::mix_chunk(Int rows, Rows const &weights, Int first_key, Interval const &keys, Int columns,
                               Rows const &to, bool decays, Ahead const &ahead, Int is_due,
                               llvm::function_ref<void(Int)> before_row) {
    std::int64_t const step_keys = schedule.mix.group();
    if (step_keys == 2) {
        hide_half_step(keys.begin, first_key, columns, 0xFFFF0000);
        hide_half_step(keys.end, first_key, columns, 0x0000FFFF);
    }
    // An instruction of several steps rounds them together, so in the forward pass it takes the same ones for a row
    // whatever rows are beside it. Those before the first key must then be numbers.
    std::int64_t const together = decays ? schedule.mix.instruction->shape.steps : 1;
    if (together > 1) {
        Int const first = (keys.begin - first_key) / step_keys;
        emitter.clear(chunk()[round_down(first, together)], first % together * scratch.chunk_pitch);
    }
    Int const row_bytes = mlir::isZeroInteger(ahead.bytes.value()) ? ahead.bytes : ceil_div(ahead.bytes, rows);
    for_each_tile(rows, [&](Int first, Int count) {
        emitter.when(is_due, [&] { emitter.loop("row", first, first + count, first.like(1), before_row); });
        Ahead const next{ahead.first + first * row_bytes, count * row_bytes};
        Interval const seen = keys_of(first, count).within(keys);
        emitter.when(seen.size() > 0, [&] {
            Int const step = round_down((seen.begin - first_key) / step_keys, together);
            Int const steps = ceil_div(seen.end - first_key, step_keys) - step;
            for_each_width(columns, schedule.tile.vectors, [&](Int column, Int width, unsigned vectors) {
                sum_chunk(schedule.mix, count, weights.from(first, step * word_bytes),
                          chunk().from(step, column * word_bytes), steps, width, vectors,
                          to.from(first, column * word_bytes), {emitter.flag(false), decays}, first, next);
            });
        });
    });
}

mlir::Value RaggedBlocking::query_tensor_scale() {
    if (form.problem.is_mixed) return emitter.real(emitter.getF32Type(), 1);
    return emitter.load_tensor_scale(emitter.address(words(form.queries).tensor_scale));
}

void RaggedBlocking::keep_key_factors(Address from, std::int64_t column) {
    if (!dtype.has_tensor_scale) return;
    mlir::Value const of_queries = emitter.splat(query_tensor_scale(), floats);
    emitter.loop("byte", emitter.constant(spec::page_keys * word_bytes), emitter.vector_bytes(), [&](Int byte) {
        emitter.store(emitter.multiply(emitter.load(floats, from + (page.keys.tensor_scales + byte)), of_queries),
                      buffer(Scratch::key_factors + column * word_bytes) + byte);
    });
}

mlir::Value RaggedBlocking::load_scores(Int row, Int column) {
    mlir::VectorType const type = emitter.numbers(*schedule.scores.sum, lanes);
    mlir::Value sums = emitter.load(type, cells()[row] + column * word_bytes);
    if (offsets_keys(schedule.scores))
        sums = emitter.subtract(
            sums, emitter.splat(emitter.load(type.getElementType(), records()[row] + RowRecord::excess), type));
    if (type != floats) sums = arith::SIToFPOp::create(emitter, floats, sums);
    if (!dtype.has_tensor_scale) return sums;
    return emitter.multiply(sums, emitter.load(floats, buffer(Scratch::key_factors) + column * word_bytes));
}

Int RaggedBlocking::in_lanes(Int column) {
    mlir::VectorType const type = emitter.integers(32, lanes);
    return emitter.integer(emitter.splat(arith::TruncIOp::create(emitter, type.getElementType(), column), type));
}

Interval RaggedBlocking::mask_of(Interval const &visible) {
    auto const near = [&](Int key) { return in_lanes(max(min(key, block_keys), 0)); };
    return {near(visible.begin), near(visible.end)};
}

mlir::Value RaggedBlocking::masked(mlir::Value values, Int column, Interval const &mask, double hidden) {
    auto const numbers = llvm::to_vector(llvm::seq(static_cast<std::int32_t>(lanes)));
    Int const lane = emitter.integer(arith::ConstantOp::create(
        emitter, mlir::DenseElementsAttr::get(emitter.integers(32, lanes), llvm::ArrayRef(numbers))));
    return arith::SelectOp::create(emitter, mask.contains(in_lanes(column) + lane), values,
                                   emitter.real(floats, hidden));
}

mlir::Value RaggedBlocking::power_of_two(mlir::Value power) {
    return emit_power_of_two(emitter, power, *schedule.mix.a == spec::f32 ? Precision::f32 : Precision::bf16,
                             emitter.target().fuses());
}

void RaggedBlocking::store_weights(mlir::Value weights, Address row, Int column) {
    if (schedule.weight_gain() != 1) weights = emitter.multiply(weights, emitter.real(floats, schedule.weight_gain()));
    emitter.store(narrowed(emitter, weights, *schedule.mix.a), row + bytes_of(column, *schedule.mix.a));
}

} // namespace nkjit::cpu
