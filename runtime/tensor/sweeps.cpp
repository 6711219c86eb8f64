#include "runtime/tensor/sweeps.hpp"

#include <bit>
#include <cmath>

namespace nkjit::tensor {
namespace {

using spec::Operation;
using Axes = std::vector<Axis>;

/// One lane adds up no more than this in a row, and parts are then reduced in turn. So a sum's error grows with the
/// logarithm of its length, and its order follows from the shape alone.
constexpr std::uint64_t part_length = 32;
/// A CPU's vectors share a part of the columns among 8 to 64 lanes.
constexpr std::uint64_t vector_part_length = 1024;
/// Operands that broadcast can span far more cells than memory holds. Parts grow longer before they take more than
/// this.
constexpr std::uint64_t most_short_parts = 1 << 24;

/// The fewest axes that give the same cells in the same order.
Axes merged(std::span<Axis const> axes) {
    Axes fewest;
    for (Axis const &axis : axes) {
        if (axis.extent == 1) continue;
        auto const continues = [&](std::uint64_t outer, std::uint64_t inner) { return outer == inner * axis.extent; };
        if (fewest.empty() || !continues(fewest.back().result_stride, axis.result_stride) ||
            !std::ranges::equal(fewest.back().strides, axis.strides, continues))
            fewest.push_back(axis);
        else
            fewest.back() = {fewest.back().extent * axis.extent, axis.result_stride, axis.strides};
    }
    return fewest;
}

/// An axis of one index, which reads as any dense columns do.
Axis lone_axis(Body const &body) { return {1, 1, std::vector<std::uint64_t>(body.tensor_count(), 1)}; }

/// The arguments before the leaves'. `parts` is 0 unless the sweep reduces.
Step step_over(Axes const &axes, std::uint64_t parts, Place result) {
    Step step;
    step.columns = 1;
    for (Axis const &axis : axes) {
        step.words.push_back(axis.extent);
        step.columns *= axis.extent;
    }
    if (parts != 0) step.words.push_back(parts);
    step.add(result);
    for (Axis const &axis : std::span(axes).first(axes.size() - 1)) step.words.push_back(axis.result_stride);
    return step;
}

void map(Body const &body, Axes const &axes, Place result) {
    if (std::ranges::count(axes, 0U, &Axis::extent) != 0) return;
    Axes fewest = merged(axes);
    // The result's columns must stay dense.
    if (fewest.empty() || fewest.back().result_stride != 1) fewest.push_back(lone_axis(body));
    body.finish({}, fewest, step_over(fewest, 0, result));
}

/// The elements before an axis, along it and after it. Without one, only the last of the merged axes is reduced.
struct Split {
    Axes outer;
    Axis reduced;
    Axes inner;

