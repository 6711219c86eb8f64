// The header and the directory of packed keys and values. Their bytes may have come from a file, so whatever a kernel
// will follow is checked first.
#pragma once

#include "runtime/attention/checks.hpp"

#include <cstring>

namespace nkjit::attention {

using DirectoryForm = spec::DirectoryForm<std::uint64_t>;

constexpr std::uint64_t pages_for(std::uint64_t keys) { return (keys + spec::page_keys - 1) / spec::page_keys; }

/// The header of a new pack. Its counts fit in 32 bits.
spec::CacheHeader new_header(spec::Dtype const &dtype, Choice const &choice, std::uint64_t heads, std::uint64_t depth,
                             std::uint64_t segments, std::uint64_t page_count, std::uint64_t table_entries) noexcept;

/// The size of the pack that new_header() describes, unless it overflows.
nk_status_t check_size(spec::Dtype const &dtype, spec::CacheHeader const &header, nk_size_t &bytes) noexcept;

/// A pack's header, and the choice that it was made with.
struct StoredCache {
    spec::CacheHeader header;
    Choice const *choice = nullptr;
};

/// Reads the header from the device of `chosen`, the pick from `capabilities`, waiting for the stream on a GPU. Refuses
/// a pack that is foreign to the call, newer than this release, or whose header contradicts itself.
nk_status_t open_cache(Plan const &plan, Choice const &chosen, void const *pack, nk_capability_t capabilities,
                       nk_stream_t stream, StoredCache &cache) noexcept;

template <typename... Pieces>
nk_status_t refuse_damage(Pieces... pieces) {
    return fail(nk_pack_mismatch_k, pack_name, " is damaged: ", pieces...);
}

/// The directory of a pack that open_cache() accepted, in the host's memory at any alignment.
class Directory {
  public:
    Directory(spec::CacheHeader const &header, void const *pack)
        : header_(header), pack_(static_cast<std::byte const *>(pack)), form_(header.segments) {}

    std::uint64_t key_offset(std::uint64_t segment) const { return entry(DirectoryForm::key_offsets, segment); }
    std::uint64_t length(std::uint64_t segment) const { return entry(form_.key_lengths, segment); }
    std::uint64_t table_offset(std::uint64_t segment) const { return entry(form_.table_offsets, segment); }
    std::uint32_t page(std::uint64_t table_index) const { return entry(form_.table, table_index); }

    /// Refuses a segment whose keys overflow its slot, or lie in no page of the pack.
    nk_status_t check_segment(std::uint64_t segment) const noexcept;

  private:
    std::uint32_t entry(std::uint64_t array, std::uint64_t index) const {
        std::uint32_t value = 0;
        std::memcpy(&value, pack_ + array + index * sizeof(value), sizeof(value));
        return value;
    }

    spec::CacheHeader const &header_;
    std::byte const *pack_;
    DirectoryForm form_;
};

} // namespace nkjit::attention
