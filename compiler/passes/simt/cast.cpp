// An invocation converts a run of 8 elements, which is whole bytes in any dtype, so no two write to one byte.
// Neighbours take neighbouring runs of a row, and those of one block meet in the workgroup's memory.
#include "compiler/passes/simt/cast.hpp"

#include "compiler/passes/conversion.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/operand.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace nkjit::simt {
namespace {

using Kind = CastForm::Kind;
using Side = CastForm::Side;

constexpr std::int64_t run = 8;
constexpr unsigned runs_across = 16, rows_at_once = 8, invocations = runs_across * rows_at_once;
static_assert(invocations <= spec::GpuDevice{}.invocations);
/// Each workgroup of a fit ends in an atomic operation on one address, so they are taller and fewer.
constexpr unsigned fit_rows = 16 * rows_at_once;

class CastProgram {
  public:
    CastProgram(CastForm const &form, Arguments const &arguments)
        : emitter_(form.grid), form_(form), arguments_(arguments), invocation_(position(Position::invocation)),
          first_(position(Position::tile_x) * (runs_across * run) + invocation_ % runs_across * run),
          conversion_(emitter_, form, {.widens = false, .rounds_quotients = false}, [this](Side const &side) {
              return load_tensor_scale(emitter_.integer(arguments_.words(side.matrix).tensor_scale));
          }) {}

    LaunchAttr emit() {
        unsigned const tile_rows = form_.kind == Kind::fit ? fit_rows : rows_at_once;
        Int const row = emitter_.integer(form_.rows.getBegin()) + widen(position(Position::tile_y)) * tile_rows +
                        widen(invocation_ / runs_across);
        form_.kind == Kind::fit ? fit(row) : convert(row);
        return LaunchAttr::get(emitter_.getContext(), {tile_rows, runs_across * run}, /*depth_span=*/1, invocations,
                               /*subgroup=*/0, /*carry_bytes=*/0);
    }

  private:
    Int word(std::int64_t value) { return emitter_.constant(emitter_.getI32Type(), value); }
    Int position(Position which) { return simt::position(emitter_, which); }
    Int load(Int address, bool byte) {
        return emitter_.integer(LoadOp::create(emitter_, emitter_.getI32Type(), address, byte));
    }

    /// How many elements of this invocation's run there are in `row`.
    Int count_in(Int row) {
        Int const left = min(max(narrow(emitter_.integer(form_.depth)) - first_, 0), run);
        return select(row < emitter_.integer(form_.rows.getEnd()), left, word(0));
    }

    Int run_address(Side const &side, Int row) {
        OperandValues const words = arguments_.words(side.matrix);
        return emitter_.integer(words.address) + row * emitter_.integer(words.stride) +
               widen(first_ / run) * side.dtype->bits;
    }

    Int scale_address(Side const &side, Int row) {
        OperandValues const words = arguments_.words(side.matrix);
        auto const block_bytes = static_cast<std::int64_t>(side.dtype->bytes(side.dtype->block));
        return emitter_.integer(words.scales) + row * (emitter_.integer(words.stride) / block_bytes) +
               widen(first_ / side.dtype->block);
    }

    /// A run is moved as words, up to four at a time. A part of one is moved by the word or by the byte.
    struct RunShape {
        std::int64_t words, together;
        bool is_byte, parts_are_bytes;

        explicit RunShape(spec::Dtype const &dtype)
            : words((dtype.bits + 3) / 4), together(std::min<std::int64_t>(words, 4)), is_byte(dtype.bits == 1),
              parts_are_bytes(dtype.bits < 32) {}
        std::int64_t part_bytes() const { return parts_are_bytes ? 1 : 4; }
    };

    Int splits_run(Int count) {
        bool const may = std::max(form_.from.dtype->depth_multiple(),
                                  form_.kind == Kind::fit ? 1 : form_.to.dtype->depth_multiple()) < run;
        return may ? count < run : emitter_.flag(false);
    }

