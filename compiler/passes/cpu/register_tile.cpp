#include "compiler/passes/cpu/register_tile.hpp"

#include "compiler/passes/cpu/scalable_dot.hpp"
#include "compiler/passes/cpu/tile_steps.hpp"

#include <mlir/Dialect/Math/IR/Math.h>

namespace nkjit::cpu {

void Totals::for_each_vector(llvm::function_ref<void(std::size_t, Address)> visit) const {
    for (std::int64_t row = 0; row != rows_; ++row) {
        Address const in_row = first_ + stride_ * row;
        for (std::int64_t vector = 0; vector != row_vectors_; ++vector) {
            std::int64_t const word = vector % unit_.sum_words();
            visit(row * row_vectors_ + vector,
                  in_row + (emitter_.across((vector - word) * unit_.vector_bytes()) + word * unit_.vector_bytes()));
        }
    }
}

mlir::Value Totals::load(Address at) const {
    return alternates() ? load_alternate(emitter_, unit_.total_type(), at) : emitter_.load(unit_.total_type(), at);
}

void Totals::store(mlir::Value total, Address at) const {
    alternates() ? store_alternate(emitter_, total, at) : emitter_.store(total, at);
}

Values Totals::start(Int fresh) const {
    auto const zeros = [&] { return Values(rows_ * row_vectors_, emitter_.zero(unit_.total_type())); };
    return emitter_.either(fresh, zeros, [&] {
        Values loaded;
        for_each_vector([&](std::size_t, Address at) { loaded.push_back(load(at)); });
        return loaded;
    });
}

void Totals::store(mlir::ValueRange totals) const {
    for_each_vector([&](std::size_t index, Address at) { store(totals[index], at); });
}

void Totals::update(Int fresh, llvm::function_ref<mlir::Value(std::size_t, mlir::Value)> update) const {
    auto const pass = [&](bool reads) {
        for_each_vector([&](std::size_t index, Address at) {
            store(update(index, reads ? load(at) : emitter_.zero(unit_.total_type())), at);
        });
        return Values{};
    };
    emitter_.either(fresh, [&] { return pass(false); }, [&] { return pass(true); });
}

void Totals::prefetch(std::int64_t tiles_below, CpuEmitter::Cache cache) const {
    std::int64_t const row_bytes = row_vectors_ * unit_.vector_bytes();
    for (std::int64_t row = 0; row != rows_; ++row) {
        Address const in_row = first_ + stride_ * (tiles_below * rows_ + row);
        for (std::int64_t byte = 0; byte < row_bytes; byte += cache_line_bytes) emitter_.prefetch(in_row + byte, cache);
        emitter_.prefetch(in_row + (row_bytes - 1), cache);
    }
}

namespace {

class TileLoops {
  public:
    /// The strip starts `strip` columns into the tile.
    TileLoops(CpuEmitter &emitter, MultiplyOp::Adaptor op, RegisterTile tile, bool is_bulk, Int strip)
        : emitter_(emitter), op_(op), tile_(tile), unit_(emitter, op.getMultiplier()), schedule_(op.getSchedule()),
          code_(emitter, unit_, tile,
                {emitter.address(op.getA()), static_cast<std::int64_t>(op.getAPitch()),
                 RowForm(unit_.selection, emitter.target(), schedule_.getChunkSteps())},
                emitter.address(op.getB()), emitter.integer(op.getColumn()) + strip),
          totals_(emitter, unit_, tile,
                  emitter.address(op.getSums()) + strip * (unit_.lane_bytes() * unit_.sum_words()),
                  emitter.integer(op.getStride())),
          is_bulk_(is_bulk), unroll_(within_block(unit_.b_form, is_bulk_ ? schedule_.getUnroll() : 1)),
          steps_(emitter.integer(op.getSteps())), fresh_(emitter.integer(op.getFresh())) {}

    void emit() {
        if (unit_.selection.run_steps() == 0)
            sum_directly();
        else if (unit_.scales == ScaleForm::none)
            sum_long_runs();
        else
            sum_blocks();
    }

  private:
    /// A tile that is not the first may be a chunk's only one, and so prefetches as much as it reads.
    std::int64_t prefetched_lines() const {
        if (is_bulk_ || schedule_.getPrefetches() == 0) return schedule_.getPrefetches();
        std::int64_t const step_bytes = ChunkForm(unit_.selection, emitter_.target(), false).stream_bytes();
        return llvm::divideCeil(step_bytes * tile_.vectors * unit_.lanes() / spec::default_panel_columns,
                                cache_line_bytes);
    }

    /// `count` steps from `step`, in straight code. B's step 0 is at `b`.
    Values multiply_steps(Address b, Int step, std::int64_t count, mlir::ValueRange before) {
        Address const ahead = emitter_.address(op_.getAhead()) + step * emitter_.integer(op_.getAdvance());
        // With one tile of rows, what it asks for is read soon. Otherwise it would evict the chunk in use.
        auto const cache = is_bulk_ && schedule_.getTiles().back().rows == tile_.rows ? CpuEmitter::Cache::first
                                                                                      : CpuEmitter::Cache::second;
        for (std::int64_t line = 0; line != prefetched_lines(); ++line)
            emitter_.prefetch(ahead + line * cache_line_bytes, cache);
        return code_.multiply(b, step, count, before);
    }

