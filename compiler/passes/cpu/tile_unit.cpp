// Lowers instructions of the kind spec::Unit::tile, which are Intel's AMX. Of its eight registers four hold sums, two
// hold A and two B. They are named here, since LLVM's allocator would give them their shapes anew in every function.
#include "compiler/passes/cpu/matrix_units.hpp"
#include "compiler/passes/cpu/peak.hpp"
#include "compiler/passes/cpu/vector_moves.hpp"
#include "ir/spec/launch.hpp"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace nkjit::cpu {
namespace {

/// A register has up to `side` rows of `side` words.
constexpr std::int64_t side = 16, word_bytes = 4, row_bytes = side * word_bytes;
constexpr std::int64_t sum_tiles = 4, first_a_tile = 4, first_b_tile = 6, tile_count = 8;
static_assert(matrix_rows == 2 * side && chunk_step_multiple % side == 0);

struct Matrix {
    Address first;
    Int pitch;

    Matrix from(Int down, Int across) const { return {first + down * pitch + across * word_bytes, pitch}; }
    Matrix tile(std::int64_t down, std::int64_t across) const {
        return {first + pitch * (down * side) + across * row_bytes, pitch};
    }
};

void call(CpuEmitter &emitter, llvm::StringRef intrinsic, mlir::ValueRange operands = {}) {
    mlir::LLVM::CallIntrinsicOp::create(emitter, emitter.getStringAttr(intrinsic), operands);
}

class Tiles {
  public:
    Tiles(CpuEmitter &emitter, MultiplierAttr multiplier) : emitter_(emitter), selection_(multiplier.selection()) {}

    /// Gives the registers the shapes for `rows`, and for instructions of `steps`. That is slow, and reading the
    /// shapes is not, so it happens only if they differ.
    void configure(Int rows, std::int64_t steps) {
        Int const upper = min(rows, side), lower = select(rows > side, rows - side, upper);
        std::array const heights{upper, upper, lower, lower, upper, lower, rows.like(steps), rows.like(steps)};
        // The palette, then 16 bits for each register's width and 8 for its height.
        constexpr std::size_t width_words = 2, height_word = 6;
        llvm::SmallVector<Int> words(8, rows.like(0));
        words.front() = rows.like(1);
        for (std::int64_t tile = 0; tile != tile_count; ++tile) {
            std::int64_t const width = tile >= first_a_tile && tile < first_b_tile ? steps * word_bytes : row_bytes;
            words[width_words + tile / 4] = words[width_words + tile / 4] | width << tile % 4 * 16;
            words[height_word] = words[height_word] | heights[tile] << tile * 8;
        }
        Int const wanted = emitter_.integer(emitter_.vector_of(Values(words.begin(), words.end())));

        Address const slot = emitter_.stack_slot(row_bytes);
        call(emitter_, "llvm.x86.sttilecfg", slot.value());
        Int const differences = ~equal(emitter_.integer(emitter_.load(wanted.value().getType(), slot)), wanted);
        emitter_.when(any_of(differences), [&] {
            emitter_.store(wanted, slot);
            call(emitter_, "llvm.x86.ldtilecfg", slot.value());
        });
    }

    void zero(std::int64_t tile) { call(emitter_, "llvm.x86.tilezero", name(tile)); }
    void load(std::int64_t tile, Matrix const &from) {
        call(emitter_, "llvm.x86.tileloadd64", {name(tile), from.first, from.pitch});
    }
    void store(std::int64_t tile, Matrix const &to) {
        call(emitter_, "llvm.x86.tilestored64", {name(tile), to.first, to.pitch});
    }
    /// Of the tile of sums in this row and column of tiles.
    static std::int64_t sum_tile(std::int64_t row, std::int64_t column) { return 2 * row + column; }
    static std::int64_t b_tile(std::int64_t column) { return first_b_tile + column % 2; }
    void multiply(std::int64_t row, std::int64_t column) {
        call(emitter_, selection_.instruction->intrinsic,
             {name(sum_tile(row, column)), name(first_a_tile + row), name(b_tile(column))});
    }

  private:
    mlir::Value name(std::int64_t tile) { return emitter_.constant(emitter_.getI8Type(), tile); }

