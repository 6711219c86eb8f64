#include "ir/spec/program.hpp"

#include <algorithm>
#include <charconv>

namespace nkjit::spec {
namespace {

/// Cuts off the text before the first of `ends`, and that letter too.
std::string_view take_until(std::string_view &text, char const *ends) {
    std::string_view const word = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    return word;
}

/// One that is malformed reads as 0, and so fails the comparison of the whole text.
std::uint16_t take_number(std::string_view &text) {
    std::string_view const digits = take_until(text, ":");
    std::uint16_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
}

template <typename Enumeration>
bool take_name(std::string_view &text, auto const &names, Enumeration &value) {
    auto const found = std::ranges::find(names, take_until(text, ".:"));
    value = static_cast<Enumeration>(found - names.begin());
    return found != names.end();
}

bool states_dtype(Operation operation) { return operation <= Operation::cast; }

bool add_node(std::string_view text, Program &program) {
    Node node{};
    if (!take_name(text, operation_names, node.operation)) return false;
    if (states_dtype(node.operation)) node.dtype = dtype_named(take_until(text, ":"));
    for (unsigned index = 0; index != operand_count(node.operation); ++index) {
        node.operands[index] = take_number(text);
        if (node.operands[index] >= program.nodes.size()) return false;
        if (node.operation == Operation::cast || (node.operation == Operation::select && index == 0)) continue;
        Dtype const *const given = program.nodes[node.operands[index]].dtype;
        if (node.dtype && node.dtype != given) return false;
        node.dtype = given;
    }
    program.nodes.push_back(node);
    return (node.dtype == &f32 || node.dtype == &f64) && (node.operation != Operation::crossed || program.axes > 1);
}

bool is_chain(Program const &program) {
    if (program.axes != 2 || program.nodes.size() <= chain_nodes) return false;
    for (unsigned index = 0; index != chain_nodes; ++index) {
        Node const &node = program.nodes[index];
        if (node.dtype != &program.dtype() || node.operation > Operation::number) return false;
    }
    return std::ranges::count(program.nodes, Operation::crossed, &Node::operation) == 0;
}

bool is_epilogue(Program const &program) {
    auto const suits = [](Node const &node) {
        Operation const operation = node.operation;
        return node.dtype == &f32 &&
               (operation <= Operation::repeated || operation == Operation::number || operation > Operation::cast);
    };
    return program.axes == 2 && program.nodes.front().operation == Operation::dense &&
           std::ranges::all_of(program.nodes, suits);
}

} // namespace

std::string spell(Program const &program) {
    std::string text(use_names[static_cast<std::size_t>(program.use)]);
    auto const add = [&](unsigned number) { text.append(":").append(std::to_string(number)); };
    add(program.axes);
    if (is_reduction(program.use)) add(program.axes - (program.along_columns ? 1 : 2));
    for (Node const &node : program.nodes) {
        text.append("/").append(operation_names[static_cast<std::size_t>(node.operation)]);
        if (states_dtype(node.operation)) text.append(".").append(node.dtype->name);
        for (unsigned index = 0; index != operand_count(node.operation); ++index) add(node.operands[index]);
    }
    return text;
}

std::optional<Program> parse_program(std::string_view text) {
    Program program;
    std::string_view rest = text, head = take_until(rest, "/");
    if (!take_name(head, use_names, program.use)) return std::nullopt;
    program.axes = take_number(head);
    if (program.axes < (is_reduction(program.use) ? 2U : 1U) || program.axes > most_axes) return std::nullopt;
    program.along_columns = is_reduction(program.use) && take_number(head) + 1U == program.axes;
    do {
        if (program.nodes.size() == most_nodes || !add_node(take_until(rest, "/"), program)) return std::nullopt;
    } while (!rest.empty());
    if (spell(program) != text || (program.use == Use::leapfrog && !is_chain(program))) return std::nullopt;
    if (program.use == Use::epilogue && !is_epilogue(program)) return std::nullopt;
    return program;
}

} // namespace nkjit::spec
