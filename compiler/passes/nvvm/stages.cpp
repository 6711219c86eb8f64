#include "compiler/passes/nvvm/stages.hpp"

#include "compiler/passes/nvvm/roles.hpp"
#include "compiler/passes/simt/held_sums.hpp"
#include "ir/spec/launch.hpp"

namespace nkjit::nvvm {
namespace {

constexpr unsigned word_bytes = 4, atom_lines = 8;

/// A kernel for one depth is still given it.
unsigned depth_offset(GridForm const &form) {
    auto argument = form.depth.getDefiningOp<simt::ArgumentOp>();
    return argument ? argument.getOffset() : offsetof(spec::ProductArguments, depth);
}

} // namespace

Stages::Stages(simt::Workgroup &workgroup, Int shared_address)
    : group(workgroup), memory(group.schedule, group.problem), start(shared_address),
      ring(start + memory.barriers, group.schedule.stages) {}

unsigned Stages::rows(Side side) const {
    return side == Side::a ? group.schedule.tile().rows : group.schedule.tile().columns;
}

/// A pack has each piece beside those of the next columns, which spreads eight of them over the banks with no swizzle.
AtomLayout Stages::layout(Side side) const {
    unsigned const width = is_pack(side) ? spec::gpu_piece_bytes : async_chunk_bytes;
    return {.width = width, .across = atom_lines * width, .along = is_pack(side) ? rows(side) * width : 0};
}

Int Stages::codes(Int turn, Side side) const { return stage(turn) + (side == Side::a ? 0 : memory.b); }

void Stages::for_each_step(Int turn, Int first_row,
                           llvm::function_ref<void(SharedMatrix const &, SharedMatrix const &, unsigned)> step) const {
    auto const matrix = [&](Side side, Int offset) {
        return SharedMatrix(start + offset, layout(side)).in_slot(ring.slot(turn), memory.stage_bytes);
    };
    SharedMatrix const a = matrix(Side::a, first_row * async_chunk_bytes), b = matrix(Side::b, group.word(memory.b));
    for (unsigned byte = 0; byte != async_chunk_bytes; byte += async_step_bytes)
        step(a.from(0, byte), b.from(0, byte), byte);
}

Int Stages::scale_word(Int turn, Side side, Int row, Int word) const {
    Int const atom = word * memory.scale_atoms + row / scale_atom_rows + (side == Side::a ? 0 : 1);
    Int const in_atom =
        row % warp_invocations * spec::gpu_piece_bytes + row % scale_atom_rows / warp_invocations * word_bytes;
    return stage(turn) + (atom * scale_atom_bytes + in_atom + memory.scales);
}

Int Stages::norm(Int buffer, Side side, Int row) const {
    return start + memory.norms + buffer * memory.norm_buffer_bytes +
           (row + (side == Side::a ? 0 : rows(Side::a))) * word_bytes;
}

Values Stages::for_each_chunk(Int turn, mlir::ValueRange initial,
                              llvm::function_ref<Values(Int, Int, mlir::ValueRange)> body) const {
    Values state{turn};
    llvm::append_range(state, initial);
    // The depth is read even where the kernel knows it. Where ptxas can count a loop's passes, it copies each promoted
    // sum in every one.
    Int const given = group.emitter.integer(
        simt::ArgumentOp::create(group.emitter, group.emitter.getI64Type(), depth_offset(group.form)));
    Int const end = min(group.last_chunk() + 1, simt::narrow(given));
    return group.emitter.fold("depth", group.span_begin(), end, group.schedule.chunk_depth, state,
                              [&](Int depth, mlir::ValueRange before) {
                                  Int const now = group.emitter.integer(before.front());
                                  Values after = body(depth, now, before.drop_front());
                                  after.insert(after.begin(), ring.next(now));
                                  return after;
                              });
}

void Stages::for_each_turn(llvm::function_ref<void(Int, Int)> body) const {
    group.for_each_tile(ring.first_turn().value(), [&](mlir::ValueRange turn) {
        return for_each_chunk(group.emitter.integer(turn[0]), {}, [&](Int depth, Int now, mlir::ValueRange) {
            body(depth, now);
            return Values{};
        });
    });
}

Int Stages::tensor_map(Side side) const {
    auto address = group.words(parameter(side)).address.getDefiningOp<simt::ArgumentOp>();
    return group.emitter.integer(simt::TensorMapOp::create(group.emitter, group.emitter.getI64Type(),
                                                           address.getOffset(), depth_offset(group.form),
                                                           group.problem.a->bits, rows(side), async_chunk_bytes));
}

/// spec::TensorMap gives the axes.
llvm::SmallVector<Int> Stages::corner(Side side, Int depth) const {
    Int const row = side == Side::a ? group.rows().begin : group.first_column();
    auto const &pack = group.problem.layout;
    if (side == Side::a || !pack) return {depth / group.schedule.chunk_depth * async_chunk_bytes, simt::narrow(row)};
    return {group.word(0), simt::narrow(row / pack->panel_columns), group.word(0),
            depth / static_cast<std::int64_t>(pack->slab_depth(*group.problem.b))};
}

void Stages::produce() const {
    Int const a_map = tensor_map(Side::a), b_map = tensor_map(Side::b);
    for_each_turn([&](Int depth, Int turn) {
        ring.wait_until_empty(turn);
        Mbarrier const filled = ring.filled(turn);
        elect_one(group.emitter, [&] {
            filled.arrive_expecting(group.word(memory.scales));
            copy_box(codes(turn, Side::a), a_map, corner(Side::a, depth), filled);
            copy_box(codes(turn, Side::b), b_map, corner(Side::b, depth), filled);
        });
    });
}

void Stages::write(Int number, Int first_row, Int first_column, Values const &sums, Int norm_buffer) const {
    auto const squares = [&](Side side) {
        return [&, side](Int row) -> mlir::Value {
            return simt::SharedReadOp::create(group.emitter, group.sum_type(), norm(norm_buffer, side, row));
        };
    };
    Extent const fragments{1, static_cast<unsigned>(sums.size()) / async_slab.layout.elements};
    simt::write_held(group, {first_row, first_column, fragments, sums}, async_slab,
                     start + memory.slabs + number * async_slab.bytes(), squares(Side::a), squares(Side::b));
}

} // namespace nkjit::nvvm
