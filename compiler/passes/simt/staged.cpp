// The staged form of a product. All invocations bring a chunk of both operands into workgroup memory, decoding it
// once, and the unit multiplies it there while the loads of the next chunk are in flight.
#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/simt/folded_scales.hpp"
#include "compiler/passes/simt/operand.hpp"
#include "compiler/passes/simt/units.hpp"
#include "compiler/schedule/staged_matrix.hpp"

namespace nkjit::simt {
namespace {

/// One of the pieces that an invocation stages from every chunk.
struct Share {
    Operand operand;
    Operand::Row row;
    Int depth;       // Within the chunk.
    Int staged_row;  // A's come first, then B's.
    Int is_mine;     // False for invocations left over when the pieces run out.
    bool is_squared; // Whether the invocation also sums its squares.

    std::size_t values() const { return 1 + piece_scales(operand.dtype()); }
};

mlir::VectorType vector_type(mlir::Value shared) {
    return mlir::cast<mlir::VectorType>(mlir::getElementTypeOrSelf(shared));
}

mlir::Value load_sum(Workgroup &group, mlir::Value shared, Int index) {
    return group.emitter.bitcast(group.emitter.elements_of(group.shared_load(shared, index)).front(), group.sum_type());
}

class Staging {
  public:
    Staging(Workgroup &group, mlir::Value shared)
        : group_(group), emitter_(group.emitter), schedule_(group.schedule), shared_(shared),
          pitch_(schedule_.staged_pitch(group.problem)), products_(group, *schedule_.instruction),
          squares_(group, squaring_instruction(schedule_, group.problem, group.target)) {
        add_shares(/*is_b=*/false);
        add_shares(/*is_b=*/true);
        if (!watches_scales_) return;
        emitter_.when(equal(group_.position(Position::invocation), 0), [&] { store(far_flag(), {}); });
        BarrierOp::create(emitter_);
    }

    Values fetch(Int depth) const {
        Values pieces;
        for (Share const &share : shares_)
            llvm::append_range(pieces, share.operand.fetch(share.row, depth + share.depth));
        return pieces;
    }

    Values zero_squares() const {
        return flatten(
            Sums(llvm::count_if(shares_, std::mem_fn(&Share::is_squared)), squares_.zero(group_.sum_type())));
    }

    /// Puts the pieces in workgroup memory, and adds to their squares.
    Values stage(mlir::ValueRange pieces, mlir::ValueRange squares) {
        Sums sums = squares_.regroup(squares);
        Sum *sum = sums.begin();
        for (Share const &share : shares_) {
            mlir::ValueRange const piece = pieces.take_front(share.values());
            pieces = pieces.drop_front(share.values());
            store_piece(share, products_.decode(piece, share.operand.dtype()));
            if (watches_scales_) note_far_scales(piece.drop_front());
            if (!share.is_squared) continue;
            Decoded const decoded = squares_.decode(piece, share.operand.dtype());
            *sum = squares_.add_dot(*sum, decoded, decoded);
            ++sum;
        }
        return flatten(sums);
    }

    /// Adds up each row's squares, which meet where its pieces were staged.
    void gather_norms(mlir::ValueRange squares) {
        if (squares.empty()) return;
        Problem const &problem = group_.problem;
        Sums const sums = squares_.regroup(squares);
        Sum const *sum = sums.begin();
        for (Share const &share : shares_)
            if (share.is_squared)
                emitter_.when(share.is_mine, [&] { store(first_vector(share), squares_.round(*sum++)); });
        BarrierOp::create(emitter_);
        std::int64_t const step = schedule_.vectors(piece_depth(*problem.a));
        emitter_.loop("row", group_.position(Position::invocation), group_.word(schedule_.normed_rows(problem)),
                      group_.word(schedule_.invocations(group_.target)), [&](Int row) {
                          mlir::Value norm = load_sum(group_, shared_, row * pitch_);
                          for (std::int64_t vector = step; vector != schedule_.vectors(schedule_.chunk_depth);
                               vector += step)
                              norm = emitter_.add(norm, load_sum(group_, shared_, row * pitch_ + vector));
                          store(row + schedule_.first_norm(problem), norm);
                      });
        BarrierOp::create(emitter_);
    }

    /// Whether any invocation has staged a scale that may have taken an operand out of range.
    Int met_far_scales() {
        if (!watches_scales_) return emitter_.flag(false);
        return emitter_.integer(emitter_.elements_of(group_.shared_load(shared_, far_flag())).front()) > 0;
    }

  private:
    /// The vector after the norms.
    Int far_flag() { return group_.word(schedule_.first_norm(group_.problem) + schedule_.normed_rows(group_.problem)); }

    void note_far_scales(mlir::ValueRange scales) {
        for (mlir::Value const scale : scales)
            emitter_.when(is_far(emitter_.integer(scale), *group_.problem.b), [&] {
                Int const memory = emitter_.integer(SharedAddressOp::create(emitter_, emitter_.getI32Type(), shared_));
                SharedOrOp::create(emitter_, emitter_.getI32Type(), group_.word(1),
                                   memory + far_flag() * schedule_.vector_bytes());
            });
    }

