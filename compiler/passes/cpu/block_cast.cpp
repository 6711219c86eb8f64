// A step converts one block, or `plain_step` elements, as one long vector that LLVM cuts into registers.
#include "compiler/passes/cpu/block_cast.hpp"

#include "compiler/passes/conversion.hpp"
#include "compiler/passes/cpu/cpu_emitter.hpp"
#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

namespace arith = mlir::arith;
namespace vector = mlir::vector;
using Kind = CastForm::Kind;
using Side = CastForm::Side;

constexpr std::int64_t plain_step = 32;
/// Blocks whose scales are worked out together, in vectors, while their elements are in the first cache.
constexpr std::int64_t batch_blocks = 32;
/// Scratch has two buffers of this size. Each holds a step of any dtype, or a word for each block of a batch.
constexpr std::int64_t buffer_bytes = 256;

class CastBlocking {
  public:
    CastBlocking(CastForm const &form, CpuTarget const &target, Arguments const &arguments, mlir::Value scratch)
        : emitter_(form.grid, target), form_(form), arguments_(arguments), scratch_(emitter_.address(scratch)),
          depth_(emitter_.integer(form.depth)),
          conversion_(emitter_, form, {.widens = target.widens(*form.from.dtype), .rounds_quotients = true},
                      [this](Side const &side) { return read_tensor_scale(side); }),
          block_(form.kind == Kind::fit ? 0 : std::max(form.from.dtype->block, form.to.dtype->block)),
          step_(block_ ? block_ : plain_step) {}

    void emit() {
        Int const begin = emitter_.integer(form_.rows.getBegin()), end = emitter_.integer(form_.rows.getEnd());
        if (form_.kind == Kind::fit)
            fit(begin, end);
        else
            emitter_.loop("row", begin, end, emitter_.constant(1),
                          [&](Int row) { block_ ? convert_blocks(row) : convert_row(row); });
    }

  private:
    Int stride(Side const &side) { return emitter_.integer(arguments_.words(side.matrix).stride); }
    Address row_of(Side const &side, Int row) {
        return emitter_.address(arguments_.words(side.matrix).address) + row * stride(side);
    }
    Address scales_of(Side const &side, Int row) {
        return emitter_.address(arguments_.words(side.matrix).scales) + row * (stride(side) / step_bytes(side));
    }
    std::int64_t step_bytes(Side const &side) const { return static_cast<std::int64_t>(side.dtype->bytes(step_)); }
    Address buffer(std::int64_t index) const { return scratch_ + index * buffer_bytes; }
    Int load(mlir::Type type, Address from) { return emitter_.integer(emitter_.load(type, from)); }

    mlir::Value read_tensor_scale(Side const &side) {
        return emitter_.load_tensor_scale(emitter_.address(arguments_.words(side.matrix).tensor_scale));
    }

    Int reshaped(mlir::Value bits, unsigned width, std::int64_t lanes) {
        return emitter_.integer(emitter_.bitcast(bits, emitter_.integers(width, lanes)));
    }

    Int largest(Int magnitudes) {
        return emitter_.integer(
            vector::ReductionOp::create(emitter_, vector::CombiningKind::MAXSI, magnitudes.value()));
    }

    /// A step of single bits is one word, in which a byte's first element is its top bit.
    static std::int64_t bit_of(std::int64_t element) { return element ^ 7; }

    Int load_codes(Address from) {
        unsigned const bits = form_.from.dtype->bits;
        if (bits >= 8) return resized(load(emitter_.integers(bits, step_), from), std::max(bits, 32U));
        if (bits == 4) {
            Int const bytes = resized(load(emitter_.integers(8, step_ / 2), from), 16);
            Int const pairs = form_.from.low_nibble_first ? bytes | (bytes << 4) : (bytes >> 4) | (bytes << 8);
            return resized(reshaped(pairs & 0x0F0F, 8, step_), 32);
        }
        mlir::VectorType const words = emitter_.integers(32, step_);
        llvm::SmallVector<std::uint32_t> masks;
        for (std::int64_t element = 0; element != step_; ++element) masks.push_back(1U << bit_of(element));
        Int const mask =
            emitter_.integer(arith::ConstantOp::create(emitter_, mlir::DenseIntElementsAttr::get(words, masks)));
        Int const word = emitter_.integer(emitter_.splat(load(emitter_.getI32Type(), from), words));
        return select(equal(word & mask, mask), mask.like(1), mask.like(0));
    }

