// Lowers the operations that multiply, for instructions of the kind spec::Unit::lane_dot.
#include "compiler/passes/cpu/passes.hpp"
#include "ir/spec/launch.hpp"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace nkjit::cpu {
namespace {

namespace LLVM = mlir::LLVM;

/// The three things that an instruction's record lets a kernel do: load A, load B, and multiply.
class LaneDot {
  public:
    LaneDot(CpuEmitter &emitter, MultiplierAttr multiplier)
        : emitter_(emitter), selection_(multiplier.selection()), instruction_(*selection_.instruction),
          b_(multiplier.getDecoded() ? selection_.b_operand() : *selection_.b) {}

    std::int64_t lanes() const { return instruction_.shape.columns; }
    std::int64_t a_step_bytes() const { return bytes(selection_.a_operand(), 1); }
    std::int64_t b_step_bytes() const { return bytes(b_, spec::default_panel_columns); }
    std::int64_t b_vector_bytes() const { return bytes(b_, lanes()); }
    std::int64_t sum_vector_bytes() const { return instruction_.vector_bits() / 8; }
    mlir::VectorType sum_type() const { return emitter_.numbers(*instruction_.sum, lanes()); }
    mlir::VectorType a_type() const { return emitter_.numbers(selection_.a_operand(), elements()); }
    mlir::VectorType b_type() const { return emitter_.numbers(selection_.b_operand(), elements()); }

    /// One step of one row of A, in every lane.
    mlir::Value load_a(Address at) const {
        mlir::Value const lane = emitter_.load(sum_type().getElementType(), at);
        return emitter_.bitcast(emitter_.splat(lane, sum_type()), a_type());
    }

    /// One step of a vector of B's columns.
    mlir::Value load_b(Address at) const {
        return emitter_.decode(emitter_.load(emitter_.integers(b_.bits, elements()), at), b_, selection_.b_operand());
    }

    mlir::Value multiply_add(mlir::Value sums, mlir::Value a, mlir::Value b) const {
        if (selection_.swapped) std::swap(a, b);
        bool const is_plain = instruction_.intrinsic.empty();
        if (!instruction_.accumulates)
            return emitter_.add(sums, is_plain ? mlir::arith::MulFOp::create(emitter_, a, b) : call({a, b}));
        return is_plain ? LLVM::FMAOp::create(emitter_, a, b, sums) : call({sums, a, b});
    }

    /// What multiplying a biased A added to the sums of these columns.
    Int excess(mlir::Value column_sums) const { return emitter_.integer(column_sums) * selection_.a_bias; }

  private:
    std::int64_t elements() const { return lanes() * instruction_.shape.depth; }

    std::int64_t bytes(spec::Dtype const &dtype, std::int64_t columns) const {
        return static_cast<std::int64_t>(dtype.bytes(columns * instruction_.shape.depth));
    }

    mlir::Value call(mlir::ValueRange operands) const {
        return LLVM::CallIntrinsicOp::create(emitter_, sum_type(), emitter_.getStringAttr(instruction_.intrinsic),
                                             operands)
            .getResult(0);
    }

    CpuEmitter &emitter_;
    spec::Selection selection_;
    spec::Instruction const &instruction_;
    spec::Dtype const &b_;
};

/// A register tile of sums, and its place in memory.
class Sums {
  public:
    Sums(CpuEmitter &emitter, LaneDot const &unit, RegisterTile tile, Address first, Int stride)
        : emitter_(emitter), unit_(unit), tile_(tile), first_(first), stride_(stride) {}

    Values start(Int fresh) const {
        auto const zeros = [&] {
            return Values(std::size_t{tile_.rows} * tile_.vectors, emitter_.zero(unit_.sum_type()));
        };
        return emitter_.either(fresh, zeros, [&] {
            Values loaded;
            for_each_vector([&](Address at) { loaded.push_back(emitter_.load(unit_.sum_type(), at)); });
            return loaded;
        });
    }

    void store(Values const &sums) const {
        std::size_t index = 0;
        for_each_vector([&](Address at) { emitter_.store(sums[index++], at); });
    }

    /// Every cache line that the tile `tiles_below` this one touches, however its rows are aligned.
    void prefetch(std::int64_t tiles_below, CpuEmitter::Cache cache) const {
        std::int64_t const row_bytes = tile_.vectors * unit_.sum_vector_bytes();
        for (unsigned row = 0; row != tile_.rows; ++row) {
            Address const in_row = first_ + stride_ * (tiles_below * tile_.rows + row);
            for (std::int64_t byte = 0; byte < row_bytes; byte += cache_line_bytes)
                emitter_.prefetch(in_row + byte, cache);
            emitter_.prefetch(in_row + (row_bytes - 1), cache);
        }
    }

