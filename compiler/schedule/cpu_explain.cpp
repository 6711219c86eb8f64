// A schedule in words.
#include "compiler/schedule/cpu_explain.hpp"

#include "compiler/schedule/cpu_schedule.hpp"
#include "compiler/schedule/cpu_scratch.hpp"
#include "compiler/schedule/report.hpp"
#include "ir/spec/cpu_instructions.hpp"
#include "ir/spec/launch.hpp"

namespace nkjit {
namespace {

std::string_view code_or_operand(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    if (!schedule.decode_b) return problem.b->name;
    return goes_through_f16(schedule.selection, target) ? spec::f16.name : schedule.selection.b_operand().name;
}

bool architecture_has(spec::Instruction const &instruction, CpuTarget const &target) {
    return std::ranges::any_of(spec::capabilities, [&](spec::Capability const &capability) {
        return capability.architecture == target.capability().architecture && capability.has(instruction.needs);
    });
}

void explain_instruction(Report &report, CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    spec::Instruction const &chosen = schedule.instruction();
    report.choice("instruction", nkjit::describe(chosen));
    report.reason("It takes every ", problem.a->name, " exactly, and does ", chosen.products_per_issue(),
                  " products for each instruction issued.");
    for (spec::Instruction const &other : spec::instructions) {
        if (&other == &chosen ||
            !spec::fit(other, *problem.a, *problem.b, *problem.sum, schedule.selection.mixed_group))
            continue;
        if (!architecture_has(other, target)) continue;
        if (other.is_matrix() && !chosen.is_matrix() && target.capability().has(other.needs))
            report.reason(other.name, " would do ", other.products_per_issue(), ", but only with more rows.");
        else if (target.capability().has(other.needs))
            report.reason(other.name, " would do ", other.products_per_issue(), ".");
        else if (other.products_per_issue() > chosen.products_per_issue())
            report.reason(other.name, " would do ", other.products_per_issue(), ", but ", target.capability().name,
                          " lacks it.");
    }
    if (int const bias = schedule.selection.a_bias)
        report.reason("Its operands differ in sign, so A is offset by ", bias, " and B's column sums undo that.");
    if (int const bias = schedule.selection.b_bias)
        report.reason("Its operands differ in sign, so B is offset by ", bias, " and A's sums undo that.");
    if (schedule.selection.takes_wholes())
        report.reason("Times ", 1U << problem.b->whole_shift(), ", every ", problem.b->name,
                      " code is a whole number.");
    if (schedule.selection.mixed_group)
        report.reason("Each ", problem.b->name, " is decoded to ", chosen.right->name,
                      problem.b->block ? ", times its block's scale." : ".");
    if (schedule.selection.is_compensated())
        report.reason("Each sum carries its rounding error, at 8 instructions for one.");
}

void explain_runs(Report &report, spec::Selection const &selection) {
    if (selection.run_steps() == 0) return;
    report.choice("run", selection.run_steps() * selection.group(),
                  " deep, summed from zero and then added to the total");
    if (selection.b->block)
        report.reason("It is one block, which has one scale in A and one in B.");
    else if (selection.instruction->partial)
        report.reason("The instruction's partial sums are ", selection.instruction->partial->name,
                      ", and must not wrap.");
    else
        report.reason("Its length is fixed, so that no blocking changes a bit.");
}

void explain_tiles(Report &report, CpuSchedule const &schedule, CpuTarget const &target) {
    RegisterTile const bulk = schedule.tiles.front();
    if (schedule.instruction().is_matrix()) {
        report.choice("tile", bulk.rows, " x ", bulk.vectors * schedule.lanes(), " cells, cut to size at the edges");
        report.reason("Its sums are in the matrix unit, and vectors only prepare its operands and finish its sums.");
        return;
    }
    unsigned const sums = bulk.rows * bulk.vectors;
    report.choice("tile", bulk.rows, " x ", bulk.vectors, " vectors: ", bulk.rows, " x ",
                  bulk.vectors * schedule.instruction().tile_lanes(), " cells");
    if (schedule.instruction().is_scalable())
        report.reason("Vectors of ", spec::most_stretch * schedule.instruction().vector_bits(),
                      " bits or more cover them at once, and shorter ones in several strips.");
    report.reason("A step is ", bulk.rows + bulk.vectors, " loads for ", sums,
                  " multiplies, whose sums do not wait for each other.");
    if (schedule.unroll > 1 && schedule.streams == 1)
        report.reason("That is so short that its loop does ", schedule.unroll, " steps a pass.");
    std::string edges;
    for (RegisterTile const tile : schedule.tiles)
        if (tile != bulk) edges += " " + std::to_string(tile.rows) + "x" + std::to_string(tile.vectors);
    if (!edges.empty()) report.reason("Edges take smaller tiles, so that few lanes idle:", edges, ".");
    report.choice("registers", registers_used(bulk, schedule.selection), " of ", target.registers().vector_registers,
                  ", each of ", target.registers().vector_bits, " bits; ", sums, " hold sums");
}

void explain_streams(Report &report, CpuSchedule const &schedule) {
    unsigned const turn = schedule.selection.block() ? schedule.selection.run_steps() : schedule.unroll;
    report.choice("streams", schedule.streams, " panels side by side, ", turn, " steps of each in turn");
    report.reason("So few rows wait for memory, which gives several streams faster than one.");
    report.reason("Between turns the raw sums wait in scratch.");
}

void explain_blocking(Report &report, CpuSchedule const &schedule, Problem const &problem, CpuScratch const &scratch) {
    report.choice("loops", "block of rows, block of depth, panel of ", spec::default_panel_columns,
                  " columns, chunk, tile");
    report.choice("chunk", schedule.chunk_depth(), " deep; ",
                  schedule.chunk_steps * schedule.layout().step_bytes(*problem.b), " bytes of B");
    report.reason("It stays in cache for every tile of the block. Between chunks the raw sums wait in ",
                  scratch.parks_in_c ? "C."
                  : problem.searches ? "scratch, since a search writes no matrix."
                                     : "scratch, since C has no cells of their size.");
    report.choice("block", "A as ", schedule.selection.a_operand().name, ", in scratch: ", scratch.least_slots(),
                  " chunks of a row, or more with a workspace");
    report.reason("B is read once for each block, so a block gives up depth before it has fewer than ",
                  schedule.block_rows, " rows.");
}

void explain_reading(Report &report, CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    report.choice("B", "read as ", code_or_operand(schedule, problem, target),
                  problem.layout && !schedule.decode_b ? " from the pack" : " from scratch");
    if (!problem.layout) report.reason("It is not packed, so each chunk is interleaved as it is needed.");
    if (schedule.decode_b) report.reason("Decoding it costs several instructions, so the tiles share the work.");
    if (schedule.prefetches)
        report.reason("Each pass of a tile's loop prefetches ", schedule.prefetches,
                      " of the cache lines to come, to keep memory busy.");
    if (problem.row_needs.squares || problem.column_needs.squares)
        report.choice("norms", "A's once for a block, and B's ",
                      problem.layout ? "from the pack" : "as it is interleaved");
    if (problem.searches) {
        report.choice("search", "each panel's cells are compared with the worst that their row keeps");
        report.reason("Few reach it, and only those go into the row's heap.");
    }
    if (problem.banded) report.choice("band", "tiles outside it are skipped; those across it go through a buffer");
}

} // namespace

std::string describe(spec::Instruction const &instruction) {
    spec::InstructionShape const &shape = instruction.shape;
    std::string const columns = std::to_string(shape.columns);
    return std::string(instruction.name) + ": " +
           (instruction.is_matrix() ? std::to_string(shape.rows) + " x " + columns + " cells" : columns + " lanes") +
           ", each adding " + std::to_string(shape.depth * shape.steps) + " " + std::string(instruction.left->name) +
           " x " + std::string(instruction.right->name) + " to a sum in " + std::string(instruction.sum->name);
}

std::string explain(CpuSchedule const &schedule, Problem const &problem, CpuTarget const &target) {
    Report report;
    CpuScratch const scratch(schedule, problem, target);
    explain_instruction(report, schedule, problem, target);
    explain_runs(report, schedule.selection);
    if (problem.kind == Problem::Kind::pack) {
        report.choice("layout", "panels of ", spec::default_panel_columns, " columns, in groups of ", schedule.group());
        report.reason("A group is what one lane loads, so a product loads B with no shuffle.");
        report.choice("chunk", schedule.chunk_depth(), " deep, transposed ", scratch.transposed_rows,
                      " rows at a time");
        report.reason("It is still in the first-level cache when the instruction sums its norms.");
    } else {
        explain_tiles(report, schedule, target);
        if (schedule.streams > 1)
            explain_streams(report, schedule);
        else
            explain_blocking(report, schedule, problem, scratch);
        explain_reading(report, schedule, problem, target);
    }
    return report.text();
}

} // namespace nkjit
