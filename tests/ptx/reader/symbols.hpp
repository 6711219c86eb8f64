// The names that a kernel's statements can use, and the rows that stand for them.
#pragma once

#include "machine/kernel.hpp"

#include <map>
#include <unordered_map>

namespace ptx {

/// `.shared .align 16 .b8 tile[4096]`, or `.reg .b32 %r<9>`
struct Declaration {
    int line = 0;
    std::string name;
    bool is_register = false;
    Space space = Space::generic;
    Type type{};
    u32 alignment = 1;
    u32 size = 0;     ///< In bytes, and 0 for `[]`.
    u32 numbered = 0; ///< The 9 of `%r<9>`.
};

struct Variable {
    Declaration declared;
    std::optional<u64> address; ///< Shared memory has none until a kernel uses it.
};

using Variables = std::unordered_map<std::string, Variable>;

class Symbols {
  public:
    Symbols(Kernel &kernel, Variables of_module);

    void open_scope() { scopes_.emplace_back(); }
    void close_scope() { scopes_.pop_back(); }
    void declare(Declaration const &declared);
    void declare_kernel_parameter(Declaration const &declared);
    /// Gives a variable another name, as a call does to its arguments.
    void alias(std::string const &name, Variable const &variable) { scopes_.back().variables[name] = variable; }

    struct Register {
        Reg reg;
        Type type;
    };
    std::optional<Register> find_register(std::string const &name);
    Variable *find_variable(std::string const &name);
    std::optional<Reg> find_special(std::string const &name);
    Reg address_of(Variable &variable, s64 offset, int bits);
    Reg constant(u64 value, int bits);
    Reg new_row(int bits);

    /// Dynamic shared memory follows the static, so its address is known only at the end.
    void finish();

  private:
    struct Scope {
        Variables variables;
        std::unordered_map<std::string, Declaration> declared_registers;
        std::unordered_map<std::string, Register> used_registers;
    };

    Kernel &kernel_;
    std::vector<Scope> scopes_;
    std::map<std::pair<u64, int>, Reg> constants_;
    std::unordered_map<std::string, Reg> specials_;
    std::vector<std::size_t> dynamic_addresses_; ///< Indices among the kernel's constants.
};

} // namespace ptx
