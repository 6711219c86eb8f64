#include "compiler/schedule/cpu_attention.hpp"

#include "compiler/schedule/cpu_attention_scratch.hpp"
#include "compiler/schedule/cpu_explain.hpp"
#include "compiler/schedule/report.hpp"
#include "ir/spec/cpu_instructions.hpp"

namespace nkjit {
namespace {

constexpr unsigned tile_rows = 6, most_tile_rows = 12;

using Fit = std::optional<spec::Selection> (*)(spec::Instruction const &, spec::Dtype const &);

spec::Selection fastest(Fit fit, spec::Dtype const &dtype, CpuTarget const &target, bool with_matrices = true) {
    spec::Selection best;
    for (spec::Instruction const &instruction : spec::instructions) {
        if (!target.capability().has(instruction.needs) || (instruction.is_matrix() && !with_matrices)) continue;
        if (best.instruction && best.instruction->products_per_issue() >= instruction.products_per_issue()) continue;
        best = fit(instruction, dtype).value_or(best);
    }
    return best;
}

/// The widest tile of so many rows with at most `sums` vectors. It divides a page.
RegisterTile widest_tile(unsigned rows, unsigned sums, std::int64_t lanes) {
    return {rows, std::min(std::bit_floor(sums / rows), static_cast<unsigned>(spec::page_keys / lanes))};
}

std::string find_fault(RegisterTile tile, CpuAttentionSchedule const &schedule, CpuTarget const &target) {
    if (schedule.on_matrices()) {
        bool const fits =
            tile.rows != 0 && tile.rows <= matrix_rows && tile.vectors * schedule.lanes() == spec::page_keys;
        return fits ? "" : "a matrix unit's tile has 1 to " + std::to_string(matrix_rows) + " rows, and a page's width";
    }
    if (tile.rows == 0 || tile.rows > most_tile_rows)
        return "a tile has 1 to " + std::to_string(most_tile_rows) + " rows";
    if (!std::has_single_bit(tile.vectors) || tile.vectors * schedule.lanes() > spec::page_keys)
        return "a tile's width must divide a page of " + std::to_string(spec::page_keys) + " keys";
    if (tile.rows * tile.vectors >= target.registers().vector_registers)
        return "a tile's sums must leave some of the " + std::to_string(target.registers().vector_registers) +
               " registers";
    return "";
}

} // namespace

std::optional<spec::Selection> fit_mix(spec::Instruction const &instruction, spec::Dtype const &dtype) {
    spec::Dtype const &operand = *instruction.left;
    bool const is_exact = dtype.is_float() ? operand.holds(dtype) : dtype.bits <= operand.mantissa_bits + 1;
    // Gradients need the whole range of an f32. f16 has none, and its weights are worth rounding for a true dot.
    bool const is_f16_dot = dtype == spec::f16 && instruction.issues == 1 && !instruction.widens;
    bool const has_range = operand.exponent_bits >= spec::f32.exponent_bits || is_f16_dot;
    if (*instruction.sum != spec::f32 || !is_exact || !has_range) return std::nullopt;
    if (instruction.widens && operand != dtype) return std::nullopt; // An FMA is as fast, and rounds no weight.
    return spec::fit(instruction, operand, operand, spec::f32);
}

std::optional<spec::Selection> fit_scores(spec::Instruction const &instruction, spec::Dtype const &dtype) {
    if (dtype.is_float() && *instruction.left == dtype) return spec::fit(instruction, dtype, dtype, spec::f32);
    if (instruction.sum->is_float()) return fit_mix(instruction, dtype);
    if (dtype.is_float() || instruction.partial || instruction.counts_bits()) return std::nullopt;
    // Queries keep their sign. If the other operand has none, the keys are offset.
    if (!instruction.right->is_signed_integer()) return std::nullopt;
    return spec::fit(instruction, *instruction.right, *instruction.left, spec::i32);
}

bool reads_in_place(AttentionProblem const &problem, spec::Selection const &unit) {
    return !problem.gradients && problem.depth != 0 && unit.b->bits == problem.dtype->bits &&
           !unit.instruction->is_matrix();
}

CpuAttentionSchedule choose_schedule(AttentionProblem const &problem, CpuTarget const &target) {
    Fit const fit_queries = problem.is_mixed ? fit_mix : fit_scores;
    CpuAttentionSchedule schedule{fastest(fit_queries, *problem.dtype, target),
                                  fastest(fit_mix, *problem.dtype, target)};
    if (schedule.scores.instruction->is_matrix() != schedule.on_matrices())
        schedule = {fastest(fit_queries, *problem.dtype, target, /*with_matrices=*/false),
                    fastest(fit_mix, *problem.dtype, target, /*with_matrices=*/false)};
    if (schedule.on_matrices()) {
        schedule.tile = {matrix_rows, static_cast<unsigned>(spec::page_keys / schedule.lanes())};
        return schedule;
    }
    unsigned const registers = target.registers().vector_registers;
    schedule.tile = widest_tile(tile_rows, registers * 3 / 4, schedule.mix.instruction->tile_lanes());
    // Decoding takes the other registers.
    if (!problem.gradients && problem.expected_rows > 0 && problem.expected_rows < tile_rows)
        schedule.streaming = widest_tile(static_cast<unsigned>(problem.expected_rows), registers * 5 / 8,
                                         schedule.mix.instruction->tile_lanes());
    return schedule;
}

std::string find_fault(CpuAttentionSchedule const &schedule, AttentionProblem const &problem, CpuTarget const &target) {
    for (spec::Instruction const *instruction : {schedule.scores.instruction, schedule.mix.instruction})
        if (!target.capability().has(instruction->needs))
            return std::string(target.capability().name) + " lacks " + std::string(instruction->name);
    if (schedule.scores.instruction->vector_bits() != target.registers().vector_bits ||
        schedule.mix.instruction->vector_bits() != target.registers().vector_bits)
        return "both instructions must be as wide as the target's registers";
    if (problem.gradients && schedule.scores.instruction != schedule.mix.instruction)
        return "gradients use one instruction throughout";
    if (schedule.scores.instruction->is_matrix() != schedule.on_matrices())
        return "both instructions must be a matrix unit's, or neither";
    if (schedule.streaming == RegisterTile{}) return find_fault(schedule.tile, schedule, target);
    if (problem.gradients) return "gradients have one tile";
    if (schedule.on_matrices()) return "a matrix unit has one tile";
    std::string const fault = find_fault(schedule.tile, schedule, target);
    return fault.empty() ? find_fault(schedule.streaming, schedule, target) : fault;
}

std::string explain(CpuAttentionSchedule const &schedule, AttentionProblem const &problem, CpuTarget const &) {
    Report report;
    report.choice("scores", nkjit::describe(*schedule.scores.instruction));
    report.reason("It is the fastest that takes every ", problem.dtype->name, " exactly",
                  problem.dtype->block ? ", times its block's scale." : ".");
    if (!schedule.scores.b->is_float() && !schedule.scores.b->is_signed_integer())
        report.reason("Its operands differ in sign, so the keys are offset and each query's sum undoes that.");
    report.choice("mix", nkjit::describe(*schedule.mix.instruction));
    if (*schedule.mix.a != spec::f32)
        report.reason("Weights are rounded to ", schedule.mix.a->name, ", and summed before that.");
    report.choice("tile", schedule.tile.rows, " rows x ", schedule.tile.vectors, " vectors");
    report.reason("A row is one head of one token, so the heads of a group share each read of a page.");

    auto const scratch_at = [&](std::int64_t depth) { return AttentionScratch(schedule, problem, depth); };
    auto const scratch = scratch_at(problem.depth ? problem.depth : static_cast<std::int64_t>(spec::max_head_depth));
    report.choice("block", scratch.rows, problem.depth ? "" : " or more", " rows x ",
                  problem.gradients ? spec::page_keys : block_keys, " keys");
    report.reason("As many rows as ", spec::least_scratch_bytes >> 10, " KiB of stack hold at the head's depth.");
    report.reason("Tiles outside the band are skipped, and only rows that cross it are masked.");
    report.choice("chunk", scratch.chunk_columns, " columns x ", scratch.chunk_steps,
                  " steps, decoded once for a block");
    if (problem.gradients) report.reason("Five products share one pass, and two of them need their chunk transposed.");
    if (schedule.streaming == RegisterTile{}) {
        if (reads_in_place(problem, schedule.scores))
            report.reason("Inside the band, tiles read the keys",
                          reads_in_place(problem, schedule.mix) ? " and values" : "", " from their pages.");
        return report.text();
    }
    report.choice("streaming", schedule.streaming.rows, " rows x ", schedule.streaming.vectors, " vectors");
    report.reason(
        "So few rows are bound by memory, so it decodes whole blocks in registers and prefetches a page ahead.");
    return report.text();
}

} // namespace nkjit
