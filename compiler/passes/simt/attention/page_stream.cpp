#include "compiler/passes/simt/attention/page_stream.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/filling.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/halves.hpp"
#include "compiler/passes/simt/page_order.hpp"
#include "compiler/passes/simt/recode.hpp"
#include "compiler/passes/simt/streamed_tile.hpp"

namespace nkjit::simt::attention {
namespace {

using spec::page_keys;

constexpr std::int64_t word_bytes = spec::PageForm<Int>::word_bytes, piece_bytes = spec::gpu_piece_bytes;
constexpr unsigned piece_words = piece_bytes / word_bytes;

/// The codes that are multiplied at a time: a word of the narrowest, and one read of 16-bit operands.
constexpr unsigned octet = 8;

/// A workgroup waits for memory once for this many loads of the queries.
constexpr unsigned query_loads = 8;

} // namespace

PageStream::PageStream(OwnedTile const &tile, DecodePlan const &plan, Int shared)
    : tile_(tile), plan_(plan), shared_(shared), lane_(group_.invocation % plan.lanes()),
      outer_(plan.row_of(group_.invocation)), inner_(plan.share_of(group_.invocation)),
      area_(area(group_.invocation / plan.lanes())) {}

Int PageStream::row(unsigned index) const {
    if (!plan_.matrix) return group_.word(index);
    unsigned const run = plan_.matrix->sums.run();
    return inner_ * run + (index / run * plan_.matrix->shape.columns + index % run);
}

mlir::Value PageStream::scale_of(Int code) const {
    spec::Dtype const &scale = *dtype_.scale;
    if (scale.mantissa_bits == 0) return emit_power(code, dtype_);
    return to_floats(code & ((1 << (scale.exponent_bits + scale.mantissa_bits)) - 1), scale, group_.target).front();
}

Values PageStream::decode(mlir::ValueRange words, mlir::ValueRange scales) const {
    bool const scales_in_f32 = !scales.empty() && !multiplies_bf16(group_.target);
    spec::Dtype const &half = scales_in_f32 ? spec::f16 : *plan_.operand;
    Values operands;
    for (mlir::Value const word : words)
        operands.append(plan_.matrix ? to_halves(group_.integer(word), dtype_, half, group_.target)
                                     : to_floats(group_.integer(word), dtype_, group_.target));
    if (scales.empty()) return operands;
    for (auto [index, operand] : llvm::enumerate(operands)) {
        mlir::Value const scale = scales[index % scales.size()];
        if (!plan_.matrix)
            operand = emitter_.multiply(operand, scale);
        else if (scales_in_f32) {
            Values const factors = to_floats(group_.integer(scale), *plan_.operand, group_.target);
            operand = scaled_to_bf16(group_.integer(operand), factors[0], factors[1]);
        } else
            operand = multiply_halves(group_.integer(operand), group_.integer(scale), half);
    }
    return operands;
}

/// Workgroup memory has the elements of a word in the order that they are decoded in.
void PageStream::write_operand(mlir::Value number, Int row_address, Int index) const {
    if (std::int64_t const codes = spec::word_codes(dtype_); converts_pairs(dtype_, group_.target))
        index = round_down(index, codes) + index % 2 * (codes / 2) + index % codes / 2;
    if (plan_.matrix) number = resized(pack_halves(emitter_, number, number, *plan_.operand), 16);
    SharedWriteOp::create(emitter_, number, row_address + index * (plan_.operand->bits / 8));
}

Values PageStream::read_operands(Int row_address, Int index) const {
    mlir::Type const element = plan_.matrix ? mlir::Type(emitter_.getI32Type()) : emitter_.getF32Type();
    Int const first = row_address + index * (plan_.operand->bits / 8);
    Values operands;
    for (std::int64_t byte = 0; byte != octet * plan_.operand->bits / 8; byte += piece_bytes)
        operands.append(emitter_.elements_of(
            SharedReadOp::create(emitter_, mlir::VectorType::get(piece_words, element), first + byte)));
    return operands;
}

void PageStream::multiply(llvm::function_ref<Values(unsigned)> streamed, Int few, unsigned pitch, Int index,
                          Values &sums) const {
    llvm::SmallVector<Values> held;
    for (std::int64_t row = 0; row != plan_.rows; row += plan_.matrix ? plan_.matrix->shape.columns : 1)
        held.push_back(read_operands((plan_.matrix ? few + outer_ * pitch : few) + row * pitch, index));
    unsigned const at_once = plan_.matrix ? streamed_lines(*plan_.matrix) : 1;
    for (unsigned first = 0; first != sums.size() / rows(); first += at_once) {
        auto const cells =
            llvm::MutableArrayRef(sums).slice(std::size_t{first} * rows(), std::size_t{at_once} * rows());
        if (plan_.matrix) {
            multiply_streamed(emitter_, *plan_.matrix, llvm::map_to_vector(llvm::seq(first, first + at_once), streamed),
                              held, cells);
            continue;
        }
        for (auto const [element, operand] : llvm::enumerate(streamed(first)))
            for (auto [sum, others] : llvm::zip(cells, held))
                sum = emitter_.multiply_add(operand, others[element], sum, /*fused=*/true);
    }
}

void PageStream::hold_queries() const {
    Source const queries = rows_from(tile_, group_.form.queries, tile_.owned.begin, /*with_tensor_scale=*/false);
    unsigned const sharers = DecodePlan::invocations / plan_.rows, stride = sharers * queries.run;
    unsigned const loads = std::min((plan_.padded_depth - 1) / stride + 1, query_loads);
    Int const own = group_.invocation / sharers, end = group_.word(plan_.padded_depth);
    emitter_.loop("channels", group_.invocation % sharers * queries.run, end, group_.word(std::int64_t{loads} * stride),
                  [&](Int first) {
                      llvm::SmallVector<Values> runs;
                      for (std::int64_t load = 0; load != loads; ++load)
                          runs.push_back(queries.fetch(own, first + load * stride));
                      for (std::int64_t load = 0; load != loads; ++load)
                          emitter_.when(first + load * stride < end, [&] {
                              for (unsigned code = 0; code != queries.run; ++code)
                                  write_operand(runs[load][code], shared_ + own * plan_.query_pitch,
                                                first + (load * stride + code));
                          });
                  });
}

/// Its words and then its scales, with zeros for those past the depth.
Values PageStream::fetch_key_piece(Step const &step, Int key, Int piece) const {
    std::int64_t const depth = group_.form.problem.depth, whole_pieces = form_.key_words / piece_words;
    auto const load_if = [&](Int exists, std::size_t count, llvm::function_ref<Values()> load) {
        if (depth == plan_.padded_depth) return load();
        return emitter_.either(exists, load, [&] { return Values(count, group_.word(0)); });
    };
    Values words = load_if(piece < whole_pieces, piece_words, [&] {
        return load_aligned(address(step, (piece * page_keys + key) * piece_bytes), piece_bytes);
    });
    for (std::int64_t word = 0; word != form_.key_words % piece_words; ++word) {
        Int const index = PageOrder(group_.target.capability())
                              .index(group_.word(whole_pieces * piece_words + word), group_.word(form_.key_words), key,
                                     group_.word(page_keys));
        auto const load = [&] { return Values{load_integer(address(step, index * word_bytes))}; };
        words[word] = emitter_.either(equal(piece, whole_pieces), load, [&] { return Values{words[word]}; }).front();
    }
    for (unsigned scale = 0; scale != piece_scales(dtype_); ++scale) {
        Int const block = piece * piece_depth(dtype_) / dtype_.block + scale;
        words.append(load_if(block < depth / dtype_.block, 1, [&] {
            return Values{load_integer(address(step, block * page_keys + key + form_.keys.scales), 8)};
        }));
    }
    return words;
}

Values PageStream::fetch_keys(Step const &step, Int channel) const {
    Values keys;
    for (unsigned run = 0; run != plan_.chunk / plan_.along / piece_depth(dtype_); ++run)
        for (unsigned key = 0; key != plan_.step / plan_.across; ++key)
            keys.append(fetch_key_piece(step, key_in_page(step) + key_or_channel(key),
                                        channel / piece_depth(dtype_) + first_of_run(run, 1)));
    return keys;
}

Values PageStream::dot(mlir::ValueRange keys, Int channel, Values scores) const {
    unsigned const piece = piece_depth(dtype_), count = plan_.step / plan_.across;
    std::size_t const fetched = piece_words + piece_scales(dtype_), codes = spec::word_codes(dtype_);
    for (unsigned run = 0; !keys.empty(); ++run, keys = keys.drop_front(count * fetched))
        for (unsigned first = 0; first != piece; first += octet) {
            auto const key = [&](unsigned index) {
                mlir::ValueRange const own = keys.slice(index * fetched, fetched);
                Values scales;
                if (dtype_.block) {
                    mlir::Value const scale = scale_of(group_.integer(own[piece_words + first / dtype_.block]));
                    scales.push_back(plan_.matrix ? pack_halves(emitter_, scale, scale, *plan_.operand) : scale);
                }
                return decode(own.slice(first / codes, octet / codes), scales);
            };
            multiply(key, shared_, plan_.query_pitch, channel + first_of_run(run, piece) + first, scores);
        }
    return scores;
}

llvm::SmallVector<PageStream::ScaleWord> PageStream::scale_words() const {
    std::int64_t const for_block = plan_.step / word_bytes, count = plan_.blocks * for_block;
    llvm::SmallVector<ScaleWord> words;
    for (std::int64_t first = 0; first < count; first += plan_.lanes()) {
        Int const word = min(lane_ + first, count - 1);
        words.push_back({word / for_block, word % for_block * word_bytes});
    }
    return words;
}

Values PageStream::fetch_values(Step const &step, Int batch) const {
    std::int64_t const codes = spec::word_codes(dtype_);
    Int const first_channel = group_.slice * DecodePlan::slice;
    Values values;
    for (unsigned run = 0; run != plan_.batch_runs; ++run) {
        Int const word = (key_in_page(step) + first_value(batch, run)) / codes;
        Int const index = PageOrder(group_.target.capability())
                              .index(word, group_.word(page_keys / codes), group_.word(0), group_.word(form_.channels));
        Int const start = address(step, index * word_bytes + form_.values.codes);
        for (unsigned own = 0; own != plan_.channels / plan_.across; ++own) {
            // The last channel stands in for those past it.
            Int const channel = form_.channels % plan_.channels == 0
                                    ? widen(first_channel + outer_) + std::int64_t{own} * plan_.across
                                    : widen(min(first_channel + key_or_channel(own), form_.channels - 1));
            values.append(load_aligned(start + channel * piece_bytes, plan_.value_run / codes * word_bytes));
        }
    }
    return values;
}

Values PageStream::fetch_value_scales(Step const &step) const {
    std::int64_t const depth = group_.form.problem.depth;
    Values scales;
    for (auto const &[block, key] : scale_words()) {
        Int const present = min(group_.slice * DecodePlan::slice / dtype_.block + block, depth / dtype_.block - 1);
        scales.push_back(
            load_integer(address(step, present * page_keys + key_in_page(step) + key + form_.values.scales)));
    }
    return scales;
}

Values PageStream::fetch_tensor_scales(Step const &step, tile::Plane plane) const {
    std::int64_t const start = (plane == tile::Plane::keys ? form_.keys : form_.values).tensor_scales;
    Values scales;
    for (unsigned key = 0; dtype_.has_tensor_scale && key != plan_.step / plan_.across; ++key)
        scales.push_back(
            group_.load_float(address(step, (key_in_page(step) + key_or_channel(key)) * float_bytes + start)));
    return scales;
}

/// A weight of 0 would not hide a NaN.
Values PageStream::without_hidden(llvm::ArrayRef<mlir::Value> values, Int batch, Interval const &seen) const {
    unsigned const codes = spec::word_codes(dtype_), run_words = plan_.value_run / codes;
    Values kept;
    for (auto const [index, word] : llvm::enumerate(values)) {
        Int const key = first_value(batch, index / run_words / (plan_.channels / plan_.across)) +
                        static_cast<std::int64_t>(index % run_words * codes);
        kept.push_back(group_.integer(word) &
                       (first_codes_mask(seen.end - key, dtype_) & ~first_codes_mask(seen.begin - key, dtype_)));
    }
    return kept;
}

void PageStream::share(mlir::ValueRange weights, mlir::ValueRange scales, Interval const &seen) const {
    for (auto const [cell, weight] : llvm::enumerate(weights))
        write_operand(weight, area_ + row(cell % rows()) * plan_.step_pitch, key_or_channel(cell / rows()));
    for (auto const [place, codes] : llvm::zip(scale_words(), scales)) {
        auto const [block, key] = place;
        Int const word = group_.integer(codes);
        for (std::int64_t byte = 0; byte != word_bytes; ++byte)
            write_operand(scale_of(select(seen.contains(key + byte), word >> 8 * byte & 0xFF, word.like(0))),
                          scale_row(block), key + byte);
    }
}

Values PageStream::mix(Values const &values, Int batch, Interval const &seen, Values sums) const {
    Values const visible =
        emitter_.either((seen.begin > 0) | (seen.end < plan_.step), [&] { return without_hidden(values, batch, seen); },
                        [&] { return Values(values); });

    std::size_t const codes = spec::word_codes(dtype_), run_words = plan_.value_run / codes;
    mlir::ValueRange words = visible;
    for (unsigned run = 0; !words.empty(); ++run, words = words.drop_front(plan_.channels / plan_.across * run_words))
        for (unsigned first = 0; first != plan_.value_run; first += octet) {
            Int const key = first_value(batch, run) + first;
            Values block_scales;
            auto const channel = [&](unsigned index) {
                if (dtype_.block && index * plan_.across % dtype_.block == 0)
                    block_scales = read_operands(scale_row(key_or_channel(index) / dtype_.block), key);
                return decode(words.slice(index * run_words + first / codes, octet / codes), block_scales);
            };
            multiply(channel, area_, plan_.step_pitch, key, sums);
        }
    return sums;
}

} // namespace nkjit::simt::attention
