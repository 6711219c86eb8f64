// A GPU's schedule in words.
#include "compiler/schedule/gpu_explain.hpp"

#include "compiler/schedule/gpu_pipeline.hpp"
#include "compiler/schedule/staged_matrix.hpp"

namespace nkjit {

void explain_instruction(Report &report, GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target) {
    spec::Instruction const &chosen = *schedule.instruction;
    report.choice("instruction", chosen.name, ": ", chosen.products(), " ", chosen.left->name, " products for each ",
                  schedule.uses_matrices() ? "subgroup" : "invocation", ", summed in ", chosen.sum->name);
    report.reason("Of the device's instructions that take every ", problem.a->name, " exactly and suit this form, it ",
                  "does the most at once.");
    if (problem.is_mixed())
        report.reason("Each ", problem.b->name, " is decoded for it", problem.b->block ? ", times its scale." : ".");
    else if (int const shift = operand_shift(chosen, *problem.b); shift != 0)
        report.reason("It gets each value times 2^", shift, ", which is exact, and the sum is scaled back.");
    else if (takes_integers_as_floats(chosen, *problem.b))
        report.reason("Its sums of whole numbers are exact to a depth of ", exact_depth(problem),
                      ", so no span is deeper.");
    else if (problem.b->is_float() && *chosen.left != *problem.b && !target.widens(*problem.b) &&
             !target.has(spec::gpu_unit::fused))
        report.reason(
            "Codes are widened by their bits, since no conversion of the device promises to keep subnormals.");
}

void explain_sums(Report &report, GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target) {
    if (is_compensated(problem)) {
        report.choice("sums", "compensated: each keeps its rounding error beside it");
        report.reason(
            target.has(spec::gpu_unit::fused)
                ? "An FMA rounds once, so one gives each product's error."
                : "A device may round an FMA twice, so each product's error comes from the halves of its factors.");
    }
    if (scaled_block(problem) && folds_scales(*schedule.instruction, *problem.b)) {
        report.choice("scales", "multiplied into the operands, which is exact");
        if (may_meet_far_scales(*schedule.instruction, *problem.b))
            report.reason("A tile with a scale far from 1 is done again, cell by cell.");
    } else if (scaled_block(problem)) {
        unsigned const depth = schedule.sliced ? std::min(problem.b->block, piece_depth(*problem.b)) : problem.b->block;
        report.choice("scales", "applied to the sum of each ", depth, " products");
        report.reason("The two scales meet before they touch the sum, so neither overflows alone.");
    }
    if (!problem.row_needs.squares && !problem.column_needs.squares) return;
    std::string const summed =
        "summed in the same pass, by " + std::string(squaring_instruction(schedule, problem, target).name);
    if (problem.row_needs.squares) report.choice("row norms", summed);
    if (problem.column_needs.squares)
        report.choice("column norms", squares_columns(problem) ? summed : "read from the pack");
}

namespace {

void explain_workgroup(Report &report, GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target) {
    Extent const tile = schedule.tile();
    report.choice("workgroup", schedule.invocations(target), " of at most ", target.device().invocations,
                  " invocations");
    if (schedule.sliced) {
        report.choice("form", "sliced: ", tile.columns, " columns, each in ", schedule.workers.rows,
                      " slices of depth");
        report.reason(problem.kind == Problem::Kind::pack ? "A pack reads" : "So few rows read",
                      " each piece of B once, so it is not staged. Slices keep many loads in flight.");
        return;
    }
    report.choice("form", "staged: a tile of ", tile.rows, " x ", tile.columns, " cells, ", schedule.chunk_depth,
                  " deep at a time");
    report.reason("A chunk is decoded once into workgroup memory, while the next is on its way to registers.");
    report.choice("registers", schedule.each.rows, " x ", schedule.each.columns,
                  schedule.uses_matrices() ? " fragments for each of " : " sums for each of ", schedule.workers.rows,
                  " x ", schedule.workers.columns, schedule.uses_matrices() ? " subgroups" : " invocations");
    report.reason("It is halved from the largest that stays in registers until it suits the shape and the memory.");
}

} // namespace

std::string explain(GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target) {
    Report report;
    report.choice("device", describe(target.device()));
    if (Pipeline const *pipeline = schedule.pipeline())
        pipeline->explain(report, schedule, problem, target);
    else {
        explain_instruction(report, schedule, problem, target);
        explain_sums(report, schedule, problem, target);
        explain_workgroup(report, schedule, problem, target);
    }
    report.choice("memory", schedule.workgroup_bytes(problem), " of ", target.device().workgroup_bytes,
                  " bytes of workgroup memory");
    if (problem.kind == Problem::Kind::product) {
        Extent const tile = schedule.tile();
        double const bytes = (tile.rows * problem.a->bits + tile.columns * problem.b->bits) / 8.0;
        report.choice("intensity", std::setprecision(3), 2.0 * tile.count() / bytes,
                      " operations for each byte loaded");
    }
    report.choice("span", schedule.depth_span(), " deep in one launch");
    report.reason("Drivers end an invocation that runs too long, so a deeper grid runs again and adds to its sums.");
    if (schedule.may_repeat(problem) &&
        (is_compensated(problem) || !waits_in_c(problem) || problem.row_needs.squares || squares_columns(problem)))
        report.reason("Norms, and sums that C cannot hold, wait between launches in memory that the stream lends.");
    if (problem.searches)
        report.choice("search", "cells that reach the worst of their row are merged after each window of columns");
    if (problem.banded) report.choice("band", "workgroups outside it end at once; those across it mask their stores");
    return report.text();
}

} // namespace nkjit