    Values loop_steps(Address b, Int begin, Int end, std::int64_t unroll, mlir::ValueRange from) {
        return emitter_.fold("step", begin, end, unroll, from, [&](Int step, mlir::ValueRange before) {
            return multiply_steps(b, step, unroll, before);
        });
    }

    /// The instruction adds straight to the totals.
    void sum_directly() {
        Values sums = totals_.start(fresh_);
        if (op_.getColumnSums()) sums = code_.less_a_bias(sums, emitter_.address(op_.getColumnSums()));
        Address const b = code_.codes(steps_.like(0));
        Int early = steps_.like(0);
        if (is_bulk_) {
            // The tile below runs next, and starts by loading its sums.
            emitter_.when(~fresh_, [&] { totals_.prefetch(1, CpuEmitter::Cache::second); });
            // Stores that miss would hold up the next tile's loads, and B would evict lines that were asked for any
            // sooner. On NEON, steps that are not unrolled would lose more than that gains.
            std::int64_t last_steps = unit_.selection.instruction->by_lane ? 0 : 32;
            if (unit_.selection.mixed_group) last_steps = unit_.is_decoded() ? last_steps / unit_.selection.parts() : 0;
            early = round_down(max(steps_ - last_steps, 0), unroll_);
            sums = loop_steps(b, steps_.like(0), early, unroll_, sums);
            emitter_.when(early > 0, [&] { totals_.prefetch(0, CpuEmitter::Cache::first); });
        }
        totals_.store(loop_steps(b, early, steps_, 1, sums));
    }

    /// The runs' sums have the registers, and the totals stay in memory.
    void sum_long_runs() {
        std::int64_t const run_steps = unit_.selection.run_steps();
        Address const b = code_.codes(steps_.like(0));
        if (is_bulk_) totals_.prefetch(0, CpuEmitter::Cache::first);
        emitter_.loop("run", max(steps_, 1), run_steps, [&](Int first) {
            Int const end = min(first + run_steps, steps_);
            Int const early = first + round_down(end - first, unroll_);
            Values sums = loop_steps(b, first, early, unroll_, code_.start_run(first));
            if (unroll_ != 1) sums = loop_steps(b, early, end, 1, sums);
            add_run(totals_, fresh_ & equal(first, 0), sums, first);
        });
    }

    /// The totals stay in registers if there is room beside the block's sums, and else on the stack, where they are
    /// aligned and share no cache set.
    void sum_blocks() {
        std::int64_t const block_steps = unit_.b_form.block_steps;
        auto const sum_block = [&](Int first) {
            Address const b = code_.codes(first);
            return unroll_ == block_steps ? multiply_steps(b, first, unroll_, code_.start_run(first))
                                          : loop_steps(b, first, first + block_steps, unroll_, code_.start_run(first));
        };
        if (is_bulk_) totals_.prefetch(1, CpuEmitter::Cache::second);
        if (holds_totals(tile_, unit_.selection, emitter_.target())) {
            auto const add_block = [&](Int first, mlir::ValueRange before) {
                Values const sums = sum_block(first);
                Values after;
                for (auto const [index, total] : llvm::enumerate(before))
                    after.push_back(code_.add_run(index, total, sums, first));
                return after;
            };
            totals_.store(emitter_.fold("block", steps_, block_steps, totals_.start(fresh_), add_block));
            return;
        }
        std::int64_t const row_bytes = tile_.vectors * unit_.lane_bytes() * unit_.selection.instruction->tile_lanes();
        Totals const waiting(emitter_, unit_, tile_, emitter_.stack_slot(tile_.rows * row_bytes),
                             emitter_.constant(row_bytes));
        waiting.store(totals_.start(fresh_));
        emitter_.loop("block", steps_, block_steps,
                      [&](Int first) { add_run(waiting, emitter_.flag(false), sum_block(first), first); });
        totals_.store(waiting.start(emitter_.flag(false)));
    }

    void add_run(Totals const &totals, Int fresh, Values const &sums, Int first) {
        totals.update(fresh,
                      [&](std::size_t index, mlir::Value total) { return code_.add_run(index, total, sums, first); });
    }

