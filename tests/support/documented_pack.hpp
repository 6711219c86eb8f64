// The bytes of a pack, written from docs/packs.md rather than through ir/spec.
#pragma once

#include "tests/support/operand.hpp"

namespace nkjit::test {

using Bytes = std::vector<std::uint8_t>;

/// The bits of each row's squared norm, without any tensor scale. For values whose sums are exact.
std::vector<std::uint64_t> exact_norms(Operand b);

Bytes documented_pack(Operand const &b, std::vector<std::uint64_t> const &norms, nk_capability_t mask,
                      std::size_t group);

/// Empty if the two are the same.
std::string difference(Bytes const &got, Bytes const &wanted);

} // namespace nkjit::test
