// Moves a call's operands from the caller's pointers to a device's addresses, and refuses what its kernels cannot read.
#pragma once

#include "runtime/devices/gpu.hpp"

namespace nkjit::gpu {

/// What a verb's declaration calls an operand.
struct OperandNames {
    char const *pointer, *stride;
};

/// Refuses a kernel that needs a type which the stream's device lacks.
void require_dtypes(Stream const &stream, spec::Key const &key);

/// `shown` is `value` as the message should give it.
void require_multiple(char const *name, Piece const &shown, std::uint64_t value, std::uint64_t unit);

/// Only `region` of the operand is touched, so only that must be there.
void translate(Stream &stream, Region region, spec::OperandWords &words);

/// For whole rows of `depth` elements, which kernels take in pieces, and for their scales.
void translate_rows(Stream &stream, OperandNames names, spec::Dtype const &dtype, std::uint64_t depth,
                    spec::OperandWords &words);

} // namespace nkjit::gpu
