// The word that gives a tcgen05.mma its types and shape.
#pragma once

#include "tensor/product.hpp"

namespace ptx {

enum class MmaKind : u8 { f16, tf32, i8, f8f6f4, packed_f4 };

struct InstructionDescriptor {
    /// Faults on a word that is invalid for the kind, or that asks for what is not modelled.
    InstructionDescriptor(int lane, u32 word, MmaKind kind, int scale_blocks);

    Product product; ///< Of 16 rows.
    u32 rows = 0;
    bool a_transposed = false, b_transposed = false;
    u32 a_scale_byte = 0, b_scale_byte = 0;
};

} // namespace ptx
