// A step loads the same run of channels from both halves of a head before it stores any, so it can work in place.
#include "compiler/passes/band.hpp"
#include "compiler/passes/cpu/block_fill.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"
#include "compiler/passes/encode.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include <cmath>

namespace nkjit::cpu {
namespace {

using Access = RopeForm::Access;
using Addresses = llvm::SmallVector<Address, 4>;

class RopeBlocking {
  public:
    RopeBlocking(RopeForm const &form, CpuTarget const &target, Arguments const &arguments)
        : emitter_(form.grid, target), form_(form), arguments_(arguments), half_(emitter_.integer(form.depth) / 2),
          step_(emitter_.vector_bytes() / 2) {}

    void emit() {
        Interval const tokens = Interval::of(emitter_, form_.tokens);
        emitter_.loop("token", tokens.begin, tokens.end, emitter_.constant(1), [&](Int token) {
            emitter_.loop("head", emitter_.integer(form_.heads), 1, [&](Int head) {
                Addresses const from = starts_of(form_.loads, token, head), to = starts_of(form_.stores, token, head);
                for_each_run(half_, step_, [&](Int first, std::int64_t lanes) { rotate(from, to, first, lanes); });
            });
        });
    }

  private:
    Addresses starts_of(llvm::ArrayRef<Access> accesses, Int token, Int head) {
        Addresses starts;
        for (Access const &access : accesses) {
            OperandValues const words = arguments_.words(access.matrix);
            Address const row = emitter_.address(words.address) + token * emitter_.integer(words.stride);
            starts.push_back(row + bytes_of(access.first_column(head, half_), *access.dtype));
        }
        return starts;
    }

    /// A byte's fields, put where an f16 has its own, give its value over a power of two, subnormals too.
    mlir::Value decode_through_f16(Int codes, spec::Dtype const &dtype) {
        using spec::f16;
        mlir::Type const type = shaped_like(codes.value().getType(), emitter_.getI16Type());
        std::int64_t const shift = f16.mantissa_bits - dtype.mantissa_bits, nan = infinity_code(dtype) << shift;
        Int const placed = emitter_.integer(mlir::arith::ExtSIOp::create(emitter_, type, codes.value())) << shift;
        Int const is_nan = equal(placed & nan, nan);
        Int const halves = (placed & (INT16_MIN | nan)) | select(is_nan, placed.like(-1), placed.like(0));
        mlir::Value const values = emitter_.decode(halves, f16, spec::f32);
        double const gain = std::ldexp(1.0, f16.exponent_bias() - dtype.exponent_bias());
        return emitter_.multiply(values, emitter_.real(values.getType(), gain));
    }

    mlir::Value load(spec::Dtype const &dtype, Address from, std::int64_t lanes) {
        Int const codes = emitter_.integer(emitter_.load(emitter_.integers(dtype.bits, lanes), from));
        if (dtype == spec::e4m3 && lanes == step_ && emitter_.target().capability().has(spec::feature::avx10_2)) {
            mlir::Type const type = emitter_.numbers(spec::f16, lanes);
            mlir::Value const every_lane = emitter_.constant(emitter_.getI32Type(), -1);
            return emitter_.decode(
                emitter_.intrinsic("llvm.x86.avx10.mask.vcvthf82ph512", type, {codes, emitter_.zero(type), every_lane}),
                spec::f16, spec::f32);
        }
        bool const has_shortcut =
            dtype.encoding == spec::Encoding::one_nan_float && emitter_.target().widens(spec::f16);
        return has_shortcut ? decode_through_f16(codes, dtype) : emitter_.decode(codes, dtype, spec::f32);
    }

    /// Whether any result is a NaN, or would saturate. Few are, and the others round in half the instructions.
    Int has_specials(Values const &results) {
        Int largest = emitter_.constant(shaped_like(results.front().getType(), emitter_.getI32Type()), 0);
        std::int64_t limit = INT32_MAX;
        for (auto const [store, values] : llvm::zip(form_.stores, results)) {
            if (*store.dtype == spec::f32) continue;
            Int const magnitudes = magnitude_of(bits_of(emitter_, values));
            largest = limit == INT32_MAX ? magnitudes : max(largest, magnitudes);
            limit = std::min(limit, largest_bits(*store.dtype, spec::f32));
        }
        if (limit == INT32_MAX) return emitter_.flag(false);
        return any_of(largest > limit);
    }

    void rotate(Addresses const &sources, Addresses const &destinations, Int first, std::int64_t lanes) {
        Values loaded;
        for (auto const [access, source] : llvm::zip(form_.loads, sources))
            loaded.push_back(load(*access.dtype, source + bytes_of(first, *access.dtype), lanes));
        Values const results = emit_rotation(emitter_, form_, loaded);
        auto const store_all = [&](Specials specials) {
            for (auto const [store, destination, values] : llvm::zip(form_.stores, destinations, results))
                emitter_.store(resized(emit_encode(emitter_, values, *store.dtype, specials), store.dtype->bits),
                               destination + bytes_of(first, *store.dtype));
            return Values{};
        };
        emitter_.either(
            lanes == step_ ? has_specials(results) : emitter_.flag(true), [&] { return store_all(Specials::kept); },
            [&] { return store_all(Specials::absent); });
    }

    CpuEmitter emitter_;
    RopeForm form_;
    Arguments const &arguments_;
    Int half_;
    std::int64_t step_;
};

} // namespace

void block_rope(RopeForm const &form, CpuTarget const &target, Arguments const &arguments) {
    RopeBlocking(form, target, arguments).emit();
}

} // namespace nkjit::cpu