    /// The words of a run, with zeros after its first `count` elements.
    Values load_run(Int address, Int count) {
        RunShape const shape(*form_.from.dtype);
        auto const zeros = [&] { return Values(shape.words, word(0)); };
        auto const whole = [&] {
            if (shape.words == 1) return Values{load(address, shape.is_byte)};
            Values words;
            mlir::Type const piece = mlir::VectorType::get(shape.together, emitter_.getI32Type());
            for (std::int64_t index = 0; index != shape.words; index += shape.together)
                words.append(emitter_.elements_of(LoadOp::create(emitter_, piece, address + 4 * index, false)));
            return words;
        };
        auto const part = [&] {
            Int const bytes = count * form_.from.dtype->bits / 8;
            return emitter_.fold("byte", bytes, shape.part_bytes(), zeros(), [&](Int byte, mlir::ValueRange known) {
                Int const placed = load(address + widen(byte), shape.parts_are_bytes) << (byte % 4 * 8);
                Values words;
                for (std::int64_t index = 0; index != shape.words; ++index)
                    words.push_back(emitter_.integer(known[index]) | select(equal(byte / 4, index), placed, word(0)));
                return words;
            });
        };
        return emitter_.either(count > 0, [&] { return emitter_.either(splits_run(count), part, whole); }, zeros);
    }

    /// `count` is not 0.
    void store_run(Values const &words, Int address, Int count) {
        RunShape const shape(*form_.to.dtype);
        auto const whole = [&] {
            for (std::int64_t index = 0; index != shape.words; index += shape.together) {
                auto const piece = llvm::ArrayRef(words).slice(index, shape.together);
                StoreOp::create(emitter_, shape.words == 1 ? piece[0] : emitter_.vector_of(piece), address + 4 * index,
                                shape.is_byte);
            }
            return Values{};
        };
        auto const part = [&] {
            emitter_.loop("byte", count * form_.to.dtype->bits / 8, shape.part_bytes(), [&](Int byte) {
                Int chosen = emitter_.integer(words[0]);
                for (std::int64_t index = 1; index != shape.words; ++index)
                    chosen = select(equal(byte / 4, index), emitter_.integer(words[index]), chosen);
                StoreOp::create(emitter_, chosen >> (byte % 4 * 8), address + widen(byte), shape.parts_are_bytes);
            });
            return Values{};
        };
        emitter_.either(splits_run(count), part, whole);
    }

    /// Where an element's code starts among the bits of its run. Those that share a byte fill it from the top.
    static std::int64_t bit_of(Side const &side, std::int64_t element) {
        std::int64_t const bits = side.dtype->bits;
        return bits < 8 && !side.low_nibble_first ? (element * bits) ^ (8 - bits) : element * bits;
    }

    llvm::SmallVector<Int, run> load_codes(Int row, Int count) {
        Values const words = load_run(run_address(form_.from, row), count);
        unsigned const bits = form_.from.dtype->bits;
        llvm::SmallVector<Int, run> codes;
        for (std::int64_t element = 0; element != run; ++element) {
            std::int64_t const bit = bit_of(form_.from, element);
            Int const low = emitter_.integer(words[bit / 32]);
            codes.push_back(bits == 64 ? widen(low) | (widen(emitter_.integer(words[bit / 32 + 1])) << 32)
                                       : (low >> bit % 32) & ((std::int64_t{1} << bits) - 1));
        }
        return codes;
    }

    void store_codes(llvm::ArrayRef<Int> codes, Int row, Int count) {
        Values words(RunShape(*form_.to.dtype).words, word(0));
        for (std::int64_t element = 0; element != run; ++element) {
            std::int64_t const bit = bit_of(form_.to, element);
            if (form_.to.dtype->bits == 64) {
                words[bit / 32] = narrow(codes[element]);
                words[bit / 32 + 1] = narrow(codes[element] >> 32);
            } else
                words[bit / 32] = emitter_.integer(words[bit / 32]) | (codes[element] << bit % 32);
        }
        store_run(words, run_address(form_.to, row), count);
    }

