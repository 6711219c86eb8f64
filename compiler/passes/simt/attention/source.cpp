#include "compiler/passes/simt/attention/source.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/operand.hpp"
#include "compiler/passes/simt/page_order.hpp"
#include "compiler/passes/simt/unpack.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <numeric>

namespace nkjit::simt::attention {
namespace {

constexpr std::int64_t word_bytes = spec::PageForm<Int>::word_bytes;

/// The value of the code at `bit` of `word`, times each of `factors` in turn.
mlir::Value decode(Group &group, Int word, std::int64_t bit, spec::Dtype const &dtype, mlir::ValueRange factors) {
    mlir::Value value = float_at(word, bit, dtype, group.target);
    for (mlir::Value const factor : factors) value = group.emitter.multiply(value, factor);
    return value;
}

Values factors_of(Int scale_code, spec::Dtype const &dtype, llvm::function_ref<mlir::Value()> tensor_scale) {
    Values factors = emit_scale(scale_code, dtype, gpu_scale_form(dtype), 0);
    if (dtype.has_tensor_scale) factors.push_back(tensor_scale());
    return factors;
}

Values fetch_row(OwnedTile const &tile, mlir::Value matrix, unsigned run, Int row, Int channel,
                 bool with_tensor_scale) {
    Group &group = tile.group;
    spec::Dtype const &dtype = tile::memory_dtype(matrix.getType());
    OperandValues const words = group.arguments.words(matrix);
    auto const run_bytes = static_cast<std::int64_t>(dtype.bytes(run));
    Int const token = tile.token_of(row), stride = group.integer(words.stride);
    Int const element = tile.head_of(row) * widen(group.depth) + widen(min(channel, group.depth - run));
    Int const address = group.integer(words.address) + token * stride + element / run * run_bytes;
    Int codes = run_bytes == word_bytes ? group.load_word(address) : group.load_byte(address);
    if (run_bytes == 2) codes = codes | group.load_byte(address + 1) << 8;

    Values factors;
    if (dtype.block) {
        Int const scales_stride = stride / static_cast<std::int64_t>(dtype.bytes(dtype.block));
        factors =
            factors_of(group.load_byte(group.integer(words.scales) + token * scales_stride + element / dtype.block),
                       dtype, [&] { return load_tensor_scale(group.integer(words.tensor_scale)); });
        if (dtype.has_tensor_scale && !with_tensor_scale) factors.pop_back();
    }
    Values values;
    for (unsigned code = 0; code != run; ++code)
        values.push_back(group.choose(channel < group.depth,
                                      decode(group, codes, bit_in_row(dtype, code), dtype, factors), group.real(0)));
    return values;
}

/// One plane of a page.
struct PagePlane {
    Group &group;
    Int page;
    spec::PlaneForm<Int> form;
    std::int64_t run_words;
    spec::Dtype const &dtype = *group.form.problem.dtype;
    std::int64_t codes = spec::word_codes(dtype), run = run_words * codes;

    Int at(Int offset) const { return page + widen(offset); }
    /// The words of the run that has a lane's code at `position`.
    Values load_run(Int position, Int words, Int lane, Int lanes) const {
        Int const index = PageOrder(group.target.capability()).index(position / run * run_words, words, lane, lanes);
        return load_aligned(at(form.codes + index * word_bytes), run_words * word_bytes);
    }
    mlir::Value value(Values const &words, std::int64_t code, mlir::ValueRange factors) const {
        return decode(group, group.integer(words[code / codes]), spec::bit_in_word(dtype, code % codes), dtype,
                      factors);
    }
    Int scale_address(Int key, Int channel) const {
        return at(form.scales + channel / dtype.block * spec::page_keys + key);
    }
    Values factors(Int scale_code, Int key) const {
        return factors_of(scale_code, dtype,
                          [&] { return group.load_float(at(form.tensor_scales + key * float_bytes)); });
    }

