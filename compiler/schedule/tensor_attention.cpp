#include "compiler/schedule/tensor_attention.hpp"

#include "compiler/targets/async_instructions.hpp"
#include "compiler/targets/register_matrix.hpp"
#include "ir/spec/rounding.hpp"

#include <bit>
#include <utility>

namespace nkjit {
namespace {

using Schedule = TensorAttentionSchedule;
using Memory = TensorAttentionMemory;

constexpr unsigned deepest = 256, usual_depth = 128;
constexpr unsigned shortest_step = 32; // The keys in a piece of the narrowest values.
constexpr unsigned most_subgroups = 8, most_stages = 4;
constexpr unsigned mask_bits = 32; // The band's mask has one for each of an invocation's cells in a row.

/// Each term of a sum may lose 2^-24 of it, so a lap of this many loses no more than rounding the weights does.
constexpr unsigned longest_lap = 1U << 16;

bool is_copied(AttentionProblem const &problem) { return problem.dtype->bits == 16; }

bool fits(Schedule const &schedule, AttentionProblem const &problem, GpuTarget const &target, unsigned workgroups = 1) {
    return workgroups * Memory(schedule, problem).size <= target.device().workgroup_bytes;
}

/// With 32 rows, a subgroup reads half as much of workgroup memory for each product. Two workgroups share a
/// multiprocessor, so that one multiplies while the other takes its softmax.
Schedule synchronous_forward(Schedule schedule, AttentionProblem const &problem, GpuTarget const &target) {
    // Where sums are slow, 16 rows keep up, and 32 deep ones would spill.
    bool const is_slow = target.has(spec::gpu_unit::slow_sums) && problem.depth != 0;
    bool const has_spare_registers =
        !problem.dtype->block && schedule.slice <= (is_copied(problem) && !is_slow ? usual_depth : usual_depth / 2);
    schedule.subgroups = has_spare_registers || problem.depth == 0 ? 4 : 8;
    schedule.each = {has_spare_registers && problem.depth != 0 ? 2 * Schedule::block : Schedule::block,
                     spec::page_keys};
    schedule.stages = 1;
    if (schedule.slice > usual_depth) schedule.subgroups = 4;
    bool const converts_integers = !problem.dtype->is_float() && schedule.each.rows > Schedule::block;
    bool const is_crowded = converts_integers || schedule.each.rows * schedule.slice > Schedule::block * usual_depth;
    if (is_crowded || (schedule.subgroups == 4 && !fits(schedule, problem, target, 2))) schedule.each.columns /= 2;
    return schedule;
}

/// Two teams take turns at the tensor cores. Codes to be decoded wait in registers, so their steps are shorter.
Schedule asynchronous_forward(Schedule schedule, AttentionProblem const &problem) {
    bool const is_long = is_copied(problem) && schedule.slice <= usual_depth;
    schedule.subgroups = 2 * Schedule::team_subgroups;
    schedule.each = {Schedule::block, (is_long ? 2U : 1U) * unsigned{spec::page_keys}};
    if (!is_copied(problem) && schedule.slice > usual_depth) schedule.each.columns /= 2;
    schedule.stages = 2;
    return schedule;
}

/// With 16 rows, a subgroup's reads of workgroup memory would take as long as its products. Two subgroups should share
/// a matrix core, so where two workgroups do not fit, one is twice as large.
Schedule forward_by_pieces(Schedule schedule, AttentionProblem const &problem, GpuTarget const &target) {
    schedule.subgroups = 4;
    schedule.each = {(schedule.slice <= usual_depth ? 2 : 1) * Schedule::block, spec::page_keys};
    // Deep heads leave few of MFMA's registers. Block scales, or the checks for any depth, take those of half a step,
    // and without either there are none for 16-bit keys and values to wait in together.
    bool const is_crowded = schedule.slice > usual_depth / 2 && target.has(spec::gpu_unit::mfma);
    bool const has_extras = problem.dtype->block || problem.depth == 0;
    schedule.stages = 1;
    if ((is_crowded && has_extras) || !fits(schedule, problem, target)) schedule.each.columns /= 2;
    if (!is_crowded || has_extras || !is_copied(problem)) schedule.stages = 2;
    if (!fits(schedule, problem, target, 2)) schedule.stages = 1;
    if (!fits(schedule, problem, target, 2)) schedule.subgroups *= 2;
    return schedule;
}

/// Workgroup memory limits these as it does the forward pass, so a subgroup takes 32 rows if its registers hold them.
Schedule gradients_by_pieces(Schedule schedule, AttentionProblem const &problem) {
    bool const has_room = schedule.channels(problem) <= 2 * schedule.lanes();
    schedule.each = {(has_room ? 2 : 1) * Schedule::block, shortest_step};
    // More than four would have to share their registers.
    schedule.subgroups = schedule.channels(problem) > usual_depth ? 4 : spec::gpu_step_multiple / schedule.each.rows;
    return schedule;
}

Schedule for_gradients(Schedule schedule, AttentionProblem const &problem, GpuTarget const &target) {
    bool const is_long = schedule.channels(problem) <= usual_depth / 2; // Deeper, the longer step would spill.
    schedule.subgroups = problem.depth ? 8 : 4;
    schedule.each = {Schedule::block, is_long ? 2 * shortest_step : shortest_step};
    if (schedule.reads_pieces()) schedule = gradients_by_pieces(schedule, problem);
    schedule.stages = 2;
    if (!fits(schedule, problem, target)) schedule.stages = 1;
    if (!fits(schedule, problem, target)) schedule.subgroups /= 2;
    return schedule;
}

std::string find_shape_fault(Schedule const &schedule, AttentionProblem const &problem) {
    using std::to_string;
    auto const is_whole_pages = [](unsigned count) {
        return std::has_single_bit(count) && count >= shortest_step && count <= spec::gpu_step_multiple;
    };
    if (schedule.subgroups == 0 || schedule.subgroups > most_subgroups)
        return "subgroups must be from 1 to " + to_string(most_subgroups);
    if (schedule.reads_pieces() && !std::has_single_bit(schedule.subgroups)) return "subgroups must be a power of 2";
    if (schedule.each.rows != Schedule::block && (schedule.is_async() || schedule.each.rows != 2 * Schedule::block))
        return schedule.is_async() ? "each must have 16 rows" : "each must have 16 or 32 rows";
    if (!is_whole_pages(schedule.step()) || schedule.step() > schedule.multipliers())
        return "a step, the columns of each, must be 32, 64 or 128, and at most " + to_string(schedule.lanes()) +
               " for each subgroup";
    if (unsigned const most = mask_bits * schedule.fragment().row_lanes(); schedule.step() > most)
        return "a step may be at most " + to_string(most) + " with this instruction";
    if (problem.gradients && !is_whole_pages(schedule.owned())) return "gradients need a tile of 32, 64 or 128 rows";
    if (schedule.slice == 0 || schedule.slice > deepest || schedule.slice % schedule.grain() != 0 ||
        schedule.channels(problem) % piece_codes(*problem.dtype) != 0)
        return "slice must be a multiple of " + to_string(schedule.grain()) + ", up to " + to_string(deepest) +
               ", that splits no 16 bytes of codes";
    if (!problem.gradients && schedule.slice < problem.depth) return "the forward pass takes the depth in one slice";
    return "";
}

std::string find_pipeline_fault(Schedule const &schedule, AttentionProblem const &problem) {
    using std::to_string;
    if (schedule.is_async() && (schedule.subgroups % Schedule::team_subgroups != 0 || problem.depth == 0))
        return "an asynchronous instruction needs subgroups in fours, and a known depth";
    bool const can_take_two = problem.gradients || schedule.reads_pieces();
    unsigned const least = schedule.has_producers(problem) ? 2 : 1;
    unsigned const most = schedule.has_producers(problem) ? most_stages : can_take_two ? 2 : 1;
    if (schedule.stages < least || schedule.stages > most)
        return "stages must be from " + to_string(least) + " to " + to_string(most);
    if (!std::has_single_bit(schedule.lap_steps) || schedule.lap_steps > longest_lap / schedule.step())
        return "lap_steps must be a power of 2, up to " + to_string(longest_lap / schedule.step());
    return "";
}

} // namespace

FragmentLayout TensorAttentionSchedule::fragment() const {
    constexpr unsigned columns = 8;
    return is_async() ? quad_layout(block, columns, 2) : as_register_matrix(*instruction).sums;
}

bool TensorAttentionSchedule::holds_rows(AttentionProblem const &problem) const {
    if (reads_pieces()) return true;
    // An invocation has its share of a subgroup's rows: as pairs for the operand, and singly for the sums and scores.
    unsigned const registers = each.rows * (channels(problem) / 2 + slice + step()) / lanes();
    if (problem.gradients) return false;
    return is_async() ? registers <= 128 && step() <= spec::page_keys && !problem.dtype->block : registers <= 160;
}

bool TensorAttentionSchedule::shares_registers(AttentionProblem const &problem) const {
    return reads_pieces() && (!problem.gradients || slice <= usual_depth / 2);
}

std::pair<unsigned, unsigned> TensorAttentionSchedule::registers(AttentionProblem const &problem) const {
    if (subgroups == team_subgroups) return {0, 0};
    if (is_copied(problem)) return {88, 208};
    return problem.dtype->block && slice <= usual_depth ? std::pair{152U, 176U} : std::pair{104U, 200U};
}

GpuAttentionSchedule TensorAttentionSchedule::tiling() const {
    unsigned const across = fragment().row_lanes(), down = fragment().line_rows();
    return {.staged = true,
            .workers = {subgroups * down, across},
            .each = {each.rows / down, step() / across},
            .channels = slice / across,
            .chunk_depth = slice,
            .chunk_length = step()};
}

TensorAttentionMemory::TensorAttentionMemory(TensorAttentionSchedule const &schedule, AttentionProblem const &problem) {
    unsigned const alignment = schedule.is_async() ? 1024 : 128;
    auto const element_bytes = [&](unsigned count) {
        return (count + schedule.spare_lines()) * schedule.channels(problem) / piece_elements * piece_bytes;
    };
    auto const panel = [&](unsigned count, unsigned tensor_scales) {
        unsigned const strip = count * sizeof(float);
        unsigned const facts = tensor_scales + (problem.dtype->has_tensor_scale ? strip : 0);
        return Panel{tensor_scales, facts, round_up(facts + (problem.gradients ? strip : 0), alignment)};
    };
    owned = panel(schedule.owned(), schedule.reads_pieces() ? 0 : element_bytes(schedule.owned()));
    streamed = panel(schedule.step(), element_bytes(schedule.step()));
    first_stage = (problem.gradients ? 2 : 1) * owned.size;
    // Owned keys, and then their values, pass through the stages' place on their way to registers.
    unsigned const passing = schedule.reads_pieces() && problem.gradients ? element_bytes(schedule.owned()) : 0;
    barriers = first_stage + std::max(2 * schedule.stages * streamed.size, passing);
    bool const has_rings = schedule.has_producers(problem); // Two, with two barriers for each stage.
    turns = barriers + (has_rings ? 4 * schedule.stages * unsigned{sizeof(std::uint64_t)} : 0);
    alarm = turns + (has_rings ? (schedule.subgroups + Schedule::team_subgroups) * unsigned{sizeof(std::uint32_t)} : 0);
    size = alarm + piece_bytes;
}

spec::Dtype const &tensor_operand_of(AttentionProblem const &problem) {
    spec::Dtype const &dtype = *problem.dtype;
    return problem.is_mixed || dtype.block || dtype.exponent_bits > spec::f16.exponent_bits ? spec::bf16 : spec::f16;
}

std::optional<TensorAttentionSchedule> choose_tensor_schedule(AttentionProblem const &problem,
                                                              GpuTarget const &target) {
    bool const has_few_rows =
        problem.expected_rows != 0 && std::cmp_less(problem.expected_rows, spec::row_classes.back().least);
    spec::Dtype const &operand = tensor_operand_of(problem);
    Schedule schedule;
    schedule.instruction = register_matrix_for(target, operand);
    if (!schedule.instruction || has_few_rows || problem.depth > deepest ||
        problem.depth % piece_codes(*problem.dtype) != 0)
        return std::nullopt;
    if (target.has(spec::gpu_unit::wgmma) && problem.depth != 0) schedule.instruction = async_matrix_for(operand);
    schedule.slice = problem.depth ? round_up(problem.depth, schedule.grain()) : usual_depth;
    // A tile of keys has two sums for each channel, which leaves room for 128 channels.
    if (problem.gradients && schedule.slice > usual_depth)
        schedule.slice = round_up(schedule.slice / 2, schedule.grain());

    if (problem.gradients)
        schedule = for_gradients(schedule, problem, target);
    else if (schedule.reads_pieces())
        schedule = forward_by_pieces(schedule, problem, target);
    else
        schedule = schedule.is_async() ? asynchronous_forward(schedule, problem)
                                       : synchronous_forward(schedule, problem, target);
    if (problem.depth == 0) schedule.subgroups = choose_schedule(problem, target).workers.count() / schedule.lanes();
    schedule.lap_steps = longest_lap / schedule.step();
    // Deep gradients on a card with little memory.
    if (!fits(schedule, problem, target)) schedule.subgroups /= 2;
    return schedule;
}

std::string find_fault(TensorAttentionSchedule const &schedule, AttentionProblem const &problem,
                       GpuTarget const &target) {
    using std::to_string;
    spec::Dtype const &operand = tensor_operand_of(problem);
    if (!schedule.instruction || *schedule.instruction->left != operand ||
        (!schedule.is_async() && schedule.instruction->unit != spec::Unit::register_matrix))
        return "the instruction must be one that the device has for matrices of " + std::string(operand.name);
    if (problem.depth > deepest || problem.depth % piece_codes(*problem.dtype) != 0)
        return "tensor cores need a depth that is a multiple of " + to_string(piece_codes(*problem.dtype)) +
               ", up to " + to_string(deepest);
    for (auto *const find : {find_shape_fault, find_pipeline_fault})
        if (std::string fault = find(schedule, problem); !fault.empty()) return fault;
    if (unsigned const wanted = problem.depth ? 0 : choose_schedule(problem, target).workers.count();
        wanted != 0 && (schedule.multipliers() != wanted || schedule.slice != usual_depth))
        return "for any depth it must be launched like the portable form, with " + to_string(wanted) +
               " invocations and a slice of " + to_string(usual_depth);
    if (!fits(schedule, problem, target))
        return "it needs " + to_string(Memory(schedule, problem).size) +
               " bytes of workgroup memory, and the device has " + to_string(target.device().workgroup_bytes);
    return "";
}

} // namespace nkjit
