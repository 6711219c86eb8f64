#include "compiler/schedule/gpu_schedule.hpp"

#include "compiler/schedule/gpu_streamed.hpp"
#include "compiler/schedule/staged_matrix.hpp"

#include <numeric>

namespace nkjit {
namespace {

/// Up to here a row of A costs less to read again from the cache than to stage.
constexpr std::uint64_t most_sliced_rows = 5;

/// With the loops inside each chunk, this stays well under the 65,535 iterations after which Mesa 22's lavapipe
/// silently ends an invocation, and far under the seconds after which real drivers reset.
constexpr unsigned span_chunks = 1024;

/// The workgroup size that keeps every current GPU busy, if the device allows it.
unsigned wanted_invocations(GpuTarget const &target) { return target.device().invocations >= 256 ? 256 : 128; }

/// The least depth that is whole loads, instructions and blocks.
unsigned staged_multiple(spec::Instruction const &instruction, Problem const &problem) {
    return std::lcm(std::lcm(run_depth(problem), instruction.shape.depth), std::max(problem.b->block, 1U));
}

GpuSchedule sliced(spec::Instruction const &instruction, Problem const &problem, GpuTarget const &target) {
    // A product has few columns to a workgroup so that there are many workgroups. A pack has more, and 4 slices, so
    // that its reads of rows and its writes of panels both come in runs of 64 bytes or more. A card that
    // streams its products has too many multiprocessors for such wide tiles, and reads and writes by 32 bytes.
    bool const is_pack = problem.kind == Problem::Kind::pack;
    unsigned const invocations = wanted_invocations(target);
    unsigned const slices = is_pack && !target.has(spec::gpu_unit::shuffles) ? 4 : invocations / 16;
    unsigned const rows = is_pack ? 2 : std::max<unsigned>(problem.rows.most, 1);
    // Decoding narrow codes one by one takes long enough to hide a load.
    bool const is_quick = !problem.b->is_narrow() || instruction.shape.depth > 1;
    unsigned const loads_in_flight = !is_pack && rows <= 2 && is_quick ? 2 : 1;
    GpuSchedule schedule{
        &instruction, true, {slices, invocations / slices}, {rows, 1}, slices * run_depth(problem) * loads_in_flight,
        span_chunks};
    while (schedule.workers.columns > 1 && schedule.workgroup_bytes(problem) > target.device().workgroup_bytes)
        schedule.workers.columns /= 2;
    return schedule;
}

GpuSchedule staged(spec::Instruction const &instruction, Problem const &problem, GpuTarget const &target) {
    GpuSchedule schedule{&instruction, false, {}, {}, 0, span_chunks};
    if (schedule.uses_matrices()) {
        // Enough subgroups to make 128 invocations, which share the staging. Each fragment loaded is used 4 times.
        unsigned const subgroup = target.device().subgroup;
        schedule.workers = {subgroup <= 8 ? 4U : 2U, subgroup <= 16 ? 4U : 2U};
        if (schedule.invocations(target) > target.device().invocations) schedule.workers.rows /= 2;
        // A tensor operation is larger, and loads its own operands. Two of them make 64 registers of sums.
        schedule.each = target.has(spec::gpu_unit::tensor_ops) ? Extent{2, 1} : Extent{4, 4};
    } else {
        // 64 registers of sums, counting their errors, or the sums over one block beside them.
        schedule.workers = {wanted_invocations(target) / 16, 16};
        schedule.each = {8 / sum_width(problem), instruction.sum->bits > 32 || scaled_block(problem) ? 4U : 8U};
    }
    // 64 bytes of each row: enough arithmetic between barriers, in little enough memory for several workgroups.
    schedule.chunk_depth = std::lcm(512 / instruction.left->bits, staged_multiple(instruction, problem));
    if (takes_integers_as_floats(instruction, *problem.b))
        schedule.span_chunks = std::min(span_chunks, exact_depth(problem) / schedule.chunk_depth);

    // Halve a tile that would be mostly padding, or too large for the device.
    while (schedule.each.rows > 1 && schedule.tile().rows > problem.rows.most) schedule.each.rows /= 2;
    while (schedule.each.columns > 1 && schedule.tile().columns > problem.columns.most) schedule.each.columns /= 2;
    while (schedule.each.count() > 1 && schedule.workgroup_bytes(problem) > target.device().workgroup_bytes)
        (schedule.each.rows > schedule.each.columns ? schedule.each.rows : schedule.each.columns) /= 2;
    return schedule;
}

/// If none can multiply the problem's operands, it is any.
spec::Instruction const &best_lane(Problem const &problem, GpuTarget const &target) {
    auto const rate = [&](spec::Instruction const *lane) {
        return lane->unit == spec::Unit::lane_dot && can_use(*lane, problem) ? lane->products() : 0;
    };
    return **std::ranges::max_element(target.instructions(), {}, rate);
}

std::string find_size_fault(GpuSchedule const &schedule, Problem const &problem) {
    for (unsigned const size :
         {schedule.workers.rows, schedule.workers.columns, schedule.each.rows, schedule.each.columns})
        if (size < 1 || size > 1024) return "workers and each must be from 1x1 to 1024x1024";
    if (schedule.each.count() > 256) return "each must be at most 256 results";
    if (schedule.span_chunks < 1 || schedule.span_chunks > 65536) return "span_chunks must be from 1 to 65536";
    if (!schedule.pipeline() && schedule.stages != 0) return "only a pipelined schedule has stages";
    unsigned multiple = run_depth(problem);
    if (schedule.sliced) {
        if (!schedule.pipeline() && schedule.instruction->unit != spec::Unit::lane_dot)
            return "a sliced schedule cannot use matrices";
        if (!schedule.pipeline() && (schedule.each.columns != 1 || schedule.each.rows > schedule.workers.rows))
            return "a sliced schedule's each is its rows x 1, with no more rows than slices";
        multiple *= schedule.workers.rows;
    } else
        multiple = staged_multiple(*schedule.instruction, problem);
    if (schedule.chunk_depth == 0 || schedule.chunk_depth % multiple != 0 || schedule.chunk_depth > 16 * multiple)
        return "chunk_depth must be 1 to 16 times " + std::to_string(multiple);
    if (std::uint64_t{schedule.chunk_depth} * schedule.span_chunks >= spec::max_depth)
        return "a span must be under 2^30 deep";
    if (!schedule.sliced && !problem.b->block && problem.sum->is_float() && !schedule.instruction->sum->is_float()) {
        std::int64_t const most =
            schedule.instruction->sum->most_whole() / problem.a->most_whole() / problem.b->most_whole();
        if (schedule.depth_span() > most)
            return "a span over " + std::to_string(most) + " deep could wrap its whole numbers";
    }
    if (takes_integers_as_floats(*schedule.instruction, *problem.b) && schedule.depth_span() > exact_depth(problem))
        return "a span over " + std::to_string(exact_depth(problem)) + " deep could round its whole numbers";
    if (problem.kind == Problem::Kind::pack && (!schedule.sliced || schedule.each.rows != 2))
        return "a pack needs a sliced schedule whose each is 2x1, for its two fields";
    return "";
}

} // namespace

Pipeline const *GpuSchedule::pipeline() const {
    if (sliced) return stages != 0 ? &streamed_pipeline() : nullptr;
    return pipeline_of(instruction->unit);
}

Extent GpuSchedule::tile() const {
    if (sliced) return {each.rows, workers.columns * each.columns};
    return {workers.rows * each.rows * instruction->shape.rows,
            workers.columns * each.columns * instruction->shape.columns};
}

unsigned GpuSchedule::invocations(GpuTarget const &target) const {
    if (pipeline()) return pipeline()->invocations(*this);
    return workers.count() * (uses_matrices() ? target.device().subgroup : 1);
}

unsigned GpuSchedule::vector_bytes() const {
    // A fragment must start on a vector.
    return uses_matrices() && instruction->left->bytes(instruction->shape.depth) % 16 != 0 ? 8 : 16;
}

unsigned GpuSchedule::staged_pitch(Problem const &problem) const {
    return (vectors(chunk_depth) + (scaled_block(problem) && !uses_matrices() ? chunk_depth / problem.b->block : 0)) |
           1U;
}

unsigned GpuSchedule::normed_rows(Problem const &problem) const {
    if (squares_columns(problem)) return tile().rows + tile().columns;
    return problem.row_needs.squares ? tile().rows : 0;
}

unsigned GpuSchedule::first_norm(Problem const &problem) const {
    unsigned const operands = (tile().rows + tile().columns) * staged_pitch(problem);
    // Sums leave a matrix through the same memory, one row of each subgroup's fragments at a time.
    unsigned const results =
        instruction->sum->bytes(std::uint64_t{tile().rows} / each.rows * tile().columns) / vector_bytes();
    return uses_matrices() ? std::max(operands, results) : operands;
}

unsigned GpuSchedule::workgroup_bytes(Problem const &problem) const {
    if (pipeline()) return pipeline()->workgroup_bytes(*this, problem);
    unsigned const flags = may_meet_far_scales(*instruction, *problem.b) ? 1 : 0;
    if (!sliced) return (first_norm(problem) + normed_rows(problem) + flags) * vector_bytes();
    unsigned const sums = each.rows * (problem.row_needs.squares ? 2 : 1) + (squares_columns(problem) ? 1 : 0);
    return problem.sum->bytes(std::uint64_t{workers.count()} * sums * sum_width(problem));
}

bool can_use(spec::Instruction const &instruction, Problem const &problem) {
    if (instruction.unit != spec::Unit::lane_dot && streamed_pipeline().can_use(instruction, problem)) return true;
    if (Pipeline const *pipeline = pipeline_of(instruction.unit)) return pipeline->can_use(instruction, problem);
    if (problem.is_mixed()) return instruction.left->holds(*problem.a) && *instruction.sum == spec::f32;
    if (takes_integers_as_floats(instruction, *problem.b))
        return *problem.a == *problem.b && !problem.sum->is_float() && problem.sum->bits == 32;
    if (folds_scales(instruction, *problem.b)) return *problem.a == *problem.b && *problem.sum == spec::f32;
    auto const selection = spec::fit(instruction, *problem.a, *problem.b, *problem.sum);
    if (!selection || selection->a_bias != 0 || selection->b_bias != 0) return false;
    spec::Dtype const &operand = *instruction.left;
    // One at a time, floats multiply no faster as whole numbers.
    if (operand.bits >= 32) return !selection->takes_wholes();
    if (!problem.b->is_narrow()) return operand == *problem.a && operand == *problem.b;
    // Which lane holds which cell of a fragment is unknown, so its sums cannot be scaled.
    if (instruction.unit == spec::Unit::subgroup_matrix && problem.b->block) return false;
    // Narrow floats arrive as tiny numbers, and the sum needs the range for their products.
    return !operand.is_float() || operand.exponent_bits < instruction.sum->exponent_bits;
}

spec::Instruction const &squaring_instruction(GpuSchedule const &schedule, Problem const &problem,
                                              GpuTarget const &target) {
    return schedule.instruction->unit == spec::Unit::lane_dot ? *schedule.instruction : best_lane(problem, target);
}

int operand_shift(spec::Instruction const &instruction, spec::Dtype const &dtype) {
    spec::Dtype const &operand = *instruction.left;
    if (!dtype.is_float() || folds_scales(instruction, dtype)) return 0;
    if (!operand.is_float()) return static_cast<int>(dtype.whole_shift());
    return operand.bits < 32 ? dtype.exponent_bias() - operand.exponent_bias() : 0;
}

std::optional<GpuSchedule> choose_schedule(Problem const &problem, GpuTarget const &target) {
    bool const slice = problem.kind == Problem::Kind::pack || problem.rows.most <= most_sliced_rows;
    // Lanes stream more than a few rows only if no unit takes them.
    std::optional<GpuSchedule> const streamed = choose_streamed(best_lane(problem, target), problem, target);
    if (streamed && (slice || streamed->instruction->unit != spec::Unit::lane_dot)) return streamed;
    std::optional<GpuSchedule> best;
    for (spec::Instruction const *instruction : target.instructions()) {
        if (!can_use(*instruction, problem) || (best && best->instruction->products() >= instruction->products()))
            continue;
        Pipeline const *pipeline = pipeline_of(instruction->unit);
        std::optional<GpuSchedule> const schedule = pipeline ? pipeline->choose(*instruction, problem, target)
                                                             : (slice ? sliced : staged)(*instruction, problem, target);
        // Lanes always suit the device, so their faults are the problem's, and are reported.
        if (schedule && (instruction->unit == spec::Unit::lane_dot || find_fault(*schedule, problem, target).empty()))
            best = schedule;
    }
    return streamed && !(best && (best->pipeline() || best->uses_matrices())) ? streamed : best;
}

std::string find_fault(GpuSchedule const &schedule, Problem const &problem, GpuTarget const &target) {
    spec::GpuDevice const &device = target.device();
    if (problem.layout && problem.layout->group != piece_depth(*problem.b))
        return "a GPU's pack of " + std::string(problem.b->name) + " has group " +
               std::to_string(piece_depth(*problem.b));
    if (std::string fault = find_size_fault(schedule, problem); !fault.empty()) return fault;
    if (Pipeline const *pipeline = schedule.pipeline()) {
        if (!target.has(spec::gpu_unit::shuffles) || !pipeline->can_use(*schedule.instruction, problem))
            return "a schedule with stages, in this form, cannot use " + std::string(schedule.instruction->name) +
                   " for this product";
        if (std::string fault = pipeline->find_fault(schedule, problem); !fault.empty()) return fault;
    }
    if (schedule.invocations(target) > device.invocations)
        return "it needs " + std::to_string(schedule.invocations(target)) + " invocations, and the device has " +
               std::to_string(device.invocations);
    if (schedule.workgroup_bytes(problem) > device.workgroup_bytes)
        return "it needs " + std::to_string(schedule.workgroup_bytes(problem)) +
               " bytes of workgroup memory, and the device has " + std::to_string(device.workgroup_bytes);
    if (problem.result->bits < 32 && !problem.encodes)
        return "a GPU writes results of 32 or 64 bits, or what tile.encode gives, not values of " +
               std::string(problem.result->name);
    if (!waits_in_c(problem) && schedule.tile().columns % 4 != 0)
        return "sums that cannot wait in C need a tile whose width is a multiple of 4";
    return "";
}

} // namespace nkjit