    CpuEmitter &emitter_;
    MultiplyOp::Adaptor op_;
    RegisterTile tile_;
    LaneDot unit_;
    ScheduleAttr schedule_;
    TileSteps code_;
    Totals totals_;
    bool is_bulk_;
    std::int64_t unroll_;
    Int steps_, fresh_;
};

/// Each column is its own A, so squares are summed by the very instructions that would sum its dot with itself.
void add_squares(CpuEmitter &emitter, LaneDot const &unit, llvm::MutableArrayRef<mlir::Value> sums, Address at) {
    spec::Selection const &selection = unit.selection;
    for (mlir::Value b : selection.b_bias ? unit.load_as_a(at, *selection.b) : unit.load_b(at)) {
        // A magnitude suits both a signed operand and an unsigned one, so it needs no bias.
        if (selection.b_bias) b = mlir::math::AbsIOp::create(emitter, unit.typed(b));
        if (selection.a_bias == 0) {
            unit.accumulate(sums, b, b);
            continue;
        }
        mlir::Value const biased = unit.multiply_add(sums[0], emitter.integer(b) + selection.a_bias, b);
        sums[0] =
            emitter.integer(biased) - unit.excess(unit.multiply_add(emitter.zero(unit.sum_type()), unit.ones(), b));
    }
}

} // namespace

void lower_tile(CpuEmitter &emitter, MultiplyOp::Adaptor op, RegisterTile tile) {
    spec::Instruction const &instruction = *op.getMultiplier().getInstruction();
    bool const is_bulk = tile == op.getSchedule().getTiles().front();
    if (!instruction.is_scalable()) {
        TileLoops(emitter, op, tile, is_bulk, emitter.constant(0)).emit();
        return;
    }
    LaneDot const unit(emitter, op.getMultiplier());
    Strips strips{emitter.constant(std::int64_t{tile.vectors} * instruction.tile_lanes()), tile.vectors,
                  unit.stretches(), op.getSums()};
    if (unit.only_multiplies()) strips = strips.grouped(emitter.target());
    tile.vectors = strips.vectors;
    for_each_strip(emitter, instruction, strips,
                   [&](Int strip) { TileLoops(emitter, op, tile, is_bulk, strip).emit(); });
}

void lower_far(CpuEmitter &emitter, MultiplyFarOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    auto const pitch = static_cast<std::int64_t>(op.getAPitch());
    RowForm const form(unit.selection, emitter.target(), op.getChunkSteps());
    Int const stride = emitter.integer(op.getStride());
    emitter.loop("row", emitter.integer(op.getRows()), 1, [&](Int row) {
        emitter.loop("column", emitter.integer(op.getColumns()), unit.lanes(), [&](Int column) {
            TileSteps code(emitter, unit, {1, 1}, {emitter.address(op.getA()) + row * pitch, pitch, form},
                           emitter.address(op.getB()), emitter.integer(op.getColumn()) + column);
            auto const add_block = [&](Int first, mlir::ValueRange before) -> Values {
                Address const b = code.codes(first);
                Values const sums =
                    emitter.fold("step", first, first + unit.b_form.block_steps, 1, code.start_run(first),
                                 [&](Int step, mlir::ValueRange from) { return code.multiply(b, step, 1, from); });
                return {code.add_far_run(before.front(), sums.front(), first)};
            };
            Totals const total(emitter, unit, {1, 1},
                               emitter.address(op.getSums()) + row * stride + column * unit.lane_bytes(), stride);
            total.store(emitter.fold("block", emitter.integer(op.getSteps()), unit.b_form.block_steps,
                                     total.start(emitter.integer(op.getFresh())), add_block));
        });
    });
}

void lower_reduce(CpuEmitter &emitter, ReduceOp::Adaptor op) {
    LaneDot const unit(emitter, op.getMultiplier());
    ChunkForm const &form = unit.b_form;
    auto const vectors = static_cast<unsigned>(op.getVectors());
    Int const steps = emitter.integer(op.getSteps());
    emitter.loop("column", emitter.integer(op.getColumns()), vectors * unit.lanes(), [&](Int column) {
        auto const add_step = [&](Int step, mlir::ValueRange before) {
            Address const first = emitter.address(op.getB()) + step_offset(form, step) + column * form.column_bytes;
            Values after(before);
            for (std::int64_t vector = 0; vector != vectors; ++vector) {
                Address const at = first + vector * unit.lanes() * form.column_bytes;
                auto const sums = llvm::MutableArrayRef(after).slice(vector * unit.sum_words(), unit.sum_words());
                if (op.getSquares())
                    add_squares(emitter, unit, sums, at);
                else
                    unit.accumulate(sums, unit.ones(), unit.load_b(at).front());
            }
            return after;
        };
        std::int64_t const run_steps = unit.selection.run_steps();
        auto const add_run = [&](Int first, mlir::ValueRange before) {
            Values const zeros(vectors, emitter.zero(unit.sum_type()));
            Values after = emitter.fold("step", first, min(first + run_steps, steps), 1, zeros, add_step);
            for (std::int64_t vector = 0; vector != vectors; ++vector) {
                Values const scale = unit.load_b_scale(emitter.address(op.getB()) + first * form.stream_bytes() +
                                                       column + vector * unit.lanes());
                after[vector] = unit.add_run(before[vector], unit.gather(after[vector]), scale, scale);
            }
            return after;
        };
        Address const place = emitter.address(op.getTotals()) + column * (unit.lane_bytes() * unit.sum_words());
        Totals const totals(emitter, unit, {1, vectors}, place, emitter.constant(0));
        Values const initial = totals.start(emitter.integer(op.getFresh()));
        totals.store(run_steps ? emitter.fold("run", steps, run_steps, initial, add_run)
                               : emitter.fold("step", steps, 1, initial, add_step));
    });
}

} // namespace nkjit::cpu
