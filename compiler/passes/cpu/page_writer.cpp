#include "compiler/passes/cpu/page_writer.hpp"

#include "compiler/passes/cpu/vector_moves.hpp"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

constexpr std::int64_t word_bytes = spec::PageForm<Int>::word_bytes;
constexpr std::int64_t channel_multiple = spec::PageForm<Int>::channel_multiple;
/// Such a run of keys and one of values must last in a second-level cache.
constexpr std::int64_t most_run_bytes = std::int64_t{128} << 10;

} // namespace

PageWriter::PageWriter(CpuEmitter &emitter, FillForm const &form, Arguments const &arguments)
    : emitter_(emitter), form_(form), dtype_(*form.dtype), arguments_(arguments), depth_(emitter.integer(form.depth)),
      head_bytes_(bytes_of(depth_, dtype_)), page_(dtype_, depth_) {}

PageWriter::Source PageWriter::source(mlir::Value matrix, Int row, Int head, Interval const &heads) {
    OperandValues const words = arguments_.words(matrix);
    HeadOffsets const offsets = head_offsets(words, dtype_, row, head, depth_);
    Int const stride = emitter_.integer(words.stride);
    Address const codes = emitter_.address(words.address) + offsets.codes;
    Address const scales = dtype_.block ? emitter_.address(words.scales) + offsets.scales : codes;

    // Memory is fastest in order. So if the next page's rows are one short run, each head prefetches a stretch of it.
    Int const done = (head - heads.begin) * head_bytes_, to_next_page = stride * spec::page_keys - done;
    Int const in_order = equal(heads.size() * head_bytes_, stride) & (stride <= most_run_bytes / spec::page_keys);
    Int const to_next_head = select(head + 1 < heads.end, head_bytes_, to_next_page);
    Address const ahead = codes + select(in_order, to_next_page + done * spec::page_keys, to_next_head);
    return {codes, stride, scales, offsets.scales_stride, ahead, select(in_order, head_bytes_, stride)};
}

/// A head's part of a row is too short for the hardware's prefetcher to get going.
llvm::SmallVector<Address> PageWriter::rows_with_prefetch(Source const &from, Int first_key, std::int64_t count) {
    emitter_.loop("line", head_bytes_, cache_line_bytes, [&](Int line) {
        Address at = from.ahead + (first_key * from.ahead_stride + line);
        for (std::int64_t key = 0; key != count; ++key, at = at + from.ahead_stride)
            emitter_.prefetch(at, CpuEmitter::Cache::second);
    });
    llvm::SmallVector<Address> rows{from.codes + first_key * from.stride};
    while (std::ssize(rows) != count) rows.push_back(rows.back() + from.stride);
    return rows;
}

/// The whole pieces of a vector's worth of keys.
void PageWriter::transpose_keys(Source const &from, Address to, Int first_key) {
    auto const rows = rows_with_prefetch(from, first_key, emitter_.vector_bytes() / word_bytes);
    emitter_.loop("byte", round_down(head_bytes_, piece_bytes), piece_bytes, [&](Int byte) {
        Address const first = to + (byte * spec::page_keys + first_key * word_bytes);
        Values const words = load_transposed(emitter_, word_bytes, [&](std::int64_t row) { return rows[row] + byte; });
        for (std::int64_t index = 0; index != std::ssize(words); ++index)
            emitter_.store(arrange_codes(emitter_.integer(words[index]), dtype_),
                           first + index * spec::page_keys * word_bytes);
    });
}

