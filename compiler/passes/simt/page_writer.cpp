#include "compiler/passes/simt/page_writer.hpp"

#include "compiler/passes/simt/operand.hpp"
#include "compiler/passes/simt/unpack.hpp"

namespace nkjit::simt {
namespace {

using spec::page_keys;
constexpr std::int64_t word_bytes = spec::PageForm<Int>::word_bytes;
constexpr std::int64_t piece_bytes = spec::gpu_piece_bytes, piece_words = piece_bytes / word_bytes;
static_assert(PageWriter::invocations <= spec::GpuDevice{}.invocations);

} // namespace

PageWriter::PageWriter(Emitter &emitter, FillForm const &form, spec::Capability const &capability,
                       Arguments const &arguments)
    : emitter_(emitter), form_(form), dtype_(*form.dtype), arguments_(arguments),
      invocation_(position(emitter, Position::invocation)), key_(invocation_ % page_keys),
      depth_(resized(emitter.integer(form.depth), 32)), head_bytes_(depth_ * dtype_.bits / 8), page_(dtype_, depth_),
      order_(capability) {}

void PageWriter::for_own_share(Int count, llvm::function_ref<void(Int)> body) {
    emitter_.loop("share", invocation_ / page_keys, count, count.like(invocations / page_keys), body);
}

Values PageWriter::or_zeros(Int exists, std::size_t count, llvm::function_ref<Values()> load) {
    return emitter_.either(exists, load, [&] { return Values(count, key_.like(0)); });
}

Values PageWriter::load_codes(Source const &from, Int key, Int first, std::int64_t bytes) {
    Int const address = from.codes + widen(key) * from.stride + widen(first);
    Int const present = head_bytes_ - first;
    return emitter_.either(
        is_aligned(resized(address, 32), bytes) & (present >= bytes), [&] { return load_aligned(address, bytes); },
        [&] { return load_bytewise(address, bytes, present); });
}

void PageWriter::write_key(Source const &from, Int to, Int is_live) {
    for_own_share(ceil_div(head_bytes_, piece_bytes), [&](Int piece) {
        Values words =
            or_zeros(is_live, piece_words, [&] { return load_codes(from, key_, piece * piece_bytes, piece_bytes); });
        for (mlir::Value &word : words) word = arrange_codes(emitter_.integer(word), dtype_);
        auto const address = [&](Int word) {
            return to + widen(order_.index(word, page_.key_words, key_, key_.like(page_keys)) * word_bytes);
        };
        Int const first = piece * piece_words;
        Int const is_run = order_.run() == piece_words ? first + piece_words <= page_.key_words : emitter_.flag(false);
        emitter_.when(is_run, [&] { store_aligned(words, address(first), piece_bytes); });
        emitter_.when(~is_run, [&] {
            for (std::int64_t index = 0; index != piece_words; ++index)
                emitter_.when(first + index < page_.key_words,
                              [&] { store_aligned(words[index], address(first + index), word_bytes); });
        });
    });
}

/// The words of a piece's worth of channels. A new key stands in for one that is not.
Values PageWriter::gather_channels(Source const &from, Interval const &keys, Int first_key, Int first_channel) {
    std::int64_t const bits = dtype_.bits;
    Values words(piece_words, key_.like(0));
    for (std::int64_t key = 0; key != spec::word_codes(dtype_); ++key) {
        Int const row = min(max(first_key + key, keys.begin), keys.end - 1);
        Values const codes = load_codes(from, row, first_channel * bits / 8, piece_words * bits / 8);
        for (std::int64_t channel = 0; channel != piece_words; ++channel) {
            std::int64_t const bit = bit_in_row(dtype_, channel);
            Int const code = (emitter_.integer(codes[bit / 32]) >> bit % 32) & ((1 << bits) - 1);
            words[channel] = emitter_.integer(words[channel]) | (code << spec::bit_in_word(dtype_, key));
        }
    }
    return words;
}

/// One word of each of a piece's worth of channels.
void PageWriter::write_channels(Source const &from, Int to, Interval const &keys, Int row, Int first_channel) {
    std::int64_t const together = spec::word_codes(dtype_), run = order_.run();
    std::int64_t const adjacent = run == 1 ? piece_words : 1;
    Int const first_key = row * together;
    Int const at =
        to + widen(order_.index(row, row.like(page_keys / together), first_channel, page_.channels) * word_bytes);
    Values words = or_zeros((first_key < keys.end) & (first_channel < depth_), piece_words,
                            [&] { return gather_channels(from, keys, first_key, first_channel); });
    Values const old = or_zeros(first_key < keys.begin, piece_words, [&] {
        Values loaded;
        for (std::int64_t channel = 0; channel != piece_words; channel += adjacent)
            loaded.append(load_aligned(at + channel * run * word_bytes, adjacent * word_bytes));
        return loaded;
    });
    Int const kept = first_codes_mask(keys.begin - first_key, dtype_);
    Int const fresh = first_codes_mask(keys.end - first_key, dtype_) & ~kept;
    for (auto [word, before] : llvm::zip(words, old))
        word = (emitter_.integer(word) & fresh) | (emitter_.integer(before) & kept);
    for (std::int64_t channel = 0; channel != piece_words; channel += adjacent)
        store_aligned(llvm::ArrayRef(words).slice(channel, adjacent), at + channel * run * word_bytes,
                      adjacent * word_bytes);
}

/// Neighbouring invocations take the words of a run, and then neighbouring channels.
void PageWriter::write_values(Source const &from, Int to, Interval const &keys, Int written_end) {
    std::int64_t const together = spec::word_codes(dtype_), run = order_.run();
    Int const across = page_.channels / piece_words;
    Interval const rows{keys.begin / together, ceil_div(written_end, together)};
    Int const begin = round_down(rows.begin, run) * across, end = round_up(rows.end, run) * across;
    emitter_.loop("piece", begin + invocation_, end, end.like(invocations), [&](Int piece) {
        Int const row = piece / run / across * run + piece % run;
        emitter_.when(run == 1 ? emitter_.flag(true) : rows.contains(row),
                      [&] { write_channels(from, to, keys, row, piece / run % across * piece_words); });
    });
}

void PageWriter::write_scales(Source const &from, mlir::Value matrix, Int page, spec::PlaneForm<Int> const &plane,
                              Int is_live) {
    for_own_share(depth_ / dtype_.block, [&](Int block) {
        Int const address = from.scales + widen(key_) * from.scales_stride + widen(block);
        store_aligned(or_zeros(is_live, 1, [&] { return load_aligned(address, 1); }),
                      page + widen(plane.scales + block * page_keys + key_), 1);
    });
    if (!dtype_.has_tensor_scale) return;
    emitter_.when(invocation_ < page_keys, [&] {
        mlir::Value const scale = load_tensor_scale(emitter_.integer(arguments_.words(matrix).tensor_scale));
        Int const bits = emitter_.integer(emitter_.bitcast(scale, emitter_.getI32Type()));
        store_aligned(select(is_live, bits, bits.like(0)).value(),
                      page + widen(plane.tensor_scales + key_ * word_bytes), word_bytes);
    });
}

void PageWriter::write(Int page, Interval const &keys, Int row_of_first, Int head) {
    auto const source = [&](mlir::Value matrix) {
        OperandValues const words = arguments_.words(matrix);
        HeadOffsets const offsets = head_offsets(words, dtype_, row_of_first, head, emitter_.integer(form_.depth));
        Int const codes = emitter_.integer(words.address) + offsets.codes;
        return Source{codes, emitter_.integer(words.stride),
                      dtype_.block ? emitter_.integer(words.scales) + offsets.scales : codes, offsets.scales_stride};
    };
    Source const from_keys = source(form_.keys), from_values = source(form_.values);
    Interval const written{keys.begin, select(equal(keys.begin, 0), key_.like(page_keys), keys.end)};
    emitter_.when(written.contains(key_), [&] {
        Int const is_live = key_ < keys.end;
        write_key(from_keys, page + widen(page_.keys.codes), is_live);
        if (!dtype_.block) return;
        write_scales(from_keys, form_.keys, page, page_.keys, is_live);
        write_scales(from_values, form_.values, page, page_.values, is_live);
    });
    write_values(from_values, page + widen(page_.values.codes), keys, written.end);
}

} // namespace nkjit::simt
