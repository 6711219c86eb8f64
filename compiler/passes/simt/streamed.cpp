// The streamed form of a product. The lanes of a team take neighbouring columns, and neighbouring slices of each.
#include "compiler/passes/simt/streamed.hpp"

#include "compiler/passes/block_scales.hpp"
#include "compiler/passes/encode.hpp"
#include "compiler/passes/rocdl/calls.hpp"
#include "compiler/passes/rocdl/hints.hpp"
#include "compiler/passes/simt/arithmetic.hpp"
#include "compiler/passes/simt/halves.hpp"
#include "compiler/passes/simt/operand.hpp"
#include "compiler/passes/simt/results.hpp"
#include "compiler/passes/simt/streamed_tile.hpp"
#include "compiler/passes/simt/unpack.hpp"
#include "compiler/schedule/gpu_streamed.hpp"

namespace nkjit::simt {
namespace {

/// One piece of each row of A that an invocation reads, and of each of its columns.
struct Pieces {
    llvm::SmallVector<Values> a, b;
};

/// An invocation's sums come column by column, each with its own rows. The squares of the rows that it reads follow.
class Stream {
  public:
    /// The tile's rows after the first `rows` do not exist.
    Stream(Workgroup &group, mlir::Value shared, unsigned rows)
        : group_(group), shared_(shared), rows_(rows), reads_((rows - 1) / together_ + 1) {
        for (unsigned read = 0; read != reads_; ++read) a_rows_.push_back(a_.row(group.a_row(read_row(read))));
        for (unsigned own = 0; own != columns_; ++own) b_rows_.push_back(b_.row(group.b_row(column(own))));
    }

    void emit() {
        std::size_t const squares = problem_.row_needs.squares ? reads_ : 0;
        Values const zeros = flatten(Sums(cells() + squares, lanes_.zero(group_.sum_type())));
        std::size_t const carried = is_compensated(problem_) ? zeros.size() : squares;
        auto const add = [&](Int depth, mlir::ValueRange before) { return add_chunk(depth, lanes_.regroup(before)); };
        share(lanes_.regroup(group_.for_each_chunk(zeros, carried, add)));
        BarrierOp::create(emitter_);
        Int const live_cells = narrow(group_.rows().size()) * tile_columns_;
        emitter_.loop("cell", invocation_, live_cells, group_.word(schedule_.workers.count()), [&](Int cell) {
            Int const row = cell / tile_columns_, in_tile = cell % tile_columns_;
            ResultRow const cells = result_row(group_, row, [&] { return total(row, group_.word(tile_columns_)); });
            write_cell(group_, cells, result_column(group_, in_tile, nullptr), total(row, in_tile));
        });
    }

  private:
    /// Whether the instruction adds up a team's slices itself.
    bool joins_slices() const { return matrix_ && !dtype_.block; }
    /// The rows that an invocation has sums for, to each that it reads.
    unsigned run() const { return matrix_ ? matrix_->sums.run() : 1; }
    unsigned own_rows() const { return run() * reads_; }
    std::size_t cells() const { return std::size_t{columns_} * own_rows(); }
    Int column(unsigned own) const { return first_column_ + std::int64_t{own} * split_.across; }
    Int read_row(unsigned read) const { return first_column_ % together_ + std::int64_t{read} * together_; }
    Int own_row(unsigned own) const {
        return joins_slices() ? slice_ * run() + (own / run() * together_ + own % run()) : group_.word(own);
    }

    Values add_chunk(Int depth, Sums sums) const {
        std::int64_t const piece = piece_depth(dtype_);
        Int const first = depth + (team_ * split_.along + slice_) * piece;
        unsigned const at_once = std::max(most_streamed_pieces(group_.target) / (reads_ + columns_), 1U);
        for (unsigned stage = 0; stage != schedule_.stages;) {
            llvm::SmallVector<Pieces, 0> loaded(std::min(at_once, schedule_.stages - stage));
            for (Pieces &pieces : loaded) {
                Int const next = first + piece * schedule_.workers.rows * stage++;
                for (Operand::Row const &row : b_rows_) pieces.b.push_back(b_.fetch(row, next));
                for (Operand::Row const &row : a_rows_) pieces.a.push_back(a_.fetch(row, next));
            }
            for (Pieces const &pieces : loaded) {
                // Or LLVM delays the loads, and decodes every piece before it multiplies any.
                if (rocdl::is_for(group_.target)) rocdl::keep_order(emitter_);
                if (matrix_)
                    add_by_matrix(pieces, sums);
                else
                    add_by_lanes(pieces, sums);
                for (auto [sum, row] : llvm::zip(llvm::drop_begin(sums, cells()), pieces.a)) {
                    Decoded const decoded = lanes_.decode(row, dtype_);
                    sum = lanes_.add_dot(sum, decoded, decoded);
                }
            }
        }
        return flatten(sums);
    }

