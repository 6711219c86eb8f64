// A module of PTX, read and decoded.
#pragma once

#include "reader/symbols.hpp"
#include "reader/tokens.hpp"

namespace ptx {

struct Module {
    Target target;
    std::vector<Kernel> kernels;
    Variables variables;
    std::vector<std::byte> constant_bank;
};

/// What a module is loaded for.
struct Destination {
    int sm, newest_version, ordinal;
    GlobalMemory &global;
};

/// Throws a Refusal. Variables of the global space are allocated, and `free_variables` frees them.
Module read_module(std::string_view text, Destination const &destination);
void free_variables(Module const &module, GlobalMemory &global);

/// A `.func`. Each call gets its own copy of the body.
struct Function {
    std::vector<Declaration> results, parameters;
    Cursor body;
};
using Functions = std::unordered_map<std::string, Function>;

/// Reads from the state space up to, and not including, an initialiser, comma or semicolon.
Declaration read_declaration(Cursor &cursor);
/// Reads the name and size of another that has the same space and type.
Declaration read_declarator(Cursor &cursor, Declaration like);

/// Decodes a kernel's body, from its opening brace.
void read_body(Cursor cursor, Target target, Functions const &functions, Symbols &symbols, Kernel &kernel);

} // namespace ptx