  private:
    void for_each_vector(llvm::function_ref<void(Address)> visit) const {
        for (unsigned row = 0; row != tile_.rows; ++row) {
            Address const in_row = first_ + stride_ * row;
            for (std::int64_t vector = 0; vector != tile_.vectors; ++vector)
                visit(in_row + vector * unit_.sum_vector_bytes());
        }
    }

    CpuEmitter &emitter_;
    LaneDot const &unit_;
    RegisterTile tile_;
    Address first_;
    Int stride_;
};

void multiply_step(LaneDot const &unit, RegisterTile tile, Address a, std::int64_t a_pitch, Address b, Values &sums) {
    Values columns;
    for (unsigned row = 0; row != tile.rows; ++row) {
        mlir::Value const in_row = unit.load_a(a + row * a_pitch);
        for (unsigned vector = 0; vector != tile.vectors; ++vector) {
            if (row == 0) columns.push_back(unit.load_b(b + vector * unit.b_vector_bytes()));
            mlir::Value &cell = sums[row * tile.vectors + vector];
            cell = unit.multiply_add(cell, in_row, columns[vector]);
        }
    }
}

void lower_tile(CpuEmitter &emitter, MultiplyOp::Adaptor op, RegisterTile tile) {
    LaneDot const unit(emitter, op.getMultiplier());
    Sums const memory(emitter, unit, tile, emitter.address(op.getSums()), emitter.integer(op.getStride()));
    Values initial = memory.start(emitter.integer(op.getFresh()));
    if (op.getColumnSums())
        for (unsigned vector = 0; vector != tile.vectors; ++vector) {
            Address const at = emitter.address(op.getColumnSums()) + vector * unit.sum_vector_bytes();
            Int const excess = unit.excess(emitter.load(unit.sum_type(), at));
            for (std::size_t index = vector; index < initial.size(); index += tile.vectors)
                initial[index] = emitter.integer(initial[index]) - excess;
        }

    ScheduleAttr const schedule = op.getSchedule();
    bool const is_bulk = tile == schedule.getTiles().front();
    // A tile that is not the first may be a chunk's only one, and so prefetches as much as it reads.
    std::int64_t const own_lines = llvm::divideCeil(tile.vectors * unit.b_vector_bytes(), cache_line_bytes);
    std::int64_t const lines = is_bulk || schedule.getPrefetches() == 0 ? schedule.getPrefetches() : own_lines;
    auto const run_steps = [&](Int begin, Int end, std::int64_t unroll, mlir::ValueRange from) {
        return emitter.fold("step", begin, end, unroll, from, [&](Int step, mlir::ValueRange before) {
            Address const ahead = emitter.address(op.getAhead()) + step * emitter.integer(op.getAdvance());
            for (std::int64_t line = 0; line != lines; ++line)
                emitter.prefetch(ahead + line * cache_line_bytes, CpuEmitter::Cache::second);
            Address const a = emitter.address(op.getA()) + step * unit.a_step_bytes();
            Address const b = emitter.address(op.getB()) + step * unit.b_step_bytes();
            Values sums(before);
            for (std::int64_t copy = 0; copy != unroll; ++copy)
                multiply_step(unit, tile, a + copy * unit.a_step_bytes(), static_cast<std::int64_t>(op.getAPitch()),
                              b + copy * unit.b_step_bytes(), sums);
            return sums;
        });
    };
    Int const steps = emitter.integer(op.getSteps());
    if (!is_bulk) {
        memory.store(run_steps(steps.like(0), steps, 1, initial));
        return;
    }
    // The tile below runs next, and starts by loading its sums.
    emitter.when(~emitter.integer(op.getFresh()), [&] { memory.prefetch(1, CpuEmitter::Cache::second); });
    // Stores that miss would hold up the next tile's loads, and B would evict lines that were asked for any sooner.
    constexpr std::int64_t last_steps = 32;
    Int const early = round_down(max(steps - last_steps, 0), schedule.getUnroll());
    Values sums = run_steps(steps.like(0), early, schedule.getUnroll(), initial);
    emitter.when(early > 0, [&] { memory.prefetch(0, CpuEmitter::Cache::first); });
    sums = run_steps(early, steps, 1, sums);
    memory.store(sums);
}

/// One function for each of the schedule's tiles, and a chain of tests to pick among them.
void dispatch(CpuEmitter &emitter, MultiplyOp op, Outliner &outliner, std::size_t index = 0) {
    llvm::ArrayRef<RegisterTile> const tiles = op.getSchedule().getTiles();
    RegisterTile const tile = tiles[index];
    auto const call = [&] {
        outliner.call(emitter, op, "multiply_" + llvm::Twine(tile.rows) + "x" + llvm::Twine(tile.vectors),
                      [&](mlir::ValueRange operands) { lower_tile(emitter, {operands, op}, tile); });
        return Values{};
    };
    auto const try_next = [&] {
        dispatch(emitter, op, outliner, index + 1);
        return Values{};
    };
    Int const matches = equal(emitter.integer(op.getTile()), static_cast<std::int64_t>(index));
    emitter.either(matches | (index + 1 == tiles.size()), call, try_next);
}

/// Each column is its own A, so squares are summed by the very instructions that would sum its dot with itself.
void lower_reduce(CpuEmitter &emitter, ReduceOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    int const bias = op.getMultiplier().selection().a_bias;
    // Four vectors at a time hide the instruction's latency.
    constexpr RegisterTile tile{1, 4};
    emitter.loop("vector", emitter.constant(spec::default_panel_columns / unit.lanes()), tile.vectors, [&](Int first) {
        Address const totals = emitter.address(op.getTotals()) + first * unit.sum_vector_bytes();
        Sums const memory(emitter, unit, tile, totals, emitter.constant(0));
        auto const run_step = [&](Int step, mlir::ValueRange before) {
            Address const at = emitter.address(op.getB()) + step * unit.b_step_bytes() + first * unit.b_vector_bytes();
            Values after;
            for (mlir::Value const sums : before) {
                mlir::Value const b = unit.load_b(at + static_cast<std::int64_t>(after.size()) * unit.b_vector_bytes());
                auto const summed = [&](mlir::Value to) {
                    return unit.multiply_add(to, emitter.constant(unit.a_type(), 1), b);
                };
                if (!op.getSquares())
                    after.push_back(summed(sums));
                else if (bias == 0)
                    after.push_back(unit.multiply_add(sums, b, b));
                else
                    after.push_back(emitter.integer(unit.multiply_add(sums, emitter.integer(b) + bias, b)) -
                                    unit.excess(summed(emitter.zero(unit.sum_type()))));
            }
            return after;
        };
        Values const initial = memory.start(emitter.integer(op.getFresh()));
        memory.store(emitter.fold("step", emitter.integer(op.getSteps()), 1, initial, run_step));
    });
}

void lower_peak(CpuEmitter &emitter, PeakOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    // Empty assembly costs nothing, but keeps LLVM from hoisting, merging or dropping what passes through it.
    auto const opaque = [&](mlir::Value value) {
        std::string const constraints = "=" + std::string(emitter.target().architecture().vector_constraint) + ",0";
        mlir::Value const bits = emitter.bitcast(value, unit.sum_type());
        auto hidden =
            LLVM::InlineAsmOp::create(emitter, bits.getType(), bits, "", constraints, /*has_side_effects=*/true, false,
                                      LLVM::TailCallKind::None, nullptr, nullptr);
        return emitter.bitcast(hidden.getResult(0), value.getType());
    };
    // These bits are a normal number in every float type, so no instruction takes a slow path.
    mlir::Value const ordinary = emitter.constant(emitter.integers(16, unit.sum_vector_bytes() / 2), 0x3C01);
    mlir::Value const b = opaque(emitter.bitcast(ordinary, unit.b_type()));
    unsigned const chains = spec::peak_sums * emitter.target().registers().vector_registers / 32;
    Values initial{emitter.bitcast(ordinary, unit.a_type())};
    while (initial.size() <= chains) initial.push_back(opaque(emitter.zero(unit.sum_type())));
    auto const run = [&](Int, mlir::ValueRange before) {
        Values after(before);
        for (unsigned index = 0; index != spec::peak_sums; ++index) {
            after.front() = opaque(after.front());
            mlir::Value &sums = after[1 + index % chains];
            sums = opaque(unit.multiply_add(sums, after.front(), b));
        }
        return after;
    };
    emitter.fold("iteration", emitter.integer(op.getIterations()), 1, initial, run);
}

} // namespace

void build_peak(mlir::ModuleOp module, spec::Key const &key, CpuTarget const &target) {
    spec::Dtype const &dtype = *spec::dtype_with_code(key.a_dtype);
    auto builder = mlir::ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    auto kernel =
        mlir::func::FuncOp::create(builder, spec::symbol_name(key), builder.getFunctionType(builder.getI64Type(), {}));
    builder.setInsertionPointToStart(kernel.addEntryBlock());
    if (auto const selection = spec::select(target.capability(), dtype, dtype, *dtype.sum, key.layout.group))
        PeakOp::create(builder, kernel.getArgument(0), multiplier_attribute(module.getContext(), *selection));
    mlir::func::ReturnOp::create(builder);
}

mlir::LogicalResult lower_lane_dots(mlir::ModuleOp module, CpuTarget const &target) {
    outline_each<ReduceOp>(module, target, lower_reduce);
    outline_each<PeakOp>(module, target, lower_peak);
    Outliner outliner;
    for (MultiplyOp op : collect<MultiplyOp>(module)) {
        CpuEmitter emitter(op, target);
        dispatch(emitter, op, outliner);
        op.erase();
    }
    return mlir::success();
}

} // namespace nkjit::cpu