    Split(Body const &body, Axes const &axes, std::optional<std::size_t> axis) : reduced(lone_axis(body)) {
        outer = merged(std::span(axes).first(axis.value_or(axes.size())));
        if (axis) {
            if (axes[*axis].extent != 1) reduced = axes[*axis];
            inner = merged(std::span(axes).subspan(*axis + 1));
        } else if (!outer.empty()) {
            reduced = outer.back();
            outer.pop_back();
        }
    }
};

/// Gives a tensor of the parts, with three axes: all that is before the reduced one, that, and all that is after.
Id reduce_to_parts(Work &work, spec::Use reduction, Id term, std::optional<std::size_t> axis) {
    Body const body(work, {&term, 1});
    auto [outer, reduced, inner] = Split(body, body.axes_of(work.graph[term].shape), axis);
    // Vectors do better across many short rows than along each.
    bool const is_short = reduced.extent <= part_length && !outer.empty() && outer.back().extent >= 16;
    bool const along_columns = inner.empty() && (work.capability.is_gpu() || !is_short);
    std::uint64_t length = along_columns && !work.capability.is_gpu() ? vector_part_length : part_length;
    while (length < vector_part_length && count_of(work.graph[term].shape) / length > most_short_parts) length *= 2;
    std::uint64_t const parts = (reduced.extent + length - 1) / length;

    std::uint64_t count = 1;
    auto const lay_out = [&](Axes &group) {
        std::uint64_t const before = count;
        for (std::size_t index = group.size(); index-- != 0; count *= group[index].extent)
            group[index].result_stride = count;
        return count / before;
    };
    std::uint64_t const after = lay_out(inner);
    reduced.result_stride = count;
    count *= parts;
    Id const result = work.new_tensor(*work.graph[term].dtype, {lay_out(outer), parts, after});

    Axes axes = outer;
    axes.insert(axes.end(), inner.begin(), inner.end());
    axes.insert(axes.end() - (along_columns ? 0 : 1), reduced);
    // So that dense tensors of every shape share two kernels.
    while (axes.size() < (along_columns ? 2U : 3U)) axes.insert(axes.begin(), lone_axis(body));
    Step step = step_over(axes, parts, work.graph[result].place);
    step.columns = count;
    body.finish({.use = reduction, .along_columns = along_columns}, axes, std::move(step));
    return result;
}

std::optional<std::size_t> find_axis(Shape const &shape, std::optional<std::int64_t> axis) {
    if (!axis) return std::nullopt;
    if (*axis < -std::ssize(shape) || *axis >= std::ssize(shape))
        throw Mistake("shape " + describe(shape) + " has no axis " + std::to_string(*axis));
    return *axis < 0 ? *axis + std::ssize(shape) : *axis;
}

std::uint64_t length_of(Shape const &shape, std::optional<std::size_t> axis) {
    return axis ? shape[*axis] : count_of(shape);
}

Id filled(Work &work, spec::Dtype const &dtype, Shape const &shape, double value) {
    return in_memory(
        work, work.graph.add({.operation = Operation::number, .dtype = &dtype, .shape = shape, .number = value}));
}

spec::Key key_of(Work const &work, spec::Program const &program) {
    return spec::expression_key(program.dtype(), work.capability, number_of(program));
}

void require_tensor(Term const &term) {
    if (!term.dtype) throw Mistake("this needs a tensor, but has only numbers; f32(x) or f64(x) makes one of a number");
}

} // namespace

Body::Body(Work &work, std::span<Id const> roots) : work_(work), terms_(work.graph.needed_by(roots)) {}

std::size_t Body::tensor_count() const {
    return std::ranges::count_if(terms_, [&](Id id) { return work_.graph[id].is_tensor(); });
}

Axes Body::axes_of(Shape const &shape) const {
    Axes axes(shape.size());
    for (std::size_t axis = shape.size(), stride = 1; axis-- != 0; stride *= shape[axis])
        axes[axis] = {shape[axis], stride, {}};
    for (Id const id : terms_) {
        Term const &term = work_.graph[id];
        if (!term.is_tensor()) continue;
        Shape const strides = count_of(term.shape) == 1 ? Shape(shape.size()) : broadcast_strides(term.shape, shape);
        for (std::size_t axis = 0; axis != shape.size(); ++axis) axes[axis].strides.push_back(strides[axis]);
    }
    return axes;
}

void Body::finish(spec::Program program, Axes const &axes, Step step) const {
    program.axes = static_cast<unsigned>(axes.size());
    program.nodes = work_.graph.nodes_of(terms_);
    std::size_t tensors = 0;
    for (std::size_t index = 0; index != terms_.size(); ++index) {
        Term const &term = work_.graph[terms_[index]];
        spec::Node &node = program.nodes[index];
        if (term.operation == Operation::number)
            step.words.push_back(term.dtype == &spec::f32
                                     ? std::bit_cast<std::uint32_t>(static_cast<float>(term.number))
                                     : std::bit_cast<std::uint64_t>(term.number));
        if (term.operation == Operation::uniform || term.operation == Operation::normal)
            step.words.insert(step.words.end(), term.generator.begin(), term.generator.end());
        if (!term.is_tensor()) continue;

        std::size_t const tensor = tensors++;
        step.add(term.place);
        if (program.use != spec::Use::leapfrog)
            for (Axis const &axis : std::span(axes).first(axes.size() - 1)) step.words.push_back(axis.strides[tensor]);
        std::uint64_t const across = axes.back().strides[tensor];
        node.operation = across == 0 ? Operation::repeated : (across == 1 ? Operation::dense : Operation::strided);
        if (node.operation == Operation::strided) step.words.push_back(across);
    }
    if (step.words.size() > spec::most_argument_words)
        throw Mistake("the tensors and numbers of one kernel take " + std::to_string(step.words.size()) +
                      " words, but may take " + std::to_string(spec::most_argument_words) + "; split the expression");
    step.key = key_of(work_, program);
    work_.steps.push_back(std::move(step));
}

Id in_memory(Work &work, Id term, bool always) {
    require_tensor(work.graph[term]);
    if (work.graph[term].is_tensor() && !always) return term;
    Shape const shape = work.graph[term].shape;
    Id const result = work.new_tensor(*work.graph[term].dtype, shape);
    Body const body(work, {&term, 1});
    map(body, body.axes_of(shape), work.graph[result].place);
    return result;
}

void copy(Work &work, Id from, Place to, Axes const &axes) { map(Body(work, {&from, 1}), axes, to); }

Id reduce(Work &work, spec::Use reduction, Id term, std::optional<std::int64_t> axis, bool keeps_axes) {
    Term const whole = work.graph[term];
    require_tensor(whole);
    std::optional<std::size_t> const along = find_axis(whole.shape, axis);
    Shape shape;
    for (std::size_t index = 0; index != whole.shape.size(); ++index)
        if (bool const stays = along && index != *along; stays || keeps_axes)
            shape.push_back(stays ? whole.shape[index] : 1);

    if (length_of(whole.shape, along) == 0 && (reduction == spec::Use::min || reduction == spec::Use::max))
        throw Mistake("shape " + describe(whole.shape) + " leaves no element to be the least or the greatest");
    if (count_of(whole.shape) == 0)
        return filled(work, *whole.dtype, shape, reduction == spec::Use::sum ? 0 : -HUGE_VAL);

    Id parts = reduce_to_parts(work, reduction, term, along);
    while (count_of(work.graph[parts].shape) != count_of(shape))
        parts = reduce_to_parts(work, reduction, parts, along ? std::optional<std::size_t>(1) : std::nullopt);
    return work.graph.tensor(*whole.dtype, shape, work.graph[parts].place);
}

Id mean(Work &work, Id term, std::optional<std::int64_t> axis, bool keeps_axes) {
    Id const sum = reduce(work, spec::Use::sum, term, axis, keeps_axes);
    Shape const &shape = work.graph[term].shape;
    auto const count = static_cast<double>(length_of(shape, find_axis(shape, axis)));
    return work.graph.apply(Operation::divide, {sum, work.graph.number(count)});
}

Id transpose(Work &work, Id matrix) {
    Term const from = work.graph[in_memory(work, matrix)];
    if (from.shape.size() != 2) throw Mistake("transpose takes a matrix, not shape " + describe(from.shape));
    std::uint64_t const rows = from.shape[1], columns = from.shape[0];
    Id const result = work.new_tensor(*from.dtype, {rows, columns});
    if (rows == 0 || columns == 0) return result;

    Step step = step_over({{rows, columns, {}}, {columns, 1, {}}}, 0, work.graph[result].place);
    step.add(from.place);
    step.words.push_back(rows);
    step.key = key_of(work, {.axes = 2, .nodes = {{Operation::crossed, from.dtype}}});
    step.rows = rows;
    step.columns = columns;
    work.steps.push_back(std::move(step));
    return result;
}

} // namespace nkjit::tensor
