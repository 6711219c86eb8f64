// The matrix and asynchronous instructions.
#pragma once

#include "instructions/ordering.hpp"

namespace ptx {

Action decode_mma(Decoder &d);
Action decode_matrix_move(Decoder &d);
Action decode_async_copy(Decoder &d);
Action decode_mbarrier(Decoder &d);
Action decode_role(Decoder &d);
Action decode_wgmma(Decoder &d);
Action decode_tcgen05(Decoder &d);

/// For the families above, once they have taken `cp.async.bulk` and `tcgen05.mma`.
Action decode_bulk_copy(Decoder &d);
Action decode_tcgen05_mma(Decoder &d);

/// Refuses unless the target is an `a` or `f` variant of a chip from `first` to `last`.
inline void require_variant(Decoder const &d, int first, int last, int version) {
    if (!d.target().suffix || d.target().sm < first || d.target().sm > last)
        d.refuse("it needs .target sm_" + std::to_string(first) + "a" + (first == last ? "" : " or one like it"));
    d.require(first, version);
}

inline void refuse_unmodelled(Decoder &d, std::string_view modifiers) {
    if (d.has(modifiers)) d.refuse("." + std::string(d.take_any(modifiers)) + " is not modelled");
}

inline void take_sync_aligned(Decoder &d) {
    d.expect("sync");
    d.expect("aligned");
    d.aligned();
}

/// An address in shared memory, which is generic if the statement names no space.
struct SharedOperand {
    Space space;
    Address at;

    SharedOperand(Decoder &d, std::size_t index, std::string_view spaces = "shared shared::cta")
        : space(d.take_any(spaces).empty() ? Space::generic : Space::shared), at(address_in(d, index, space)) {}
    u64 of(Warp const &warp, int lane) const { return Warp::shared_address(space, lane, warp.address(at, lane)); }
};

} // namespace ptx
