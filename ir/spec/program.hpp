// The structure of a fused tensor kernel, with no size and no constant in it. Its text is part of a kernel's name, so
// every later release must read it: docs/bundles.md describes it, and the order of the kernel's arguments.
#pragma once

#include "ir/spec/dtype.hpp"

#include <optional>
#include <string>
#include <vector>

namespace nkjit::spec {

/// What a kernel takes as an argument. The first four are arrays, by their stride along the columns: 1, 0, any, and
/// any with a stride of 1 along the axis before.
#define NKJIT_LEAVES(X) X(dense) X(repeated) X(strided) X(crossed) X(number) X(uniform) X(normal)
// clang-format off
#define NKJIT_UNARY(X)                                                                                                 \
    X(abs) X(negate) X(sign) X(square) X(sqrt) X(reciprocal) X(exp) X(expm1) X(log) X(log1p) X(erf) X(tanh) X(sigmoid) \
    X(relu) X(ceil) X(floor)
// clang-format on
#define NKJIT_BINARY(X) X(add) X(subtract) X(multiply) X(divide) X(pow) X(min) X(max) X(equal) X(less) X(greater)
#define NKJIT_OPERATIONS(X) NKJIT_LEAVES(X) X(cast) NKJIT_UNARY(X) NKJIT_BINARY(X) X(select)

/// What becomes of the last node's values: they are written, or combined along an axis, or are the log-density of a
/// leapfrog chain, or are a product's results. Then the first node is its cells, any other dense one has a number for
/// each column, and a repeated one for each row.
#define NKJIT_USES(X) X(map) X(sum) X(min) X(max) X(logsumexp) X(leapfrog) X(epilogue)

#define NKJIT_ENUMERATOR(name) name,
enum class Operation : std::uint8_t { NKJIT_OPERATIONS(NKJIT_ENUMERATOR) };
enum class Use : std::uint8_t { NKJIT_USES(NKJIT_ENUMERATOR) };
#undef NKJIT_ENUMERATOR

#define NKJIT_NAME(name) std::string_view{#name},
inline constexpr std::array operation_names{NKJIT_OPERATIONS(NKJIT_NAME)};
inline constexpr std::array use_names{NKJIT_USES(NKJIT_NAME)};
#undef NKJIT_NAME

constexpr bool is_array(Operation operation) { return operation <= Operation::crossed; }
constexpr bool is_reduction(Use use) { return use != Use::map && use < Use::leapfrog; }

constexpr unsigned operand_count(Operation operation) {
    if (operation < Operation::cast) return 0;
    return operation < Operation::add ? 1 : (operation < Operation::select ? 2 : 3);
}

inline constexpr unsigned most_axes = 8, most_nodes = 4096;

/// Operands are earlier nodes of the same dtype, but for a cast's and for a select's condition.
struct Node {
    Operation operation;
    Dtype const *dtype; // f32 or f64.
    std::array<std::uint16_t, 3> operands{};
};

/// The first nodes of a leapfrog chain, whose axes are its steps and its dimensions.
enum ChainNode : std::uint8_t { position_node, momentum_node, inverse_mass_node, step_size_node, chain_nodes };

struct Program {
    Use use = Use::map;
    unsigned axes = 1;          // The last is the columns.
    bool along_columns = false; // Otherwise a reduction is along the axis before them.
    std::vector<Node> nodes{};

    Dtype const &dtype() const { return *nodes.back().dtype; }
};

/// "map:1/dense.f32/number.f32/multiply:0:1/tanh:2".
std::string spell(Program const &program);

/// Empty unless `text` is what spell() gives for a program that can be compiled.
std::optional<Program> parse_program(std::string_view text);

} // namespace nkjit::spec
