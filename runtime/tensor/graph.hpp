// An elementwise expression as it is built: it finds each term's dtype and shape, and works out what needs no tensor.
#pragma once

#include "ir/spec/program.hpp"
#include "runtime/tensor/shape.hpp"

#include <algorithm>
#include <span>

namespace nkjit::tensor {

/// A place in one of the buffers of a Work.
struct Place {
    std::size_t buffer = 0;
    std::uint64_t offset = 0; // In bytes.

    Place operator+(std::uint64_t bytes) const { return {buffer, offset + bytes}; }
};

/// A term, by its place in the graph.
using Id = std::size_t;

struct Term {
    spec::Operation operation;  // Any tensor in memory is `dense`.
    spec::Dtype const *dtype{}; // Null for a number that has yet to meet a tensor, and take its dtype.
    Shape shape{};
    std::array<Id, 3> operands{};
    Place place{};
    double number = 0;
    std::array<std::uint64_t, 3> generator{}; // Its seed, its stream and its first block.

    bool is_tensor() const { return operation == spec::Operation::dense; }
};

/// Its functions throw Mistake.
class Graph {
  public:
    Term const &operator[](Id id) const { return terms_[id]; }

    Id add(Term term);
    Id number(double value) { return add({.operation = spec::Operation::number, .number = value}); }
    Id tensor(spec::Dtype const &dtype, Shape shape, Place place);

    /// The result has the widest dtype of the tensors. That of a select's condition counts only if no other does.
    Id apply(spec::Operation operation, std::vector<Id> operands);

    /// It adds nothing to a term that has the dtype.
    Id as(Id id, spec::Dtype const &dtype);

    bool has(spec::Dtype const &dtype) const { return std::ranges::count(terms_, &dtype, &Term::dtype) != 0; }

    /// The terms that `roots` need, each after its operands, in an order that depends on their structure alone.
    std::vector<Id> needed_by(std::span<Id const> roots) const;
    /// Such terms as the nodes of a program.
    std::vector<spec::Node> nodes_of(std::span<Id const> terms) const;

  private:
    std::vector<Term> terms_;
};

/// What stands for `program` in a key. It throws a Mistake once the process can hold no more.
std::uint32_t number_of(spec::Program const &program);

} // namespace nkjit::tensor