    /// Consecutive invocations take the pieces that are consecutive in memory: along a matrix's row, or across a
    /// pack's columns.
    void add_shares(bool is_b) {
        Operand const operand(group_, is_b ? group_.form.b : group_.form.a);
        std::int64_t const rows = is_b ? schedule_.tile().columns : schedule_.tile().rows;
        std::int64_t const piece = piece_depth(operand.dtype());
        std::int64_t const row_pieces = schedule_.chunk_depth / piece;
        std::int64_t const invocations = schedule_.invocations(group_.target);
        for (std::int64_t first = 0; first < rows * row_pieces; first += invocations) {
            Int const number = group_.position(Position::invocation) + first;
            Int const row = operand.is_pack() ? number % rows : number / row_pieces;
            Int const in_row = (operand.is_pack() ? number / rows : number) % row_pieces;
            shares_.push_back(
                {operand, operand.row(is_b ? group_.b_row(row) : group_.a_row(row)), in_row * piece,
                 row + (is_b ? schedule_.tile().rows : 0),
                 first + invocations <= rows * row_pieces ? emitter_.flag(true) : number < rows * row_pieces,
                 is_b ? squares_columns(group_.problem) : group_.problem.row_needs.squares});
        }
    }

    Int first_vector(Share const &share) const {
        std::int64_t const piece = piece_depth(share.operand.dtype());
        return share.staged_row * pitch_ + share.depth / piece * schedule_.vectors(piece);
    }

    /// Fills one vector, with zeros after `numbers`.
    void store(Int index, mlir::ValueRange numbers) {
        mlir::Type const lane = vector_type(shared_).getElementType();
        Values lanes(vector_type(shared_).getNumElements(), emitter_.zero(lane));
        llvm::transform(numbers, lanes.begin(), [&](mlir::Value number) { return emitter_.bitcast(number, lane); });
        SharedStoreOp::create(emitter_, emitter_.vector_of(lanes), shared_, index);
    }

    void store_piece(Share const &share, Decoded const &decoded) {
        emitter_.when(share.is_mine, [&] {
            std::int64_t const lanes = vector_type(shared_).getNumElements();
            for (std::int64_t first = 0; first != std::ssize(decoded.operands); first += lanes)
                store(first_vector(share) + first / lanes, llvm::ArrayRef(decoded.operands).slice(first, lanes));
            if (decoded.scales.empty()) return;
            Int const first_scale = share.staged_row * pitch_ + share.depth / share.operand.dtype().block +
                                    schedule_.vectors(schedule_.chunk_depth);
            emitter_.when(group_.starts_block(share.depth), [&] {
                for (auto const [index, scale] : llvm::enumerate(decoded.scales))
                    store(first_scale + static_cast<std::int64_t>(index), scale);
            });
        });
    }

    Workgroup &group_;
    Emitter &emitter_;
    GpuSchedule const &schedule_;
    mlir::Value shared_;
    std::int64_t pitch_;
    Arithmetic products_, squares_;
    std::vector<Share> shares_;
    bool const watches_scales_ =
        !group_.problem.is_mixed() && may_meet_far_scales(*schedule_.instruction, *group_.problem.b);
};

} // namespace

ResultRow staged_row(Workgroup &group, mlir::Value shared, Int in_tile) {
    return result_row(group, in_tile,
                      [&] { return load_sum(group, shared, in_tile + group.schedule.first_norm(group.problem)); });
}

ResultColumn staged_column(Workgroup &group, mlir::Value shared, Int in_tile) {
    std::int64_t const first = group.schedule.first_norm(group.problem) + group.schedule.tile().rows;
    return result_column(group, in_tile, [&] { return load_sum(group, shared, in_tile + first); });
}

void emit_staged_product(Workgroup &group) {
    GpuSchedule const &schedule = group.schedule;
    auto const unit = schedule.uses_matrices() ? make_subgroup_matrix(group) : make_lane_dot(group);
    mlir::Type const lane = unit->lane_type();
    mlir::Value const shared =
        group.shared(mlir::VectorType::get(schedule.vector_bytes() * 8 / lane.getIntOrFloatBitWidth(), lane));
    Staging staging(group, shared);

    // Each pass hands the next its pieces, the sums and the squares.
    Values const pieces = staging.fetch(group.span_begin()), sums = unit->zero_sums(), squares = staging.zero_squares();
    std::size_t const carried = squares.size() + (is_compensated(group.problem) ? sums.size() : 0);
    Values const final =
        group.for_each_chunk(flatten({pieces, sums, squares}), carried, [&](Int depth, mlir::ValueRange before) {
            Values const next_squares =
                staging.stage(before.take_front(pieces.size()), before.take_back(squares.size()));
            BarrierOp::create(group.emitter);
            // The last pass fetches its own chunk again, which costs less than a branch around the loads.
            Values const next_pieces = staging.fetch(min(depth + schedule.chunk_depth, group.last_chunk()));
            Values const next_sums = unit->multiply_chunk(shared, before.slice(pieces.size(), sums.size()));
            BarrierOp::create(group.emitter);
            return flatten({next_pieces, next_sums, next_squares});
        });
    staging.gather_norms(mlir::ValueRange(final).take_back(squares.size()));

    Int const met_far_scales = staging.met_far_scales();
    auto const norm = [&](Int row) { return load_sum(group, shared, row + schedule.first_norm(group.problem)); };
    group.emitter.when(~met_far_scales,
                       [&] { unit->write(shared, mlir::ValueRange(final).slice(pieces.size(), sums.size())); });
    group.emitter.when(met_far_scales, [&] { write_cell_by_cell(group, norm); });
}

} // namespace nkjit::simt
