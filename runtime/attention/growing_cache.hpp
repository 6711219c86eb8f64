// The host's side of a pack whose segments grow and shrink. It mirrors the directory, so no change has to read the
// pack, which may be on a GPU. Calls on different segments share nothing but the pool.
#pragma once

#include "runtime/attention/page_pool.hpp"
#include "runtime/attention/stored_cache.hpp"
#include "runtime/gpu_attention.hpp"

#include <memory>

namespace nkjit::attention {

/// A cache that a caller asks for.
struct Reservation {
    StoredCache cache;
    std::uint64_t segment_capacity = 0;
    nk_size_t bytes = 0;
};

nk_status_t plan_reservation(Plan const &plan, std::uint64_t heads, std::uint64_t depth, std::uint64_t token_capacity,
                             std::uint64_t segments, std::uint64_t segment_capacity, nk_capability_t capabilities,
                             Reservation &reservation) noexcept;

class GrowingCache {
  public:
    // These two throw if the heap is full.
    static nk_status_t reserve(Plan const &plan, Reservation const &reservation, void *pack, std::uint64_t bytes,
                               nk_stream_t stream, std::unique_ptr<GrowingCache> &cache);
    static nk_status_t open(Plan const &plan, void *pack, std::uint64_t bytes, nk_capability_t capabilities,
                            nk_stream_t stream, std::unique_ptr<GrowingCache> &cache);

    /// The functions below take a segment that has passed this.
    nk_status_t check_segment(std::uint64_t segment) const noexcept;

    std::uint64_t length(std::uint64_t segment) const { return lengths_[segment]; }
    std::uint64_t room(std::uint64_t segment) const noexcept;

    nk_status_t append(std::uint64_t segment, KeysAndValues const &source, std::uint64_t tokens,
                       nk_stream_t stream) noexcept;
    nk_status_t truncate(std::uint64_t segment, std::uint64_t length, nk_stream_t stream) noexcept;

  private:
    /// With empty segments and no free pages.
    GrowingCache(Plan const &plan, Reservation const &reservation, void *pack);

    bool is_gpu() const { return capability_.is_gpu(); }
    gpu_attention::Pack on_gpu() const { return {capability_.mask(), address_of(pack_), bytes_}; }

    /// Takes the segments of `directory`, if it is one that reserving and appending could have made.
    nk_status_t adopt(Directory const &directory);

    /// The table entries that a segment needs for `longer` keys, and not for `shorter`.
    std::span<std::uint32_t> entries_between(std::uint64_t segment, std::uint64_t shorter, std::uint64_t longer);

    /// Writes new table entries, the tokens, and last the length that shows them.
    nk_status_t store(spec::CacheAppendArguments const &arguments, std::span<std::uint32_t const> entries,
                      nk_stream_t stream);
    gpu_attention::Patch length_patch(std::uint64_t segment, std::uint32_t const &length) const;
    nk_status_t write(gpu_attention::Patch const &patch, nk_stream_t stream);

    spec::Dtype const &dtype_;
    spec::Capability const &capability_;
    spec::CacheHeader header_;
    std::uint64_t segment_capacity_;
    std::byte *pack_;
    std::uint64_t bytes_;
    std::vector<std::uint32_t> lengths_, table_;
    PagePool pool_;
};

} // namespace nkjit::attention
