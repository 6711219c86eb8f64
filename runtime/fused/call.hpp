// A fused product or a search that has passed its checks.
#pragma once

#include "runtime/fused/epilogue.hpp"

namespace nkjit::fused {

struct Call {
    spec::Key key{};
    spec::SearchArguments arguments{}; // A product has only the first member.
    Epilogue const *epilogue = nullptr;
    std::array<std::uint64_t, spec::most_epilogue_vectors> vectors{}; // Their addresses.

    using Words = std::array<std::uint64_t, spec::most_argument_words>;
    /// Writes its kernel's arguments to the start of `words`.
    std::span<std::byte const> lay_out(Words &words) const noexcept;
};

} // namespace nkjit::fused