    CpuEmitter &emitter_;
    spec::Selection selection_;
};

Matrix on_stack(CpuEmitter &emitter, std::int64_t rows, std::int64_t pitch) {
    return {emitter.stack_slot(rows * pitch), emitter.constant(pitch)};
}

/// Copies a corner of a matrix of words to the stack, and fills each row's last vector with zeros.
void stage(CpuEmitter &emitter, Matrix const &from, Int height, Int width, Matrix const &to) {
    StageOp::create(emitter, from.first, from.pitch, to.first, height, width * word_bytes,
                    mlir::getConstantIntValue(to.pitch.value()).value_or(0),
                    emitter.getAttr<ConversionAttr>(&spec::u8, &spec::u8, 0));
}

/// A product whose A has each row's steps side by side.
class TileProduct {
  public:
    TileProduct(CpuEmitter &emitter, MultiplyMatricesOp::Adaptor op, Matrix const &a, Matrix const &b, Int steps,
                Int fresh)
        : emitter_(emitter), tiles_(emitter, op.getMultiplier()), a_(a), b_(b),
          sums_{emitter.address(op.getSums()), emitter.integer(op.getSumsPitch())},
          rows_(emitter.integer(op.getRows())), columns_(emitter.integer(op.getColumns())), steps_(steps),
          fresh_(fresh), ahead_(emitter.address(op.getAhead())), ahead_bytes_(emitter.integer(op.getAheadBytes())) {}

    void emit() {
        tiles_.configure(rows_, depth_);
        pad_tails();
        start_prefetching();
        emitter_.either(rows_ > side, [&] { return cover(2), Values{}; }, [&] { return cover(1), Values{}; });
    }

  private:
    /// For each tile of B that is loaded.
    static constexpr std::int64_t prefetched_bytes = std::int64_t{8} * cache_line_bytes;

    /// A scaled block may have fewer steps than a register holds.
    static std::int64_t instruction_steps(Int steps) {
        std::int64_t const known = mlir::getConstantIntValue(steps.value()).value_or(0);
        return known != 0 && known < side ? known : side;
    }

    /// What follows either operand may be unmapped, or a NaN, which a zero in the other would not hide.
    void pad_tails() {
        emitter_.when(has_tail_, [&] {
            Int const tail = steps_ - whole_steps_, zero = tail.like(0);
            stage(emitter_, a_.from(zero, whole_steps_), rows_, tail, a_tail_);
            stage(emitter_, b_.from(whole_steps_, zero), tail, columns_, b_tail_);
            emitter_.clear(b_tail_.from(tail, zero).first, (tail.like(side) - tail) * b_tail_.pitch);
        });
    }

    /// What the passes cannot cover is asked for at once.
    void start_prefetching() {
        if (mlir::isZeroInteger(ahead_bytes_.value())) return;
        Int const loads = columns_ / side * (whole_steps_ / depth_);
        Int const spread = min(ahead_bytes_, loads * prefetched_bytes), excess = ahead_bytes_ - spread;
        emitter_.loop("byte", excess, cache_line_bytes,
                      [&](Int byte) { emitter_.prefetch(ahead_ + byte, CpuEmitter::Cache::second); });
        ahead_ = ahead_ + excess;
        advance_ = ceil_div(spread, max(loads, 1));
    }

    /// Four tiles of sums hide the instruction's latency: two by two, or all in one row.
    void cover(std::int64_t down) {
        std::int64_t const across = sum_tiles / down;
        Int const wide = round_down(columns_, across * side);
        emitter_.loop("column", wide, across * side, [&](Int column) { pass(column, down, across); });
        emitter_.loop("column", wide, columns_, wide.like(side), [&](Int column) { pass(column, down, 1); });
    }

    void pass(Int column, std::int64_t down, std::int64_t across) {
        Int const zero = column.like(0);
        Matrix const sums = sums_.from(zero, column);
        auto const for_each_sum = [&](auto const &visit) {
            for (std::int64_t row = 0; row != down; ++row)
                for (std::int64_t part = 0; part != across; ++part)
                    visit(Tiles::sum_tile(row, part), sums.tile(row, part));
            return Values{};
        };
        emitter_.either(
            fresh_, [&] { return for_each_sum([&](std::int64_t tile, Matrix const &) { tiles_.zero(tile); }); },
            [&] { return for_each_sum([&](std::int64_t tile, Matrix const &from) { tiles_.load(tile, from); }); });
        Address const ahead = ahead_ + column / side * (whole_steps_ / depth_) * advance_;
        emitter_.fold("step", whole_steps_, depth_, ahead.value(), [&](Int step, mlir::ValueRange next) -> Values {
            add_step(a_.from(zero, step), b_.from(step, column), down, across);
            for (std::int64_t byte = 0; byte != across * prefetched_bytes; byte += cache_line_bytes)
                if (!mlir::isZeroInteger(ahead_bytes_.value()))
                    emitter_.prefetch(emitter_.address(next.front()) + byte, CpuEmitter::Cache::second);
            return {emitter_.address(next.front()) + advance_ * across};
        });
        emitter_.when(has_tail_, [&] { add_step(a_tail_, b_tail_.from(zero, column), down, across); });
        for_each_sum([&](std::int64_t tile, Matrix const &to) { tiles_.store(tile, to); });
    }

