// An epilogue once it is read: its program, and how a call's vectors become its kernel's last arguments.
#pragma once

#include "ir/spec/formula.hpp"
#include "ir/spec/search.hpp"

#include <span>
#include <vector>

namespace nkjit::fused {

struct Epilogue {
    /// A node that has an argument: the vector of this index, or else a number.
    struct Leaf {
        std::optional<std::size_t> vector;
        float number;
    };

    std::uint32_t program = 0;
    std::vector<std::string> names; // The vectors of columns, and then those of rows.
    std::size_t column_vectors = 0;
    std::vector<Leaf> leaves;

    /// Throws tensor::Mistake.
    static Epilogue read(std::string_view expression, std::vector<std::string> names, std::size_t column_vectors);
};

} // namespace nkjit::fused