    Values channels_of_key(Int key, Int channel, Int key_words) const {
        Values const words = load_run(channel, key_words, key, key.like(spec::page_keys));
        Values const shared = dtype.block ? factors(group.load_byte(scale_address(key, channel)), key) : Values{};
        Values values;
        for (std::int64_t code = 0; code != run; ++code) values.push_back(value(words, code, shared));
        return values;
    }

    Values keys_of_channel(Int key, Int channel, Int channels) const {
        Values const words = load_run(key, key.like(spec::page_keys / codes), channel, channels);
        Values values;
        mlir::Value scale_codes; // Those of four keys.
        for (std::int64_t code = 0; code != run; ++code) {
            if (dtype.block && code % word_bytes == 0)
                scale_codes = group.load_word(scale_address(key + code, channel));
            Values const own = dtype.block
                                   ? factors(group.integer(scale_codes) >> code % word_bytes * 8 & 0xFF, key + code)
                                   : Values{};
            values.push_back(value(words, code, own));
        }
        return values;
    }
};

} // namespace

Source rows_from(OwnedTile const &tile, mlir::Value matrix, Int first, bool with_tensor_scale) {
    spec::Dtype const &dtype = tile::memory_dtype(matrix.getType());
    std::int64_t const depth = tile.group.form.problem.depth, codes = spec::word_codes(dtype);
    // A head that is not whole words may start inside one, so it is read a code at a time.
    unsigned const run = (depth ? depth : dtype.depth_multiple()) % codes == 0 ? codes : 1;
    Int const last = tile.rows_end() - 1;
    return {Source::Order::tokens, run, [=, &tile](Int index, Int channel) {
                return fetch_row(tile, matrix, run, min(first + index, last), channel, with_tensor_scale);
            }};
}

Source cached_from(OwnedTile const &tile, tile::Plane plane, Int first, unsigned count, unsigned words) {
    Group &group = tile.group;
    llvm::SmallVector<Int, 2> pages;
    for (std::int64_t key = 0; key < count; key += spec::page_keys)
        pages.push_back(tile.directory.page(tile.segment, min(first + key, narrow(tile.keys) - 1)));
    spec::PageForm<Int> const &form = tile.directory.page_form();
    bool const has_keys = plane == tile::Plane::keys;
    auto const fetch = [=, &group, &form](Int index, Int channel) {
        static_assert(spec::gpu_step_multiple <= 2 * spec::page_keys);
        Int const page = select(index < spec::page_keys, pages.front(), pages.back());
        Int const key = (first + index) % spec::page_keys, present = min(channel, group.depth - 1);
        return has_keys ? PagePlane{group, page, form.keys, words}.channels_of_key(key, present, form.key_words)
                        : PagePlane{group, page, form.values, words}.keys_of_channel(key, present, form.channels);
    };
    return {has_keys ? Source::Order::keys : Source::Order::values,
            words * static_cast<unsigned>(spec::word_codes(*group.form.problem.dtype)), fetch};
}

Source chunked_from(OwnedTile const &tile, tile::Plane plane, Int first, unsigned count) {
    GpuAttentionSchedule const &schedule = tile.group.schedule;
    AttentionProblem const &problem = tile.group.form.problem;
    std::int64_t const codes = spec::word_codes(*problem.dtype),
                       together = PageOrder(tile.group.target.capability()).run();
    // No block is shorter, and longer runs would leave invocations with none.
    constexpr std::int64_t most_codes = 16;
    std::int64_t run = std::min(most_codes, together * codes);
    if (plane == tile::Plane::values)
        run = std::min<std::int64_t>({run, schedule.chunk_length, count});
    else if (problem.depth != 0 && problem.depth % (together * codes) == 0)
        run = std::gcd(run, std::gcd(schedule.chunk_depth, schedule.slice()));
    else
        run = codes;
    return cached_from(tile, plane, first, count, run / codes);
}

} // namespace nkjit::simt::attention
