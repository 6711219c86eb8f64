// What a family of instructions uses to turn a statement into an action, once, when the module loads.
#pragma once

#include "machine/warp.hpp"
#include "reader/statement.hpp"

#include <optional>

namespace ptx {

class Symbols;

/// A modifier that nobody takes and an operand that nobody asks for get the statement refused.
class Decoder {
  public:
    Decoder(Statement const &statement, Target target, Symbols &symbols);

    std::string_view opcode() const { return opcode_; }
    Target target() const { return target_; }
    [[noreturn]] void refuse(std::string const &why) const;
    /// Refuses unless `.target` is at least `sm` and `.version` at least `version`.
    void require(int sm, int version = 0) const;
    /// Refuses unless `.target` is sm_100 or later with the suffix `a` or `f`.
    void require_blackwell_features() const;

    /// Those not yet taken, in order and without dots: `shared::cta`, `m16n8k16`.
    std::vector<std::string_view> const &modifiers() const { return modifiers_; }
    /// Whether the opcode, or a modifier not yet taken, is among the space-separated `choices`.
    bool is(std::string_view choices) const;
    bool has(std::string_view choices) const;
    /// Takes the first modifier of that name, if there is one.
    bool take(std::string_view modifier);
    /// Takes the first modifier that is among the space-separated `choices`. Empty if none is.
    std::string_view take_any(std::string_view choices);
    /// The same, but refuses if none is.
    std::string_view expect(std::string_view choices);
    Type expect_type(std::string_view choices) { return *find_type(expect(choices)); }
    /// Space::generic if no space is named. `shared::cluster` is the block's own memory, as clusters have one block.
    Space take_space();

    std::size_t count() const { return statement_.operands.size(); }
    Operand const &operand(std::size_t index);
    /// A register, literal, special register or variable's address, which must suit `type`.
    Reg source(Operand const &from, Type type);
    Reg destination(Operand const &to, Type type);
    Reg source(std::size_t index, Type type) { return source(operand(index), type); }
    Reg destination(std::size_t index, Type type) { return destination(operand(index), type); }
    /// `{a, b, ...}` of exactly `size` elements. One element needs no braces.
    std::vector<Reg> sources(std::size_t index, Type type, std::size_t size);
    std::vector<Reg> destinations(std::size_t index, Type type, std::size_t size);
    Address address(std::size_t index);
    bool is_predicate(std::size_t index);
    /// Nothing unless the operand names a variable.
    std::optional<Space> space_of_variable(Operand const &name);
    s64 integer(std::size_t index);
    /// A row that holds `value` in each lane.
    Reg constant(u64 value, int bits);

    /// From here on a register may be wider than its type, as in `ld`, `st` and `cvt`.
    void allow_wider_registers() { wider_ = true; }
    void may_name_registers_in_flight() { needs.checks_holds = false; }
    /// For `.aligned`: the action runs only with all of the warp's lanes active, and anything less is a fault.
    void aligned() { needs.aligned = true; }
    /// For `.sync` with a member mask: the action runs once all the live lanes named have come.
    void gather(Reg members) { needs.members = members; }

    /// What the interpreter does around the action.
    struct Needs {
        bool aligned = false, checks_holds = true;
        std::optional<Reg> members;
        std::vector<Reg> named;
    } needs;
    void check_all_is_used() const;

  private:
    Reg named_register(Operand const &name, Type type);
    Reg literal(Operand const &number, Type type);
    std::vector<Operand> elements(std::size_t index, std::size_t size);

    Statement const &statement_;
    Target target_;
    Symbols &symbols_;
    std::string_view opcode_;
    std::vector<std::string_view> modifiers_;
    u64 used_operands_ = 0;
    bool wider_ = false;
};

} // namespace ptx
