#include "compiler/passes/cpu/register_tile.hpp"

#include <mlir/Dialect/Math/IR/Math.h>

namespace nkjit::cpu {

void Totals::for_each_vector(llvm::function_ref<void(std::size_t, Address)> visit) const {
    for (std::int64_t row = 0; row != rows_; ++row) {
        Address const in_row = first_ + stride_ * row;
        for (std::int64_t vector = 0; vector != row_vectors_; ++vector)
            visit(row * row_vectors_ + vector, in_row + vector * unit_.vector_bytes());
    }
}

Values Totals::start(Int fresh) const {
    auto const zeros = [&] { return Values(rows_ * row_vectors_, emitter_.zero(unit_.total_type())); };
    return emitter_.either(fresh, zeros, [&] {
        Values loaded;
        for_each_vector([&](std::size_t, Address at) { loaded.push_back(emitter_.load(unit_.total_type(), at)); });
        return loaded;
    });
}

void Totals::store(mlir::ValueRange totals) const {
    for_each_vector([&](std::size_t index, Address at) { emitter_.store(totals[index], at); });
}

void Totals::update(Int fresh, llvm::function_ref<mlir::Value(std::size_t, mlir::Value)> update) const {
    auto const pass = [&](bool reads) {
        for_each_vector([&](std::size_t index, Address at) {
            mlir::Type const type = unit_.total_type();
            emitter_.store(update(index, reads ? emitter_.load(type, at) : emitter_.zero(type)), at);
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
    TileLoops(CpuEmitter &emitter, MultiplyOp::Adaptor op, RegisterTile tile)
        : emitter_(emitter), op_(op), tile_(tile), unit_(emitter, op.getMultiplier()), schedule_(op.getSchedule()),
          a_form_(unit_.selection, emitter.target(), schedule_.getChunkSteps()),
          totals_(emitter, unit_, tile, emitter.address(op.getSums()), emitter.integer(op.getStride())),
          is_bulk_(tile == schedule_.getTiles().front()), unroll_(is_bulk_ ? schedule_.getUnroll() : 1),
          steps_(emitter.integer(op.getSteps())), fresh_(emitter.integer(op.getFresh())),
          column_(emitter.integer(op.getColumn())) {}

    void emit() {
        if (unit_.selection.run_steps() == 0)
            sum_directly();
        else if (unit_.scales == ScaleForm::none)
            sum_long_runs();
        else
            sum_blocks();
    }

  private:
    Address a_row(std::int64_t row) {
        return emitter_.address(op_.getA()) + row * static_cast<std::int64_t>(op_.getAPitch());
    }

    /// A tile that is not the first may be a chunk's only one, and so prefetches as much as it reads.
    std::int64_t prefetched_lines() const {
        if (is_bulk_ || schedule_.getPrefetches() == 0) return schedule_.getPrefetches();
        std::int64_t const step_bytes = ChunkForm(unit_.selection, emitter_.target(), false).stream_bytes();
        return llvm::divideCeil(step_bytes * tile_.vectors * unit_.lanes() / spec::default_panel_columns,
                                cache_line_bytes);
    }

    void multiply_step(Address a, Address b, Values &sums) {
        auto const load_a = [&](std::int64_t row, std::int64_t part) {
            return unit_.load_a(a + (row * static_cast<std::int64_t>(op_.getAPitch()) + part * a_form_.plane_bytes));
        };
        auto const load_b = [&](std::int64_t vector) {
            return unit_.load_b(b + vector * unit_.lanes() * unit_.b_form.column_bytes);
        };
        auto const cell = [&](std::int64_t row, std::int64_t vector) {
            return llvm::MutableArrayRef(sums).slice((row * tile_.vectors + vector) * unit_.sum_words(),
                                                     unit_.sum_words());
        };
        std::int64_t const parts = unit_.selection.parts();
        if (unit_.selection.unpacks() && !schedule_.getDecodeB()) {
            // A vector's parts are used up before the next is decoded, or they would not fit in the registers.
            for (std::int64_t vector = 0; vector != tile_.vectors; ++vector) {
                Values const columns = load_b(vector);
                for (std::int64_t part = 0; part != parts; ++part)
                    for (std::int64_t row = 0; row != tile_.rows; ++row)
                        unit_.accumulate(cell(row, vector), load_a(row, part), columns[part]);
            }
            return;
        }
        for (std::int64_t part = 0; part != parts; ++part) {
            Values columns;
            for (std::int64_t row = 0; row != tile_.rows; ++row) {
                mlir::Value const in_row = load_a(row, part);
                for (std::int64_t vector = 0; vector != tile_.vectors; ++vector) {
                    if (row == 0) columns.push_back(load_b(vector)[part]);
                    unit_.accumulate(cell(row, vector), in_row, columns[vector]);
                }
            }
        }
    }

    /// `count` steps from `step`, in straight code. B's step 0 is at `b`.
    Values multiply_steps(Address b, Int step, std::int64_t count, mlir::ValueRange before) {
        Address const ahead = emitter_.address(op_.getAhead()) + step * emitter_.integer(op_.getAdvance());
        for (std::int64_t line = 0; line != prefetched_lines(); ++line)
            emitter_.prefetch(ahead + line * cache_line_bytes, CpuEmitter::Cache::second);
        Address const in_a = a_row(0) + step * unit_.lane_bytes();
        Address const in_b = b + step * unit_.b_form.step_bytes;
        Values sums(before);
        for (std::int64_t copy = 0; copy != count; ++copy)
            multiply_step(in_a + copy * unit_.lane_bytes(), in_b + copy * unit_.b_form.step_bytes, sums);
        return sums;
    }

    Values loop_steps(Address b, Int begin, Int end, std::int64_t unroll, mlir::ValueRange from) {
        return emitter_.fold("step", begin, end, unroll, from, [&](Int step, mlir::ValueRange before) {
            return multiply_steps(b, step, unroll, before);
        });
    }

    Address b_codes() { return emitter_.address(op_.getB()) + column_ * unit_.b_form.column_bytes; }

    void take_out_a_bias(Values &totals) {
        for (std::int64_t vector = 0; vector != tile_.vectors; ++vector) {
            Address const at =
                emitter_.address(op_.getColumnSums()) + column_ * unit_.lane_bytes() + vector * unit_.vector_bytes();
            Int const excess = unit_.excess(emitter_.load(unit_.total_type(), at));
            for (std::size_t index = vector; index < totals.size(); index += tile_.vectors)
                totals[index] = emitter_.integer(totals[index]) - excess;
        }
    }

    /// The instruction adds straight to the totals.
    void sum_directly() {
        Values sums = totals_.start(fresh_);
        if (op_.getColumnSums()) take_out_a_bias(sums);
        Address const b = b_codes();
        Int early = steps_.like(0);
        if (is_bulk_) {
            // The tile below runs next, and starts by loading its sums.
            emitter_.when(~fresh_, [&] { totals_.prefetch(1, CpuEmitter::Cache::second); });
            // Stores that miss would hold up the next tile's loads, and B would evict lines that were asked for any
            // sooner.
            constexpr std::int64_t last_steps = 32;
            early = round_down(max(steps_ - last_steps, 0), unroll_);
            sums = loop_steps(b, steps_.like(0), early, unroll_, sums);
            emitter_.when(early > 0, [&] { totals_.prefetch(0, CpuEmitter::Cache::first); });
        }
        totals_.store(loop_steps(b, early, steps_, 1, sums));
    }

    /// Row `row`'s word in `plane`, for the run that starts at `step`.
    Address run_word(std::int64_t row, std::int64_t plane, Int step) {
        return a_row(row) + plane + step / unit_.selection.run_steps() * unit_.lane_bytes();
    }

    /// Sums that the instruction keeps whole start at their correction, which then costs no addition.
    bool starts_corrected() const { return unit_.selection.b_bias && !unit_.selection.instruction->partial; }

    Values start_run(Int step) {
        Values sums;
        for (std::int64_t row = 0; row != tile_.rows; ++row)
            sums.append(tile_.vectors, starts_corrected() ? unit_.load_a(run_word(row, a_form_.corrections, step))
                                                          : emitter_.zero(unit_.sum_type()));
        return sums;
    }

    mlir::Value finish_run(mlir::Value sums, std::int64_t row, Int step) {
        mlir::Value const gathered = unit_.gather(sums);
        if (!unit_.selection.b_bias || starts_corrected()) return gathered;
        return emitter_.add(gathered, unit_.load_a(run_word(row, a_form_.corrections, step)));
    }

    /// The runs' sums have the registers, and the totals stay in memory.
    void sum_long_runs() {
        std::int64_t const run_steps = unit_.selection.run_steps();
        Address const b = b_codes();
        if (is_bulk_) totals_.prefetch(0, CpuEmitter::Cache::first);
        emitter_.loop("run", max(steps_, 1), run_steps, [&](Int first) {
            Int const end = min(first + run_steps, steps_);
            Int const early = first + round_down(end - first, unroll_);
            Values sums = loop_steps(b, first, early, unroll_, start_run(first));
            if (unroll_ != 1) sums = loop_steps(b, early, end, 1, sums);
            totals_.update(fresh_ & equal(first, 0), [&](std::size_t index, mlir::Value total) {
                return unit_.add_run(
                    total, finish_run(sums[index], static_cast<std::int64_t>(index / tile_.vectors), first), {}, {});
            });
        });
    }

    /// The totals stay in registers if there is room beside the block's sums.
    void sum_blocks() {
        ChunkForm const &form = unit_.b_form;
        std::int64_t const unroll = std::min(unroll_, form.block_steps);
        bool const in_registers = holds_totals(tile_, unit_.selection, emitter_.target());
        auto const add_block = [&](Int first, mlir::ValueRange before) {
            Address const b = b_codes() + (first / form.block_steps + 1) * form.block_scale_bytes;
            Values const sums = unroll == form.block_steps
                                    ? multiply_steps(b, first, unroll, start_run(first))
                                    : loop_steps(b, first, first + form.block_steps, unroll, start_run(first));
            Address const b_scales =
                emitter_.address(op_.getB()) + column_ * form.scale_column_bytes + first * form.stream_bytes();
            llvm::SmallVector<Values> columns;
            Values in_row;
            auto const add = [&](std::size_t index, mlir::Value total) {
                std::int64_t const row = static_cast<std::int64_t>(index) / tile_.vectors;
                std::int64_t const vector = static_cast<std::int64_t>(index) % tile_.vectors;
                if (row == 0)
                    columns.push_back(unit_.load_b_scale(b_scales + vector * unit_.lanes() * form.scale_column_bytes));
                if (vector == 0) in_row = a_scale(row, first);
                return unit_.add_run(total, finish_run(sums[index], row, first), in_row, columns[vector]);
            };
            Values after;
            for (auto const [index, total] : llvm::enumerate(before)) after.push_back(add(index, total));
            if (!in_registers) totals_.update(emitter_.flag(false), add);
            return after;
        };
        if (is_bulk_) totals_.prefetch(1, CpuEmitter::Cache::second);
        if (in_registers) {
            totals_.store(emitter_.fold("block", steps_, form.block_steps, totals_.start(fresh_), add_block));
            return;
        }
        emitter_.when(fresh_, [&] { totals_.store(totals_.start(emitter_.flag(true))); });
        emitter_.loop("block", steps_, form.block_steps, [&](Int first) { add_block(first, {}); });
    }

    Values a_scale(std::int64_t row, Int step) {
        Values words;
        for (std::int64_t word = 0; word != scale_words(unit_.scales); ++word) {
            Address const at = run_word(row, a_form_.scales + word * a_form_.run_plane_bytes, step);
            words.push_back(emitter_.splat(emitter_.load(emitter_.getF32Type(), at), unit_.total_type()));
        }
        return words;
    }

    CpuEmitter &emitter_;
    MultiplyOp::Adaptor op_;
    RegisterTile tile_;
    LaneDot unit_;
    ScheduleAttr schedule_;
    RowForm a_form_;
    Totals totals_;
    bool is_bulk_;
    std::int64_t unroll_;
    Int steps_, fresh_, column_;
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

void lower_tile(CpuEmitter &emitter, MultiplyOp::Adaptor op, RegisterTile tile) { TileLoops(emitter, op, tile).emit(); }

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