void PageWriter::copy_key(Source const &from, Address to, Int key, Int first_byte) {
    Address const row = from.codes + key * from.stride;
    auto const store = [&](Int word, Int byte) {
        emitter_.store(arrange_codes(word, dtype_), to + (byte * spec::page_keys + key * word_bytes));
    };
    Int const whole = round_down(head_bytes_, word_bytes);
    emitter_.loop("byte", first_byte, whole, whole.like(word_bytes),
                  [&](Int byte) { store(load(emitter_.getI32Type(), row + byte), byte); });
    if (dtype_.block) return; // A block is whole words.
    emitter_.when(whole < head_bytes_, [&] {
        auto const with_byte = [&](Int byte, mlir::ValueRange known) {
            Int const code = resized(load(emitter_.getI8Type(), row + (whole + byte)), 32);
            return Values{emitter_.integer(known[0]) | (code << resized(byte * 8, 32))};
        };
        mlir::Value const zero = emitter_.zero(emitter_.getI32Type());
        store(emitter_.integer(emitter_.fold("byte", head_bytes_ - whole, 1, zero, with_byte)[0]), whole);
    });
}

void PageWriter::write_keys(Source const &from, Address to, Interval const &keys) {
    std::int64_t const lanes = emitter_.vector_bytes() / word_bytes;
    Int const vectors_end = keys.begin + round_down(keys.size(), lanes);
    Int const pieces_end = round_down(head_bytes_, piece_bytes);
    emitter_.loop("key", keys.begin, vectors_end, vectors_end.like(lanes),
                  [&](Int key) { transpose_keys(from, to, key); });
    emitter_.loop("key", select(pieces_end < head_bytes_, keys.begin, vectors_end), keys.end, keys.end.like(1),
                  [&](Int key) { copy_key(from, to, key, select(key < vectors_end, pieces_end, key.like(0))); });
}

/// The words of `lanes` channels, from the rows of the keys that share them.
Int PageWriter::gather_channels(llvm::ArrayRef<Address> rows, Int first, std::int64_t lanes) {
    // Nibbles move as bytes. Those bound for the low half of a byte gather in one word, and the others in a second.
    std::int64_t const sharing = dtype_.bits < 8 ? 2 : 1;
    mlir::VectorType const stored = emitter_.integers(dtype_.bits * sharing, lanes / sharing);
    llvm::SmallVector<Int, 2> words(sharing, emitter_.constant(emitter_.integers(32, lanes / sharing), 0));
    for (std::int64_t key = 0; key != std::ssize(rows); ++key) {
        std::int64_t const bit = spec::bit_in_word(dtype_, key);
        Int &word = words[bit % 8 / 4];
        word = word | (resized(load(stored, rows[key] + bytes_of(first, dtype_)), 32) << (bit - bit % 8));
    }
    if (sharing == 1) return words[0];

    constexpr std::int64_t low = 0x0F0F0F0F;
    Int const even = ((words[0] >> 4) & low) | (words[1] & ~low);
    Int const odd = (words[0] & low) | ((words[1] << 4) & ~low);
    llvm::SmallVector<std::int64_t> zipped;
    for (std::int64_t lane = 0; lane != lanes; ++lane) zipped.push_back(lane / 2 + lane % 2 * (lanes / 2));
    return emitter_.integer(mlir::vector::ShuffleOp::create(emitter_, even, odd, zipped));
}

void PageWriter::write_whole_words(Source const &from, Address words, Int first_key) {
    auto const rows = rows_with_prefetch(from, first_key, spec::word_codes(dtype_));
    emitter_.when(depth_ < page_.channels, [&] {
        emitter_.store(emitter_.zero(emitter_.integers(32, channel_multiple)),
                       words + (page_.channels - channel_multiple) * word_bytes);
    });
    auto const write_run = [&](Int first, std::int64_t lanes) {
        emitter_.store(gather_channels(rows, first, lanes), words + first * word_bytes);
    };
    for_each_run(depth_, channel_multiple, write_run, dtype_.depth_multiple());
}

