// Moves a few bytes of device memory as 32-bit words, whether or not they are aligned.
#pragma once

#include "compiler/passes/emitter.hpp"
#include "compiler/passes/simt/dialect.hpp"

namespace nkjit::simt {

Int position(Emitter &emitter, Position which);

/// Between the 32 bits of positions and the 64 of addresses, without sign.
Int widen(Int word);
Int narrow(Int wide);

/// An aligned integer of 32 or 64 bits, or one of 8 in an i32.
Int load_integer(Int address, unsigned bits = 32);

/// Whether an address or a count is a multiple of `bytes`.
inline Int is_aligned(Int bits, std::int64_t bytes) { return equal(bits & (bytes - 1), 0); }

/// `bytes` is a power of two up to 16, and the address is a multiple of it.
Values load_aligned(Int address, std::int64_t bytes);
void store_aligned(mlir::ValueRange words, Int address, std::int64_t bytes);

/// From any address. Only the first `present` bytes, at least one, are read, and the rest are zeros.
Values load_bytewise(Int address, std::int64_t bytes, Int present);

} // namespace nkjit::simt
