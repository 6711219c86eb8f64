#include "compiler/schedule/gpu_decode.hpp"

#include "compiler/schedule/report.hpp"
#include "compiler/schedule/tensor_attention.hpp"
#include "ir/spec/rounding.hpp"

#include <bit>

namespace nkjit {
namespace {

/// A matrix takes a whole fragment of queries, and those of a very deep head may leave too little workgroup memory.
RegisterMatrix const *matrix_for(AttentionProblem const &problem, GpuTarget const &target) {
    RegisterMatrix const *matrix = register_matrix_for(target, tensor_operand_of(problem));
    if (!matrix || !can_stream(*matrix)) return nullptr;
    std::uint64_t const query_bytes = matrix->shape.columns * matrix->left->bytes(problem.depth);
    return query_bytes <= target.device().workgroup_bytes / 2 ? matrix : nullptr;
}

LaneSplit split_for(AttentionProblem const &problem, GpuTarget const &target) {
    RegisterMatrix const *matrix = matrix_for(problem, target);
    return matrix ? LaneSplit::of(*matrix) : LaneSplit{target.device().subgroup, 1};
}

/// What a lane may load of keys at a time, and as many of values. The chips with few registers have slower memory too.
unsigned most_pieces(GpuTarget const &target) {
    unsigned const subgroup_bytes = target.has(spec::gpu_unit::many_registers) ? 8192 : 2048;
    return subgroup_bytes / spec::gpu_piece_bytes / target.device().subgroup;
}

/// The rows of a tile are a power of 2 between these. More would not leave registers for the loads.
std::pair<unsigned, unsigned> row_limits(AttentionProblem const &problem, GpuTarget const &target) {
    RegisterMatrix const *matrix = matrix_for(problem, target);
    return matrix ? std::pair{matrix->shape.columns, 16U} : std::pair{1U, 8U};
}

GpuAttentionSchedule schedule_of(DecodePlan const &plan) {
    return {.workers = {1, DecodePlan::invocations},
            .each = {plan.rows, plan.step / plan.lanes()},
            .channels = 1,
            .chunk_depth = plan.chunk,
            .chunk_length = plan.step};
}

bool can_part(AttentionProblem const &problem, GpuTarget const &target) {
    return target.has(spec::gpu_unit::shuffles) && !problem.gradients && problem.depth != 0;
}

} // namespace

DecodePlan::DecodePlan(unsigned tile_rows, AttentionProblem const &problem, GpuTarget const &target)
    : LaneSplit(split_for(problem, target)), matrix(matrix_for(problem, target)),
      operand(matrix ? matrix->left : &spec::f32), rows(tile_rows), subgroups(invocations / lanes()) {
    spec::Dtype const &dtype = *problem.dtype;
    auto const depth = static_cast<unsigned>(problem.depth);
    unsigned const loaded = along * piece_depth(dtype); // What a row's lanes get from one load.
    // Longer steps of narrow codes keep more bytes in flight, but their scores need registers for each row, and so
    // do the scales of whole bytes.
    bool const has_room = rows <= 8 && !(dtype.block && dtype.bits == 8);
    step = std::clamp<unsigned>(loaded, lanes(), has_room ? spec::page_keys : lanes());
    chunk = std::min({slice, round_up(depth, loaded), most_pieces(target) * across / step * loaded});
    padded_depth = round_up(depth, chunk);
    channels = std::min(slice, round_up(depth, matrix ? matrix->shape.rows : across));
    blocks = dtype.block ? channels / dtype.block : 0;
    value_run = std::min(piece_depth(dtype), step / along);
    unsigned const runs = step / along / value_run;
    batch_runs = std::clamp(std::bit_floor(most_pieces(target) * across / channels), 1U, runs);
    batches = runs / batch_runs;

    query_pitch = operand->bytes(padded_depth) + spec::gpu_piece_bytes;
    step_pitch = operand->bytes(step) + spec::gpu_piece_bytes;
    first_area = rows * query_pitch;
    area_bytes = std::max((rows + blocks) * step_pitch, rows * spec::part_record_bytes(channels));
}

std::optional<GpuAttentionSchedule> choose_parted(AttentionProblem const &problem, GpuTarget const &target) {
    if (!can_part(problem, target)) return std::nullopt;
    spec::SizeClass const expected = spec::row_classes[spec::class_index(spec::row_classes, problem.expected_rows)];
    auto const [fewest, most] = row_limits(problem, target);
    unsigned rows = std::clamp(std::bit_ceil(static_cast<unsigned>(expected.most)), fewest, most);
    while (rows > fewest && DecodePlan(rows, problem, target).bytes() > target.device().workgroup_bytes) rows /= 2;
    return schedule_of(DecodePlan(rows, problem, target));
}

std::string find_parted_fault(GpuAttentionSchedule const &schedule, AttentionProblem const &problem,
                              GpuTarget const &target) {
    using std::to_string;
    if (!can_part(problem, target)) return "span_steps of 0, unstaged, needs a forward pass of a constant depth";
    auto const [fewest, most] = row_limits(problem, target);
    unsigned const rows = schedule.each.rows;
    if (!std::has_single_bit(rows) || rows < fewest || rows > most)
        return "the rows of each must be a power of 2 from " + to_string(fewest) + " to " + to_string(most);
    DecodePlan const plan(rows, problem, target);
    if (schedule != schedule_of(plan))
        return "only the rows of each may differ from those of the chosen schedule, since the pages decide the rest";
    return find_memory_fault(plan.bytes(), target);
}

std::string explain_parted(GpuAttentionSchedule const &schedule, AttentionProblem const &problem,
                           GpuTarget const &target) {
    DecodePlan const plan(schedule.each.rows, problem, target);
    Report report;
    report.choice("device", describe(target.device()));
    report.choice("instruction", plan.matrix ? plan.matrix->name : "fma.f32", ", on each value",
                  problem.dtype->block ? " times its block's scale" : "");
    if (plan.matrix)
        report.reason("The cache is one operand of the instruction, as it was loaded, and the few rows the other.");
    report.choice("form", "decode in parts: ", plan.rows, " x ", plan.step, " scores in a step of each of ",
                  plan.subgroups, " subgroups");
    report.reason("So few rows use each word once, so pages go straight to registers, and subgroups share nothing.");
    report.reason("The rows are all the heads of a group, token by token, so they share one read of a key.");
    report.choice("in flight", problem.dtype->bytes(std::uint64_t{plan.step} * plan.chunk),
                  " bytes or more for each subgroup");
    report.reason("Values load while keys are multiplied, and the next keys while those values are.");
    if (problem.depth > DecodePlan::slice)
        report.reason("A head of over ", DecodePlan::slice,
                      " channels is cut into slices, and each slice's workgroup takes the scores again.");
    report.choice("parts", "multiples of ", spec::part_multiple, " keys; up to ", spec::most_parts(8),
                  " in a segment of 8 key-value heads, and fewer for more");
    report.reason("One workgroup for a head would leave most of a card idle. A second launch merges them in order.");
    report.choice("memory", plan.bytes(), " of ", target.device().workgroup_bytes, " bytes of workgroup memory");
    report.choice("band", "the parts cover only the keys that the segment's rows see");
    return report.text();
}

} // namespace nkjit