/// For words that the new keys do not fill. Their padding is zeros already.
void PageWriter::merge_words(Source const &from, Address words, Int first_key, Interval const &keys) {
    llvm::SmallVector<Address> rows; // A new key stands in for one that is not, and is masked out.
    for (std::int64_t key = 0; key != spec::word_codes(dtype_); ++key)
        rows.push_back(from.codes + min(max(first_key + key, keys.begin), keys.end - 1) * from.stride);
    Int const kept = first_codes_mask(resized(keys.begin - first_key, 32), dtype_);
    Int const fresh = first_codes_mask(resized(keys.end - first_key, 32), dtype_) & ~kept;
    auto const write_run = [&](Int first, std::int64_t lanes) {
        mlir::VectorType const type = emitter_.integers(32, lanes);
        auto const in_lanes = [&](Int mask) { return emitter_.integer(emitter_.splat(mask, type)); };
        Address const at = words + first * word_bytes;
        Int const codes = gather_channels(rows, first, lanes) & in_lanes(fresh);
        emitter_.store(codes | (load(type, at) & in_lanes(kept)), at);
    };
    for_each_run(depth_, channel_multiple, write_run, dtype_.depth_multiple());
}

void PageWriter::write_values(Source const &from, Address to, Interval const &keys) {
    std::int64_t const together = spec::word_codes(dtype_);
    emitter_.loop("key", round_down(keys.begin, together), keys.end, keys.end.like(together), [&](Int key) {
        Address const words = to + key * page_.channels * word_bytes / together;
        Int const is_whole = (keys.begin <= key) & (key + together <= keys.end);
        emitter_.when(is_whole, [&] { write_whole_words(from, words, key); });
        emitter_.when(~is_whole, [&] { merge_words(from, words, key, keys); });
    });
}

/// Each key's next few scales are one lane of a vector, and each byte of the lanes goes to its own block.
void PageWriter::transpose_scales(Source const &from, Address to, Int first_key, std::int64_t keys) {
    for_each_run(depth_ / dtype_.block, word_bytes, [&](Int first, std::int64_t blocks) {
        Address row = from.scales + (first_key * from.scales_stride + first);
        Values lanes;
        for (std::int64_t key = 0; key != keys; ++key, row = row + from.scales_stride)
            lanes.push_back(emitter_.load(emitter_.getIntegerType(8 * blocks), row));
        Int const scales = emitter_.integer(emitter_.vector_of(lanes));
        for (std::int64_t block = 0; block != blocks; ++block)
            emitter_.store(resized(scales >> 8 * block, 8), to + ((first + block) * spec::page_keys + first_key));
    });
}

void PageWriter::write_scales(Source const &from, Address to, Interval const &keys) {
    Int const vectors_end = keys.begin + round_down(keys.size(), piece_bytes);
    emitter_.loop("key", keys.begin, vectors_end, keys.end.like(piece_bytes),
                  [&](Int key) { transpose_scales(from, to, key, piece_bytes); });
    emitter_.loop("key", vectors_end, keys.end, keys.end.like(1), [&](Int key) { transpose_scales(from, to, key, 1); });
}

void PageWriter::write(Address page, Interval const &keys, Int row_of_first, Int head, Interval const &heads) {
    emitter_.when(equal(keys.begin, 0) & (keys.end < spec::page_keys), [&] { emitter_.clear(page, page_.bytes()); });
    auto const write_plane = [&](mlir::Value matrix, spec::PlaneForm<Int> const &plane, auto write_codes) {
        Source const from = source(matrix, row_of_first, head, heads);
        (this->*write_codes)(from, page + plane.codes, keys);
        if (dtype_.block) write_scales(from, page + plane.scales, keys);
        if (!dtype_.has_tensor_scale) return;
        mlir::Value const scale = emitter_.load_tensor_scale(emitter_.address(arguments_.words(matrix).tensor_scale));
        emitter_.loop("key", keys.begin, keys.end, keys.end.like(1),
                      [&](Int key) { emitter_.store(scale, page + plane.tensor_scales + key * word_bytes); });
    };
    write_plane(form_.keys, page_.keys, &PageWriter::write_keys);
    write_plane(form_.values, page_.values, &PageWriter::write_values);
}

} // namespace nkjit::cpu