    void add_by_lanes(Pieces const &pieces, Sums &sums) const {
        auto const columns =
            llvm::map_to_vector(pieces.b, [&](Values const &piece) { return lanes_.decode(piece, dtype_); });
        for (auto const [row, piece] : llvm::enumerate(pieces.a)) {
            // Compensated sums have many steps, and LLVM would have those of all rows under way.
            if (is_compensated(problem_) && rocdl::is_for(group_.target)) rocdl::keep_order(emitter_);
            Decoded const decoded = lanes_.decode(piece, dtype_);
            for (auto const [own, other] : llvm::enumerate(columns))
                sums[own * reads_ + row] = lanes_.add_dot(sums[own * reads_ + row], decoded, other);
        }
    }

    /// Values come times 2 to this, which saves a multiplication for each pair.
    int shift() const { return converts_pairs(dtype_, group_.target) ? 0 : operand_shift(*matrix_, dtype_); }

    Values operands_of(mlir::ValueRange words) const {
        if (!dtype_.is_float())
            return unpack(emitter_, emitter_.vector_of(words), dtype_, *matrix_->left, group_.target);
        Values operands;
        for (mlir::Value const word : words)
            operands.append(to_halves(emitter_.integer(word), dtype_, *matrix_->left, group_.target, shift()));
        return operands;
    }

    mlir::Value unshifted(mlir::Value sum) const {
        if (!matrix_ || shift() == 0) return sum;
        return emitter_.multiply(sum, emitter_.real(sum.getType(), std::ldexp(1.0, -2 * shift())));
    }

    /// `sums` plus the products over one of `parts` equal parts of the pieces.
    Values multiply(Pieces const &pieces, unsigned part, unsigned parts, Values sums) const {
        auto const words_of = [&](Values const &piece) {
            Values const words = emitter_.elements_of(piece.front());
            return Values(llvm::ArrayRef(words).slice(part * words.size() / parts, words.size() / parts));
        };
        llvm::SmallVector<Values> rows;
        for (Values const &piece : pieces.a) {
            Values words = words_of(piece);
            if (!joins_slices())
                for (mlir::Value &word : words)
                    word = select(equal(first_column_ / together_, slice_), emitter_.integer(word), group_.word(0));
            rows.push_back(operands_of(words));
        }
        std::size_t const lines = streamed_lines(*matrix_);
        for (std::size_t own = 0; own != columns_; own += lines) {
            auto const streamed =
                llvm::map_to_vector(llvm::ArrayRef(pieces.b).slice(own, lines),
                                    [&](Values const &piece) { return operands_of(words_of(piece)); });
            multiply_streamed(emitter_, *matrix_, streamed, rows,
                              llvm::MutableArrayRef(sums).slice(own * own_rows(), lines * own_rows()));
        }
        return sums;
    }

    void add_by_matrix(Pieces const &pieces, Sums &sums) const {
        if (joins_slices()) {
            llvm::copy(lanes_.regroup(multiply(pieces, 0, 1, flatten(llvm::ArrayRef(sums).take_front(cells())))),
                       sums.begin());
            return;
        }
        unsigned const blocks = piece_scales(dtype_);
        for (unsigned block = 0; block != blocks; ++block) {
            auto const scale_of = [&](Values const &piece) {
                return emit_scale(emitter_.integer(piece[1 + block]), dtype_, gpu_scale_form(dtype_), 0);
            };
            Values const raw = multiply(pieces, block, blocks, Values(cells(), emitter_.zero(group_.sum_type())));
            for (unsigned row = 0; row != rows_; ++row) {
                // From the lane of this slice that read the row.
                Values row_scale = scale_of(pieces.a[row / together_]);
                Int const lane =
                    slice_ * split_.along_stride() + std::int64_t{row % together_} * split_.across_stride();
                for (mlir::Value &word : row_scale)
                    word = ShuffleOp::create(emitter_, word.getType(), word, lane, /*is_xor=*/false);
                for (unsigned own = 0; own != columns_; ++own) {
                    std::size_t const cell = own * own_rows() + row;
                    sums[cell] =
                        lanes_.add_block(sums[cell], {unshifted(raw[cell])}, row_scale, scale_of(pieces.b[own]));
                }
            }
        }
    }

