// One register tile that visits several panels in turn, a few steps at a time. Its sums wait in the first-level cache.
#include "compiler/passes/cpu/register_tile.hpp"
#include "compiler/passes/cpu/tile_steps.hpp"

namespace nkjit::cpu {
namespace {

/// The tile at some columns of one panel.
struct Visit {
    TileSteps code;
    Totals totals, runs;
    Int offset; // Of its panel from the first.
    Int column;
};

class StreamLoops {
  public:
    StreamLoops(CpuEmitter &emitter, MultiplyStreamsOp::Adaptor op)
        : emitter_(emitter), op_(op), unit_(emitter, op.getMultiplier()), schedule_(op.getSchedule()),
          tile_(schedule_.getTiles().front()), unroll_(within_block(unit_.b_form, schedule_.getUnroll())),
          a_{emitter.address(op.getA()), static_cast<std::int64_t>(op.getAPitch()),
             RowForm(unit_.selection, emitter.target(), schedule_.getChunkSteps())} {}

    void emit() {
        emitter_.when(emitter_.integer(op_.getFresh()), [&] { visit_all([&](Visit &visit) { clear(visit); }); });
        Int const steps = emitter_.integer(op_.getSteps());
        std::int64_t const run_steps = unit_.selection.run_steps();
        if (run_steps == 0)
            take_turns(steps.like(0), steps, &Visit::totals);
        else
            emitter_.loop("run", steps, run_steps, [&](Int first) { sum_run(first, min(first + run_steps, steps)); });
    }

  private:
    void visit_all(llvm::function_ref<void(Visit &)> body) {
        constexpr std::int64_t panel_columns = spec::default_panel_columns;
        std::int64_t const total_bytes = unit_.lane_bytes() * unit_.sum_words();
        Int const stride = emitter_.constant(schedule_.getStreams() * panel_columns * total_bytes);
        emitter_.loop("column", emitter_.constant(panel_columns), tile_.vectors * unit_.lanes(), [&](Int column) {
            emitter_.loop("stream", emitter_.integer(op_.getPanels()), 1, [&](Int stream) {
                Int const offset = stream * emitter_.integer(op_.getApart());
                Int const place = (stream * panel_columns + column) * total_bytes;
                Visit visit{{emitter_, unit_, tile_, a_, emitter_.address(op_.getB()) + offset, column},
                            {emitter_, unit_, tile_, emitter_.address(op_.getSums()) + place, stride},
                            {emitter_, unit_, tile_, emitter_.address(op_.getRuns()) + place, stride},
                            offset,
                            column};
                body(visit);
            });
        });
    }

    void clear(Visit const &visit) {
        Values totals = visit.totals.start(emitter_.flag(true));
        if (op_.getColumnSums())
            totals = visit.code.less_a_bias(totals, emitter_.address(op_.getColumnSums()) + visit.offset);
        visit.totals.store(totals);
    }

    Values load_sums(Totals const &from) {
        Values sums = from.start(emitter_.flag(false));
        for (mlir::Value &sum : sums) sum = emitter_.bitcast(sum, unit_.sum_type());
        return sums;
    }

    /// A pass reads a strip of its panel, but asks for its share of what is to come in the order of memory.
    Values pass(Visit const &visit, Int step, std::int64_t count, mlir::ValueRange sums) {
        constexpr std::int64_t lead = 2048;
        std::int64_t const step_bytes = unit_.b_form.stream_bytes();
        Address const ahead = emitter_.address(op_.getB()) + visit.offset +
                              (step * step_bytes + visit.column * (count * step_bytes / spec::default_panel_columns));
        for (std::int64_t line = 0; count == unroll_ && line != schedule_.getPrefetches(); ++line)
            emitter_.prefetch(ahead + (lead + line * cache_line_bytes), CpuEmitter::Cache::first);
        return visit.code.multiply(visit.code.codes(step), step, count, sums);
    }

    void take_turns(Int begin, Int end, Totals Visit::*sums) {
        auto const turns = [&](Int from, Int to, std::int64_t count) {
            emitter_.loop("step", from, to, from.like(count), [&](Int step) {
                visit_all([&](Visit &visit) { (visit.*sums).store(pass(visit, step, count, load_sums(visit.*sums))); });
            });
        };
        bool const has_rest = unroll_ != 1 && unit_.b_form.block_steps == 0;
        Int const early = has_rest ? begin + round_down(end - begin, unroll_) : end;
        turns(begin, early, unroll_);
        if (has_rest) turns(early, end, 1);
    }

    void sum_run(Int first, Int end) {
        bool const is_one_pass = unroll_ == unit_.b_form.block_steps;
        if (!is_one_pass) {
            visit_all([&](Visit &visit) { visit.runs.store(visit.code.start_run(first)); });
            take_turns(first, end, &Visit::runs);
        }
        visit_all([&](Visit &visit) {
            Values const sums =
                is_one_pass ? pass(visit, first, unroll_, visit.code.start_run(first)) : load_sums(visit.runs);
            visit.totals.update(emitter_.flag(false), [&](std::size_t index, mlir::Value total) {
                return visit.code.add_run(index, total, sums, first);
            });
        });
    }

    CpuEmitter &emitter_;
    MultiplyStreamsOp::Adaptor op_;
    LaneDot unit_;
    ScheduleAttr schedule_;
    RegisterTile tile_;
    std::int64_t unroll_;
    TileRows a_;
};

} // namespace

void lower_streams(CpuEmitter &emitter, MultiplyStreamsOp::Adaptor op) { StreamLoops(emitter, op).emit(); }

} // namespace nkjit::cpu
