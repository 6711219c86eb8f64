#include "runtime/fused/epilogue.hpp"

#include "runtime/tensor/parser.hpp"

#include <utility>

namespace nkjit::fused {
namespace {

using spec::Operation;
using tensor::Id;
using tensor::Mistake;

constexpr std::string_view cell_name = "x";

void check_names(std::vector<std::string> const &names) {
    if (names.size() > spec::most_epilogue_vectors)
        throw Mistake("an epilogue has at most " + std::to_string(spec::most_epilogue_vectors) + " vectors, not " +
                      std::to_string(names.size()));
    for (std::string const &name : names) {
        if (!tensor::is_name(name))
            throw Mistake("'" + name + "' cannot name a vector: use letters, underscores and, after the first, digits");
        if (name == cell_name || tensor::is_constant(name))
            throw Mistake("'" + name + "' has a meaning already, and cannot name a vector");
        if (std::ranges::count(names, name) != 1) throw Mistake("several vectors are named '" + name + "'");
    }
}

} // namespace

Epilogue Epilogue::read(std::string_view expression, std::vector<std::string> names, std::size_t column_vectors) {
    check_names(names);
    // Tensors of any shapes that broadcast stand in for the real ones. The cell is buffer 0, and vector v is v + 1.
    tensor::Work work(spec::capabilities.front());
    Id const cell = work.new_tensor(spec::f32, {2, 2});
    for (std::size_t vector = 0; vector != names.size(); ++vector)
        work.new_tensor(spec::f32, vector < column_vectors ? tensor::Shape{2} : tensor::Shape{2, 1});
    auto const look_up = [&](std::string_view name) -> Id {
        if (name == cell_name) return cell;
        auto const found = std::ranges::find(names, name);
        if (found != names.end()) return cell + 1 + (found - names.begin());
        throw Mistake("no vector is named '" + std::string(name) + "'; the product's cell is x");
    };
    Id const parsed = tensor::parse(work, expression, look_up);
    std::array const roots{cell, work.graph[parsed].dtype ? parsed : work.graph.as(parsed, spec::f32)};
    if (work.buffer_bytes.size() != names.size() + 1)
        throw Mistake("an epilogue works cell by cell, so it cannot reduce, transpose or multiply matrices");
    if (work.graph.has(spec::f64)) throw Mistake("an epilogue works in f32 alone");

    Epilogue epilogue{.names = std::move(names), .column_vectors = column_vectors, .leaves = {}};
    spec::Program program{.use = spec::Use::epilogue, .axes = 2};
    std::vector<Id> const terms = work.graph.needed_by(roots);
    program.nodes = work.graph.nodes_of(terms);
    for (std::size_t index = 1; index != terms.size(); ++index) {
        tensor::Term const &term = work.graph[terms[index]];
        if (term.operation == Operation::number) epilogue.leaves.push_back({{}, static_cast<float>(term.number)});
        if (!term.is_tensor()) continue;
        epilogue.leaves.push_back({term.place.buffer - 1, 0});
        if (term.place.buffer > column_vectors) program.nodes[index].operation = Operation::repeated;
    }
    if (std::cmp_greater(std::ranges::count(program.nodes, Operation::number, &spec::Node::operation),
                         spec::most_epilogue_numbers))
        throw Mistake("an epilogue has at most " + std::to_string(spec::most_epilogue_numbers) + " numbers");
    epilogue.program = tensor::number_of(program);
    return epilogue;
}

} // namespace nkjit::fused