    /// A shuffle moves a word.
    mlir::Value shuffled(mlir::Value number, unsigned distance) const {
        auto const swap = [&](mlir::Value word) -> mlir::Value {
            return ShuffleOp::create(emitter_, word.getType(), word, group_.word(distance), /*is_xor=*/true);
        };
        if (number.getType().getIntOrFloatBitWidth() == 32) return swap(number);
        Int const bits = emitter_.integer(emitter_.bitcast(number, emitter_.getI64Type()));
        auto const half = [&](std::int64_t bit) {
            return resized(emitter_.integer(swap(resized(bits >> bit, 32))), 64) << bit;
        };
        return emitter_.bitcast(half(0) | half(32), number.getType());
    }

    /// Of a team's sum for a cell. A row's squares are in the column after the tile's last.
    Int place(Int team, Int row, Int in_tile, unsigned value) const {
        std::int64_t const rows = std::int64_t{reads_} * together_;
        return ((team * sum_width(problem_) + value) * rows + row) * (tile_columns_ + 1) + in_tile;
    }

    /// Leaves the team's sums in workgroup memory.
    void share(Sums const &sums) const {
        auto const store = [&](Sum const &sum, Int row, Int in_tile) {
            for (auto const [index, value] : llvm::enumerate(sum))
                SharedStoreOp::create(emitter_, value, shared_, place(team_, row, in_tile, index));
        };
        auto const store_joined = [&](Sum sum, Int row, Int in_tile, Int is_own) {
            for (unsigned distance = split_.along_stride(); distance != split_.along * split_.along_stride();
                 distance *= 2)
                sum = lanes_.add(
                    sum, llvm::map_to_vector<6>(sum, [&](mlir::Value value) { return shuffled(value, distance); }));
            emitter_.when(is_own & equal(slice_, 0), [&] { store(sum, row, in_tile); });
        };
        for (unsigned cell = 0; cell != cells(); ++cell) {
            Int const row = own_row(cell % own_rows()), in_tile = column(cell / own_rows());
            if (joins_slices())
                store({unshifted(sums[cell].front())}, row, in_tile);
            else if (cell % own_rows() < rows_)
                store_joined(sums[cell], row, in_tile, emitter_.flag(true));
        }
        for (auto const [read, squares] : llvm::enumerate(llvm::drop_begin(sums, cells())))
            store_joined(squares, read_row(read), group_.word(tile_columns_), first_column_ < together_);
    }

    mlir::Value total(Int row, Int in_tile) const {
        Sum sum = lanes_.zero(group_.sum_type());
        for (unsigned team = 0; team != schedule_.workers.rows / split_.along; ++team) {
            Sum part;
            for (unsigned value = 0; value != sum.size(); ++value)
                part.push_back(group_.shared_load(shared_, place(group_.word(team), row, in_tile, value)));
            sum = lanes_.add(sum, part);
        }
        return lanes_.round(sum);
    }

    Workgroup &group_;
    mlir::Value shared_;
    Emitter &emitter_ = group_.emitter;
    GpuSchedule const &schedule_ = group_.schedule;
    Problem const &problem_ = group_.problem;
    spec::Dtype const &dtype_ = *problem_.b;
    RegisterMatrix const *const matrix_ =
        schedule_.instruction->unit == spec::Unit::lane_dot ? nullptr : &as_register_matrix(*schedule_.instruction);
    Arithmetic const lanes_{group_, squaring_instruction(schedule_, problem_, group_.target)};
    Operand const a_{group_, group_.form.a}, b_{group_, group_.form.b};
    unsigned const together_ = rows_at_once(*schedule_.instruction, problem_);
    unsigned const columns_ = schedule_.each.columns, tile_columns_ = schedule_.tile().columns;
    unsigned const rows_, reads_; // The rows of A, and those that an invocation reads.
    LaneSplit const split_ = streamed_team(*schedule_.instruction);
    Int const invocation_ = group_.position(Position::invocation), team_ = invocation_ / split_.lanes();
    Int const first_column_ = split_.row_of(invocation_), slice_ = split_.share_of(invocation_);
    llvm::SmallVector<Operand::Row> a_rows_, b_rows_;
};

} // namespace

void emit_streamed_product(Workgroup &group) {
    mlir::Value const shared = group.shared(group.sum_type());
    unsigned const most = group.schedule.each.rows;
    // A tile that holds a whole class of rows has a shorter program for the commonest. The longer sizes the carry.
    constexpr unsigned common = 16;
    Int const is_short =
        most > common && most >= group.problem.rows.most ? group.rows().size() <= common : group.emitter.flag(false);
    group.emitter.when(is_short, [&] { Stream(group, shared, common).emit(); });
    group.emitter.when(~is_short, [&] { Stream(group, shared, most).emit(); });
}

} // namespace nkjit::simt
