#include "runtime/tensor/graph.hpp"

#include "ir/spec/tensor.hpp"

#include <cmath>

namespace nkjit::tensor {
namespace {

using spec::Operation;

double work_out(Operation operation, double x, double y, double z) {
    switch (operation) {
    case Operation::abs: return std::abs(x);
    case Operation::negate: return -x;
    case Operation::sign: return x > 0 ? 1 : (x < 0 ? -1 : std::abs(x));
    case Operation::square: return x * x;
    case Operation::sqrt: return std::sqrt(x);
    case Operation::reciprocal: return 1 / x;
    case Operation::exp: return std::exp(x);
    case Operation::expm1: return std::expm1(x);
    case Operation::log: return std::log(x);
    case Operation::log1p: return std::log1p(x);
    case Operation::erf: return std::erf(x);
    case Operation::tanh: return std::tanh(x);
    case Operation::sigmoid: return 1 / (1 + std::exp(-x));
    case Operation::relu: return std::max(x, 0.0);
    case Operation::ceil: return std::ceil(x);
    case Operation::floor: return std::floor(x);
    case Operation::add: return x + y;
    case Operation::subtract: return x - y;
    case Operation::multiply: return x * y;
    case Operation::divide: return x / y;
    case Operation::pow: return std::pow(x, y);
    case Operation::min: return std::isnan(y) ? y : std::min(x, y);
    case Operation::max: return std::isnan(y) ? y : std::max(x, y);
    case Operation::equal: return x == y;
    case Operation::less: return x < y;
    case Operation::greater: return x > y;
    default: return x != 0 ? y : z;
    }
}

} // namespace

Id Graph::add(Term term) {
    if (terms_.size() == spec::most_nodes)
        throw Mistake("the expression has more than " + std::to_string(spec::most_nodes) + " terms");
    terms_.push_back(std::move(term));
    return terms_.size() - 1;
}

Id Graph::tensor(spec::Dtype const &dtype, Shape shape, Place place) {
    count_of(shape);
    return add({.operation = Operation::dense, .dtype = &dtype, .shape = std::move(shape), .place = place});
}

Id Graph::as(Id id, spec::Dtype const &dtype) {
    Term const &term = terms_[id];
    if (term.dtype == &dtype) return id;
    if (!term.dtype) return add({.operation = Operation::number, .dtype = &dtype, .number = term.number});
    return add({Operation::cast, &dtype, term.shape, {id}});
}

Id Graph::apply(Operation operation, std::vector<Id> operands) {
    Term result{operation};
    std::size_t const first_value = operation == Operation::select ? 1 : 0;
    for (std::size_t index = 0; index != operands.size(); ++index) {
        Term const &operand = terms_[operands[index]];
        result.shape = broadcast(result.shape, operand.shape);
        if (index >= first_value && operand.dtype && result.dtype != &spec::f64) result.dtype = operand.dtype;
    }
    if (!result.dtype) result.dtype = terms_[operands[0]].dtype;
    if (!result.dtype) {
        operands.resize(3, operands[0]);
        return number(
            work_out(operation, terms_[operands[0]].number, terms_[operands[1]].number, terms_[operands[2]].number));
    }
    for (std::size_t index = 0; index != operands.size(); ++index) {
        bool const keeps_dtype = index < first_value && terms_[operands[index]].dtype;
        result.operands[index] = keeps_dtype ? operands[index] : as(operands[index], *result.dtype);
    }
    return add(std::move(result));
}

std::vector<Id> Graph::needed_by(std::span<Id const> roots) const {
    std::vector<Id> order, waiting(roots.rbegin(), roots.rend());
    std::vector<bool> is_listed(terms_.size());
    while (!waiting.empty()) {
        Id const id = waiting.back();
        auto const operands = std::span(terms_[id].operands).first(spec::operand_count(terms_[id].operation));
        auto const missing = std::ranges::find_if(operands, [&](Id operand) { return !is_listed[operand]; });
        if (missing != operands.end()) {
            waiting.push_back(*missing);
            continue;
        }
        if (!is_listed[id]) order.push_back(id);
        is_listed[id] = true;
        waiting.pop_back();
    }
    return order;
}

std::vector<spec::Node> Graph::nodes_of(std::span<Id const> terms) const {
    std::vector<spec::Node> nodes;
    std::vector<std::uint16_t> node_of(terms_.size());
    for (Id const id : terms) {
        Term const &term = terms_[id];
        node_of[id] = static_cast<std::uint16_t>(nodes.size());
        spec::Node &node = nodes.emplace_back(spec::Node{term.operation, term.dtype});
        for (unsigned index = 0; index != spec::operand_count(term.operation); ++index)
            node.operands[index] = node_of[term.operands[index]];
    }
    return nodes;
}

std::uint32_t number_of(spec::Program const &program) {
    std::uint32_t const number = spec::number_of_program(spec::spell(program));
    if (number == 0)
        throw Mistake("this process has used all " + std::to_string(spec::most_programs) + " kernels of expressions");
    return number;
}

} // namespace nkjit::tensor