    void store_codes(Int codes, Address to) {
        unsigned const bits = form_.to.dtype->bits;
        Int const stored = resized(codes, std::max(bits, 8U));
        emitter_.store(bits >= 8 ? stored : (bits == 4 ? joined_nibbles(stored) : joined_bits(stored)), to);
    }

    Int joined_nibbles(Int codes) {
        Int const pairs = reshaped(codes, 16, step_ / 2);
        Int const bytes = form_.to.low_nibble_first ? pairs | (pairs >> 4) : (pairs << 4) | (pairs >> 8);
        return resized(bytes, 8);
    }

    Int joined_bits(Int codes) {
        llvm::SmallVector<std::int64_t> order;
        for (std::int64_t element = 0; element != step_; ++element) order.push_back(bit_of(element));
        Int const ordered = emitter_.integer(vector::ShuffleOp::create(emitter_, codes, codes, order));
        return reshaped(ordered > 0, 32, 1);
    }

    mlir::Value load_values(Address from) { return conversion_.values(load_codes(from)); }

    /// Copies fewer bytes than a step has, a power of two at a time.
    void copy_rest(Side const &side, Address from, Address to) {
        Int const bytes = depth_ % step_ * side.dtype->bits / 8;
        auto const least = static_cast<std::int64_t>(side.dtype->bytes());
        for (std::int64_t piece = step_bytes(side) / 2; piece >= least; piece /= 2)
            emitter_.when((bytes & piece) > 0, [&] {
                Int const done = round_down(bytes, 2 * piece);
                emitter_.store(load(emitter_.integers(8, piece), from + done), to + done);
            });
    }

    /// The end of a row that is less than a step, in scratch and with zeros after it.
    Address padded_rest(Address row) {
        emitter_.store(emitter_.zero(emitter_.integers(8, step_bytes(form_.from))), buffer(0));
        copy_rest(form_.from, row + depth_ / step_ * step_bytes(form_.from), buffer(0));
        return buffer(0);
    }

    void convert_step(Address from, Address to) {
        store_codes(form_.kind == Kind::copy ? load_codes(from) : conversion_.codes(load_values(from)), to);
    }

    void convert_row(Int row) {
        Address const from = row_of(form_.from, row), to = row_of(form_.to, row);
        Int const steps = depth_ / step_;
        emitter_.loop("step", steps, 1, [&](Int step) {
            convert_step(from + step * step_bytes(form_.from), to + step * step_bytes(form_.to));
        });
        emitter_.when(depth_ % step_ > 0, [&] {
            convert_step(padded_rest(from), buffer(1));
            copy_rest(form_.to, buffer(1), to + steps * step_bytes(form_.to));
        });
    }

    /// Some blocks of a row.
    struct Batch {
        Address from, to;
        Int count;
    };

    void for_each_block(Batch const &batch, llvm::function_ref<void(Int block, Address from, Address to)> body) {
        emitter_.loop("block", batch.count, 1, [&](Int block) {
            body(block, batch.from + block * step_bytes(form_.from), batch.to + block * step_bytes(form_.to));
        });
    }

    /// Gives `body` each vector of the words in the first buffer, and its offset. Lanes past the batch are never used.
    void for_each_vector(Batch const &batch, llvm::function_ref<void(Int words, Int offset)> body) {
        emitter_.loop("offset", batch.count * 4, emitter_.vector_bytes(), [&](Int offset) {
            body(load(emitter_.integers(32, emitter_.vector_bytes() / 4), buffer(0) + offset), offset);
        });
    }

    mlir::Value factor_of(Int block) {
        mlir::Value const factor = emitter_.load(emitter_.getF32Type(), buffer(1) + block * 4);
        return emitter_.splat(factor, emitter_.integers(32, step_));
    }

