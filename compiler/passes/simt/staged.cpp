// The staged form of a product. All invocations bring a chunk of both operands into workgroup memory, decoding it
// once, and the unit multiplies it there while the loads of the next chunk are in flight.
#include "compiler/passes/simt/units.hpp"

namespace nkjit::simt {
namespace {

/// One of the pieces that an invocation stages from every chunk.
struct Share {
    Operand operand;
    Int row_address;
    Int depth;   // Within the chunk.
    Int index;   // Of its first vector in workgroup memory.
    Int is_mine; // False for invocations left over when the pieces run out.
};

/// Consecutive invocations take the pieces that are consecutive in memory: along a matrix's row, or across a pack's
/// columns.
void add_shares(Workgroup &group, bool is_b, llvm::SmallVector<Share> &shares) {
    GpuSchedule const &schedule = group.schedule;
    Operand const operand = group.operand(is_b ? group.form.b : group.form.a);
    std::int64_t const rows = is_b ? schedule.tile().columns : schedule.tile().rows;
    std::int64_t const piece = piece_depth(operand.dtype);
    std::int64_t const row_pieces = schedule.chunk_depth / piece;
    auto const piece_vectors =
        static_cast<std::int64_t>(schedule.instruction->left->bytes(piece) / schedule.vector_bytes());
    std::int64_t const invocations = schedule.invocations(group.target);
    for (std::int64_t first = 0; first < rows * row_pieces; first += invocations) {
        Int const number = group.position(Position::invocation) + first;
        Int const row = operand.is_pack ? number % rows : number / row_pieces;
        Int const in_row = (operand.is_pack ? number / rows : number) % row_pieces;
        Int const index = (row + (is_b ? schedule.tile().rows : 0)) * schedule.staged_pitch() + in_row * piece_vectors;
        Int const is_mine =
            first + invocations <= rows * row_pieces ? group.emitter.flag(true) : number < rows * row_pieces;
        shares.push_back({operand, group.row_address(operand, is_b ? group.b_row(row) : group.a_row(row)),
                          in_row * piece, index, is_mine});
    }
}

void stage(Workgroup &group, Share const &share, mlir::Value piece, mlir::Value shared) {
    Emitter &emitter = group.emitter;
    std::int64_t const lanes = mlir::cast<mlir::VectorType>(mlir::getElementTypeOrSelf(shared)).getNumElements();
    emitter.when(share.is_mine, [&] {
        Values const numbers = group.unpack(piece, share.operand.dtype);
        for (std::int64_t first = 0; first != std::ssize(numbers); first += lanes)
            SharedStoreOp::create(emitter, emitter.vector_of(llvm::ArrayRef(numbers).slice(first, lanes)), shared,
                                  share.index + first / lanes);
    });
}

} // namespace

void emit_staged_product(Workgroup &group) {
    GpuSchedule const &schedule = group.schedule;
    auto const unit = schedule.uses_matrices() ? make_subgroup_matrix(group) : make_lane_dot(group);
    mlir::Type const lane = unit->lane_type();
    mlir::Value const shared =
        group.shared(mlir::VectorType::get(schedule.vector_bytes() * 8 / lane.getIntOrFloatBitWidth(), lane));

    llvm::SmallVector<Share> shares;
    add_shares(group, /*is_b=*/false, shares);
    add_shares(group, /*is_b=*/true, shares);
    auto const fetch_chunk = [&](Int depth) {
        Values pieces;
        for (Share const &share : shares)
            pieces.push_back(group.fetch(share.operand, share.row_address, depth + share.depth));
        return pieces;
    };

    // Each pass hands the next its pieces, then the sums.
    Values initial = fetch_chunk(group.span_begin());
    llvm::append_range(initial, unit->zero_sums());
    Values const final = group.for_each_chunk(initial, [&](Int depth, mlir::ValueRange before) {
        for (auto const [share, piece] : llvm::zip(shares, before)) stage(group, share, piece, shared);
        BarrierOp::create(group.emitter);
        // The last pass fetches its own chunk again, which costs less than a branch around the loads.
        Values after = fetch_chunk(min(depth + schedule.chunk_depth, group.last_chunk()));
        llvm::append_range(after, unit->multiply_chunk(shared, before.drop_front(shares.size())));
        BarrierOp::create(group.emitter);
        return after;
    });
    unit->write(shared, mlir::ValueRange(final).drop_front(shares.size()));
}

} // namespace nkjit::simt
