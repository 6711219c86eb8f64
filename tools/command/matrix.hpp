// A matrix as the library reads and writes it.
#pragma once

#include "tools/common/library.hpp"
#include "tools/common/shape.hpp"

#include <memory>

namespace nkjit::command {

using common::code_of, common::Range;

/// Row-major, in this machine's byte order, and of a depth that splits no byte or block.
struct Matrix {
    spec::Dtype const *dtype;
    std::uint64_t rows, depth, stride;
    nk_nvfp4_ref_t parts{}; // The reference of every block-scaled dtype is this or its start.
    std::shared_ptr<void const> owner{};

    /// The memory that `place` needs.
    std::uint64_t bytes() const;
    /// Lays the parts out in `memory`, with a tensor scale of 1. Each is aligned as a GPU asks.
    void place(std::shared_ptr<char> const &memory);

    std::uint64_t scales_in(std::uint64_t code_bytes) const {
        return dtype->block ? code_bytes / dtype->bytes(dtype->block) : 0;
    }
    unsigned char *codes(std::uint64_t row) const { return parts.elements + row * stride; }
    unsigned char *scales(std::uint64_t row) const { return parts.scales + row * scales_in(stride); }
    void set_tensor_scale(float scale) const;

    /// Shares the memory.
    Matrix slice(Range range) const;

    /// What the library takes for it. It may point into this object.
    void const *operand() const { return dtype->block ? static_cast<void const *>(&parts) : parts.elements; }
};

/// In the CPU's memory, with no gaps between rows, and not cleared.
Matrix allocate_matrix(spec::Dtype const &dtype, std::uint64_t rows, std::uint64_t depth, char const *purpose);

} // namespace nkjit::command
