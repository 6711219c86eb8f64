// Reading a pack that a caller hands back. Its bytes may have come from a file, so every field is checked.
#pragma once

#include "runtime/plan.hpp"

namespace nkjit {

/// What tells the packs of products and of attention apart.
struct PackKind {
    char const *name; // Of the argument.
    std::array<char, 8> magic;
    std::uint32_t version;
    char const *description, *first_window;
};

/// The fields that the header of either kind starts with.
struct PackIdentity {
    std::array<char, 8> magic;
    std::uint32_t version, dtype;
    std::uint64_t capability;
};

/// Finds the choice of `plan` that a pack was made with, or refuses it as open_pack() does.
nk_status_t identify_pack(PackKind const &kind, PackIdentity const &identity, Plan const &plan,
                          nk_capability_t capabilities, nk_capability_t usable, Choice const *&choice) noexcept;

/// A pack that this machine can multiply by.
struct StoredPack {
    spec::Capability const *capability;
    spec::PackLayout layout;
    std::uint64_t columns, depth;
};

/// Refuses bytes that are no pack, and a pack of another dtype than `plan`'s or of a capability that is not among
/// `usable`, the part of the caller's `capabilities` that can run here. `b_packed` is in the host's memory.
nk_status_t open_pack(Plan const &plan, void const *b_packed, nk_capability_t capabilities, nk_capability_t usable,
                      StoredPack &pack) noexcept;

} // namespace nkjit
