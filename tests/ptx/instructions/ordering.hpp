// What loads, stores, atomics and fences share: their address, and how they order shared memory between warps.
#pragma once

#include "reader/decoder.hpp"

namespace ptx {

/// Decodes an address in `space`. A variable's name stands for its generic address where the space is generic.
Address address_in(Decoder &d, std::size_t index, Space space);

/// Takes the hints about caches, which change no result. `policy` is the operand that `.L2::cache_hint` adds.
void take_cache_hints(Decoder &d, std::size_t policy);

struct Ordering {
    bool is_strong = false, acquires = false, releases = false;
};

/// Takes `.relaxed`, `.acquire` and the like if among `choices`, and the scope.
Ordering take_ordering(Decoder &d, std::string_view choices);

/// A strong write hands on what its warp did before its last fence, and a strong read gives that to its warp's next.
void order_read(Warp &warp, std::byte const *location, Ordering ordering);
void order_write(Warp &warp, std::byte const *location, Ordering ordering);
void order_fence(Warp &warp);

} // namespace ptx