    void decode_batch(Batch const &batch, Address scales) {
        emitter_.loop("block", batch.count, 1, [&](Int block) {
            emitter_.store(resized(load(emitter_.getI8Type(), scales + block), 32), buffer(0) + block * 4);
        });
        for_each_vector(
            batch, [&](Int codes, Int offset) { emitter_.store(conversion_.scale_values(codes), buffer(1) + offset); });
        for_each_block(batch, [&](Int block, Address from, Address to) {
            store_codes(conversion_.codes(conversion_.values(load_codes(from), factor_of(block))), to);
        });
    }

    void encode_batch(Batch const &batch, Address scales) {
        for_each_block(batch, [&](Int block, Address from, Address) {
            emitter_.store(largest(conversion_.magnitudes(load_values(from))), buffer(0) + block * 4);
        });
        for_each_vector(batch, [&](Int magnitudes, Int offset) {
            auto const [code, factor] = conversion_.block_scale(magnitudes);
            emitter_.store(code, buffer(0) + offset);
            emitter_.store(factor, buffer(1) + offset);
        });
        for_each_block(batch, [&](Int block, Address from, Address to) {
            // This loop reads only the cache, so it has memory fetch what is likely to be the next batch.
            for (std::int64_t line = 0; line < step_bytes(form_.from); line += cache_line_bytes)
                emitter_.prefetch(from + (batch_blocks * step_bytes(form_.from) + line), CpuEmitter::Cache::first);
            store_codes(conversion_.block_codes(load_values(from), factor_of(block)), to);
            emitter_.store(resized(load(emitter_.getI32Type(), buffer(0) + block * 4), 8), scales + block);
        });
    }

    void copy_batch(Batch const &batch, Address from_scales, Address to_scales) {
        for_each_block(batch, [&](Int block, Address from, Address to) {
            convert_step(from, to);
            emitter_.store(load(emitter_.getI8Type(), from_scales + block), to_scales + block);
        });
    }

    void convert_blocks(Int row) {
        Int const blocks = depth_ / step_;
        emitter_.loop("first", blocks, batch_blocks, [&](Int first) {
            auto const codes = [&](Side const &side) { return row_of(side, row) + first * step_bytes(side); };
            auto const scales = [&](Side const &side) { return scales_of(side, row) + first; };
            Batch const batch{codes(form_.from), codes(form_.to), min(blocks - first, batch_blocks)};
            if (form_.kind == Kind::copy)
                copy_batch(batch, scales(form_.from), scales(form_.to));
            else if (form_.from.dtype->block)
                decode_batch(batch, scales(form_.from));
            else
                encode_batch(batch, scales(form_.to));
        });
    }

    void fit(Int begin, Int end) {
        auto const raised = [&](mlir::ValueRange known, Address from) {
            return Values{max(emitter_.integer(known[0]), conversion_.finite_magnitudes(load_values(from)))};
        };
        mlir::Value const zeros = emitter_.zero(emitter_.integers(32, step_));
        Values const all = emitter_.fold("row", begin, end, 1, zeros, [&](Int row, mlir::ValueRange above) {
            Address const from = row_of(form_.from, row);
            Values const whole = emitter_.fold("step", depth_ / step_, 1, above, [&](Int step, mlir::ValueRange known) {
                return raised(known, from + step * step_bytes(form_.from));
            });
            return emitter_.either(
                depth_ % step_ > 0, [&] { return raised(whole, padded_rest(from)); }, [&] { return Values(whole); });
        });
        emitter_.store(conversion_.tensor_scale(largest(emitter_.integer(all[0]))),
                       emitter_.address(arguments_.words(form_.to.matrix).tensor_scale));
    }

    CpuEmitter emitter_;
    CastForm form_;
    Arguments const &arguments_;
    Address scratch_;
    Int depth_;
    Conversion conversion_;
    std::int64_t block_, step_;
};

} // namespace

void block_cast(CastForm const &form, CpuTarget const &target, Arguments const &arguments, mlir::Value scratch) {
    CastBlocking(form, target, arguments, scratch).emit();
}

} // namespace nkjit::cpu
