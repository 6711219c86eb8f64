// Where and how a call runs.
#pragma once

#include "numkong/cpp/status.hpp"
#include "numkong/memory.h"

#include <span>

namespace ashvardanian::numkong {
namespace detail {

// The masks are C's macros, with C's casts, of which a program that only includes these headers should hear nothing.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
inline constexpr nk_capability_t any_mask = nk_cap_any_k, cpus_mask = nk_cap_cpus_k;
#pragma GCC diagnostic pop

} // namespace detail

/// A verb's mask, stream and workspace: pass `mask`, `{mask, stream}` or `{mask, stream, workspace}`. Left out, it is
/// where the verb's pack was made, or else the best of the CPU.
class context_t {
  public:
    constexpr context_t() noexcept = default;
    constexpr context_t(nk_capability_t mask, nk_stream_t queue = nullptr, std::span<std::byte> scratch = {}) noexcept
        : capabilities_(mask), stream_(queue), workspace_(scratch), is_default_(false) {}

    constexpr nk_capability_t capabilities() const noexcept { return capabilities_; }
    constexpr nk_stream_t stream() const noexcept { return stream_; }
    constexpr std::span<std::byte> workspace() const noexcept { return workspace_; }
    constexpr bool is_default() const noexcept { return is_default_; }
    constexpr bool is_gpu() const noexcept {
        return capabilities_ != detail::any_mask && capabilities_ > detail::cpus_mask;
    }

    /// Waits for the calls that are queued on the stream.
    status_t synchronize() const noexcept { return detail::from_c(nk_stream_synchronize_best(capabilities_, stream_)); }

  private:
    nk_capability_t capabilities_ = detail::any_mask;
    nk_stream_t stream_ = nullptr;
    std::span<std::byte> workspace_;
    bool is_default_ = true;
};

namespace detail {

/// What a pack remembers. A workspace serves one call at a time, so it is left behind.
constexpr context_t home_in(context_t const &context) noexcept { return {context.capabilities(), context.stream()}; }

/// Where a call on `pack` runs. The library would have to read a GPU's pack on the CPU to refuse it, and may fault.
inline expected<context_t> context_for(void const *pack, context_t const &home, context_t const &given) noexcept {
    if (!pack) return fail(status_t::pack_mismatch_k, "packed holds no pack: it was moved from, or never made");
    if (given.is_default()) return {home};
    if (given.is_gpu() == home.is_gpu()) return {given};
    return fail(status_t::pack_mismatch_k, "packed was made for ", home.is_gpu() ? "a GPU" : "the CPU",
                ", but the mask selects ", given.is_gpu() ? "a GPU" : "the CPU", ", which needs a pack of its own");
}

} // namespace detail
} // namespace ashvardanian::numkong
