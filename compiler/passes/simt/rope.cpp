// An invocation rotates a run of pairs: all at once if every run is aligned and within one head, or else one by one.
#include "compiler/passes/band.hpp"
#include "compiler/passes/decode.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/simt/bytes.hpp"
#include "compiler/passes/simt/fill.hpp"

namespace nkjit::simt {
namespace {

using Access = RopeForm::Access;

constexpr std::int64_t run = 4;
constexpr unsigned runs_across = 16, rows_at_once = 8, invocations = runs_across * rows_at_once;
static_assert(invocations <= spec::GpuDevice{}.invocations);

class RopeProgram {
  public:
    RopeProgram(RopeForm const &form, Arguments const &arguments)
        : emitter_(form.grid), form_(form), arguments_(arguments),
          half_(resized(emitter_.integer(form.depth), 32) / 2) {}

    LaunchAttr emit() {
        Int const invocation = position(emitter_, Position::invocation);
        Interval const tokens = Interval::of(emitter_, form_.tokens);
        Int const token = tokens.begin + resized(position(emitter_, Position::tile_y), 64) * rows_at_once +
                          resized(invocation / runs_across, 64);
        Int const first = (position(emitter_, Position::tile_x) * runs_across + invocation % runs_across) * run;
        Int const pairs = resized(emitter_.integer(form_.heads), 32) * half_;
        emitter_.when((token < tokens.end) & (first < pairs), [&] {
            Int const together = has_aligned_runs();
            emitter_.when(together, [&] { rotate(token, first, run); });
            emitter_.when(~together, [&] {
                emitter_.loop("pair", first, min(first + run, pairs), first.like(1),
                              [&](Int pair) { rotate(token, pair, 1); });
            });
        });
        return LaunchAttr::get(emitter_.getContext(), {rows_at_once, runs_across * run}, /*depth_span=*/1, invocations,
                               /*subgroup=*/0, /*carry_bytes=*/0);
    }

  private:
    static std::int64_t bytes(Access const &access, std::int64_t count) { return count * access.dtype->bits / 8; }

    Int has_aligned_runs() {
        Int aligned = is_aligned(half_, run);
        for (Access const &access : llvm::concat<Access>(form_.loads, form_.stores)) {
            OperandValues const words = arguments_.words(access.matrix);
            Int const bits = emitter_.integer(words.address) | emitter_.integer(words.stride);
            aligned = aligned & is_aligned(resized(bits, 32), bytes(access, run));
        }
        return aligned;
    }

    void rotate(Int token, Int first, std::int64_t count) {
        auto const address = [&](Access const &access) {
            OperandValues const words = arguments_.words(access.matrix);
            Int const column = access.first_column(first / half_, half_) + first % half_;
            return emitter_.integer(words.address) + token * emitter_.integer(words.stride) +
                   resized(column, 64) * bytes(access, 1);
        };
        llvm::SmallVector<Values> loaded, results;
        for (Access const &load : form_.loads) loaded.push_back(load_aligned(address(load), bytes(load, count)));
        for (Access const &store : form_.stores) results.emplace_back((bytes(store, count) + 3) / 4, first.like(0));

        for (std::int64_t pair = 0; pair != count; ++pair) {
            Values values;
            for (auto const [load, words] : llvm::zip(form_.loads, loaded)) {
                std::int64_t const bit = pair * load.dtype->bits, mask = (std::int64_t{1} << load.dtype->bits) - 1;
                Int const code = (emitter_.integer(words[bit / 32]) >> bit % 32) & mask;
                values.push_back(emit_decode(code, *load.dtype, spec::f32, /*widens=*/false));
            }
            Values const rotated = emit_rotation(emitter_, form_, values);
            for (auto [store, words, value] : llvm::zip(form_.stores, results, rotated)) {
                Int const code = emit_encode(emitter_, value, *store.dtype);
                std::int64_t const bit = pair * store.dtype->bits;
                words[bit / 32] = emitter_.integer(words[bit / 32]) | (code << bit % 32);
            }
        }
        for (auto const [store, words] : llvm::zip(form_.stores, results))
            store_aligned(words, address(store), bytes(store, count));
    }

    Emitter emitter_;
    RopeForm form_;
    Arguments const &arguments_;
    Int half_;
};

} // namespace

LaunchAttr emit_rope(RopeForm const &form, Arguments const &arguments) { return RopeProgram(form, arguments).emit(); }

} // namespace nkjit::simt
