// A step loads the same run of channels from both halves of a head before it stores any, so it can work in place.
#include "compiler/passes/cpu/block_fill.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"
#include "compiler/passes/filling.hpp"

namespace nkjit::cpu {

void block_rope(RopeForm const &form, CpuTarget const &target, Arguments const &arguments) {
    constexpr std::int64_t step = 16; // One long vector, which LLVM cuts into registers.
    CpuEmitter emitter(form.grid, target);
    Int const depth = emitter.integer(form.depth), half = depth / 2;
    auto const rotate_head = [&](Int token, Int head) {
        auto const starts_of = [&](llvm::ArrayRef<RopeForm::Access> accesses) {
            return llvm::map_to_vector(accesses, [&](RopeForm::Access const &access) {
                OperandValues const words = arguments.words(access.matrix);
                Int const first = access.first_column(head, half);
                Address const row = emitter.address(words.address) + token * emitter.integer(words.stride);
                return row + bytes_of(first, *access.dtype);
            });
        };
        auto const sources = starts_of(form.loads), destinations = starts_of(form.stores);
        for_each_run(half, step, [&](Int first, std::int64_t lanes) {
            Values loaded;
            for (auto const [load, source] : llvm::zip(form.loads, sources)) {
                mlir::Value const codes =
                    emitter.load(emitter.integers(load.dtype->bits, lanes), source + bytes_of(first, *load.dtype));
                loaded.push_back(emitter.decode(codes, *load.dtype, spec::f32));
            }
            auto const results = emit_rotation(emitter, form, loaded);
            for (auto const [store, destination, codes] : llvm::zip(form.stores, destinations, results))
                emitter.store(resized(codes, store.dtype->bits), destination + bytes_of(first, *store.dtype));
        });
    };
    Interval const tokens = Interval::of(emitter, form.tokens);
    emitter.loop("token", tokens.begin, tokens.end, emitter.constant(1), [&](Int token) {
        emitter.loop("head", emitter.integer(form.heads), 1, [&](Int head) { rotate_head(token, head); });
    });
}

} // namespace nkjit::cpu
