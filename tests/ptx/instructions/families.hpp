// The families of instructions. Each returns an empty action, having taken nothing, for a statement of another's.
#pragma once

#include "tensor/families.hpp"

namespace ptx {

Action decode_integer(Decoder &d);
Action decode_bits(Decoder &d);
Action decode_floating(Decoder &d);
Action decode_comparison(Decoder &d);
Action decode_conversion(Decoder &d);
Action decode_move(Decoder &d);
Action decode_load_store(Decoder &d);
Action decode_atomic(Decoder &d);
Action decode_collective(Decoder &d);
Action decode_barrier(Decoder &d);

/// In the order in which they are asked.
inline constexpr Action (*families[])(Decoder &) = {
    decode_mma,     decode_matrix_move, decode_async_copy, decode_mbarrier,   decode_role,       decode_wgmma,
    decode_tcgen05, decode_floating,    decode_integer,    decode_bits,       decode_comparison, decode_conversion,
    decode_move,    decode_load_store,  decode_atomic,     decode_collective, decode_barrier,
};

} // namespace ptx