    /// Registers are not renamed, so each is loaded as late as it can be, when the last multiply has let go of it.
    void add_step(Matrix const &a, Matrix const &b, std::int64_t down, std::int64_t across) {
        for (std::int64_t row = 0; row != down; ++row) {
            tiles_.load(first_a_tile + row, a.tile(row, 0));
            for (std::int64_t column = 0; column != across; ++column) {
                if (row == 0) tiles_.load(Tiles::b_tile(column), b.tile(0, column));
                tiles_.multiply(row, column);
            }
        }
    }

    CpuEmitter &emitter_;
    Tiles tiles_;
    Matrix a_, b_, sums_;
    Matrix a_tail_ = on_stack(emitter_, matrix_rows, row_bytes);
    Matrix b_tail_ = on_stack(emitter_, side, spec::default_panel_columns *word_bytes);
    Int rows_, columns_, steps_, fresh_;
    Address ahead_;
    Int ahead_bytes_, advance_ = steps_.like(0);
    std::int64_t depth_ = instruction_steps(steps_);
    Int whole_steps_ = depth_ == side ? round_down(steps_, side) : steps_;
    Int has_tail_ = whole_steps_ < steps_;
};

/// A register takes rows, so an A that lies column by column is turned about first, a span of its steps at a time.
void multiply_transposed(CpuEmitter &emitter, MultiplyMatricesOp::Adaptor op, Matrix const &b) {
    constexpr std::int64_t span = matrix_rows, pitch = span * word_bytes, piece_words = piece_bytes / word_bytes;
    Int const rows = emitter.integer(op.getRows()), steps = emitter.integer(op.getSteps()), zero = rows.like(0);
    Matrix const a{emitter.address(op.getA()), rows.like(static_cast<std::int64_t>(op.getAStep()))};
    Matrix const copy = on_stack(emitter, span, pitch), turned = on_stack(emitter, matrix_rows, pitch);
    emitter.loop("span", max(steps, 1), span, [&](Int first) {
        Int const count = min(steps - first, span);
        Matrix const given = a.from(first, zero);
        // Transposing reads whole pieces of whole vectors of steps.
        Int const is_ragged = (rows % piece_words + count % side) > 0;
        emitter.when(is_ragged, [&] { stage(emitter, given, count, rows, copy); });
        Matrix const source{select(is_ragged, copy.first, given.first), select(is_ragged, copy.pitch, given.pitch)};
        emitter.loop("step", count, side, [&](Int step) {
            emitter.loop("row", rows, piece_words, [&](Int row) {
                Address const from = source.from(step, row).first, to = turned.from(row, step).first;
                Values const vectors = load_transposed(emitter, word_bytes,
                                                       [&](std::int64_t index) { return from + source.pitch * index; });
                for (std::int64_t index = 0; index != piece_words; ++index)
                    emitter.store(vectors[index], to + index * pitch);
            });
        });
        TileProduct(emitter, op, turned, b.from(first, zero), count, emitter.integer(op.getFresh()) & equal(first, 0))
            .emit();
    });
}

void lower_multiply(CpuEmitter &emitter, MultiplyMatricesOp::Adaptor op) {
    Matrix const b{emitter.address(op.getB()), emitter.integer(op.getBPitch())};
    if (op.getAStep() != word_bytes) {
        multiply_transposed(emitter, op, b);
        return;
    }
    Matrix const a{emitter.address(op.getA()), emitter.integer(op.getAPitch())};
    TileProduct(emitter, op, a, b, emitter.integer(op.getSteps()), emitter.integer(op.getFresh())).emit();
}

void lower_peak(CpuEmitter &emitter, PeakOp::Adaptor op) {
    Tiles tiles(emitter, op.getMultiplier());
    tiles.configure(emitter.constant(matrix_rows), side);
    Matrix const ordinary{ordinary_numbers(emitter, row_bytes), emitter.constant(0)};
    for (std::int64_t tile = 0; tile != tile_count; ++tile) tiles.load(tile, ordinary);
    emitter.loop("iteration", emitter.integer(op.getIterations()), 1, [&](Int) {
        for (std::int64_t index = 0; index != spec::peak_sums; ++index) tiles.multiply(index / 2 % 2, index % 2);
    });
}

} // namespace

void lower_tiles(mlir::ModuleOp module, CpuTarget const &target) {
    outline_each<MultiplyMatricesOp>(module, target, lower_multiply);
    outline_each<PeakOp>(module, target, lower_peak);
    // Tiles that stay in use are saved at every context switch, and keep the core from sleeping deeply.
    for (mlir::func::ReturnOp end : collect<mlir::func::ReturnOp>(module)) {
        CpuEmitter emitter(end, target);
        if (end.getParentOp().isPublic()) call(emitter, "llvm.x86.tilerelease");
    }
}

} // namespace nkjit::cpu
