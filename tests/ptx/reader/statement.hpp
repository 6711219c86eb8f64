// An instruction as it is written.
#pragma once

#include "machine/types.hpp"

#include <string>
#include <vector>

namespace ptx {

struct Operand {
    enum Kind : u8 {
        name,    ///< A register, variable or label, or `_`. `value` is what is added to a variable.
        integer, ///< In `value`.
        single,  ///< `0f...`, whose bits are in `value`.
        real,    ///< `0d...` or decimal, with the bits of a double in `value`.
        vector,  ///< `{a, b}`, in `parts`.
        pair,    ///< `a|b`, in `parts`.
        address, ///< `[a + value]`, with `a` first in `parts`, and after it whatever follows a comma.
    };
    Kind kind = name;
    std::string text;
    s64 value = 0;
    bool negated = false; ///< `!p`
    std::vector<Operand> parts;
};

struct Statement {
    int line = 0;
    std::string spelling; ///< `ld.shared::cta.v4.f32`
    std::vector<Operand> operands;
};

/// A module's `.target` and `.version`.
struct Target {
    int sm = 0;      ///< 90 for sm_90a.
    char suffix = 0; ///< 'a', 'f' or none.
    int version = 0; ///< 88 for PTX 8.8.
};

} // namespace ptx