    /// Shows every invocation's `value` to the others. The whole workgroup must come here.
    mlir::Value share(Int value) {
        mlir::Value const shared =
            SharedOp::create(emitter_, mlir::MemRefType::get(invocations, emitter_.getI32Type()));
        SharedStoreOp::create(emitter_, value, shared, invocation_);
        BarrierOp::create(emitter_);
        return shared;
    }

    Int largest_shared(mlir::Value shared, Int first, std::int64_t count) {
        Values const largest =
            emitter_.fold("other", word(count), 1, word(0).value(), [&](Int other, mlir::ValueRange known) {
                mlir::Value const next = SharedLoadOp::create(emitter_, emitter_.getI32Type(), shared, first + other);
                return Values{max(emitter_.integer(known[0]), emitter_.integer(next))};
            });
        return emitter_.integer(largest[0]);
    }

    void convert(Int row) {
        Int const count = count_in(row);
        auto codes = load_codes(row, count);
        std::int64_t const block_runs = form_.to.dtype->block / run;
        mlir::Value shared;
        if (block_runs && form_.kind == Kind::convert) {
            Int largest = word(0);
            for (Int const code : codes) largest = max(largest, conversion_.magnitudes(conversion_.values(code)));
            shared = share(largest);
        }
        emitter_.when(count > 0, [&] {
            mlir::Value scale_code;
            if (form_.from.dtype->block) scale_code = load(scale_address(form_.from, row), /*byte=*/true);
            if (shared) {
                auto const [code_of_block, factor] =
                    conversion_.block_scale(largest_shared(shared, round_down(invocation_, block_runs), block_runs));
                scale_code = code_of_block;
                for (Int &code : codes) code = conversion_.block_codes(conversion_.values(code), factor);
            } else if (form_.kind == Kind::convert) {
                mlir::Value const scale = scale_code ? conversion_.scale_values(emitter_.integer(scale_code)) : nullptr;
                for (Int &code : codes) code = conversion_.codes(conversion_.values(code, scale));
            }
            store_codes(codes, row, count);
            if (block_runs)
                emitter_.when(equal(invocation_ % block_runs, 0), [&] {
                    StoreOp::create(emitter_, scale_code, scale_address(form_.to, row), /*byte=*/true);
                });
        });
    }

    /// The scale never falls as the magnitude rises, and its bits order as it does, so the largest one wins.
    void fit(Int first_row) {
        Int const address = emitter_.integer(arguments_.words(form_.to.matrix).tensor_scale);
        auto const clear = [&] {
            Int const is_first = equal(position(Position::tile_x) | position(Position::tile_y) | invocation_, 0);
            emitter_.when(is_first, [&] { StoreOp::create(emitter_, word(0), address, /*byte=*/false); });
            return Values{};
        };
        auto const raise = [&] {
            auto const with_row = [&](Int offset, mlir::ValueRange known) {
                Int const row = first_row + widen(offset);
                Int largest = emitter_.integer(known[0]);
                for (Int const code : load_codes(row, count_in(row)))
                    largest = max(largest, conversion_.finite_magnitudes(conversion_.values(code)));
                return Values{largest};
            };
            Values const own = emitter_.fold("row", word(fit_rows), rows_at_once, word(0).value(), with_row);
            mlir::Value const shared = share(emitter_.integer(own[0]));
            emitter_.when(equal(invocation_, 0), [&] {
                AtomicMaxOp::create(emitter_, conversion_.tensor_scale(largest_shared(shared, word(0), invocations)),
                                    address);
            });
            return Values{};
        };
        emitter_.either(equal(position(Position::span), 0), clear, raise);
    }

    Emitter emitter_;
    CastForm form_;
    Arguments const &arguments_;
    Int invocation_;
    Int first_; // Of the run, along the depth.
    Conversion conversion_;
};

} // namespace

LaunchAttr emit_cast(CastForm const &form, Arguments const &arguments) { return CastProgram(form, arguments).emit(); }

} // namespace nkjit::simt
