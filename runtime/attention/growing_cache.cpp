#include "runtime/attention/growing_cache.hpp"

#include "runtime/cpu_kernels.hpp"

namespace nkjit::attention {
namespace {

nk_status_t check_bytes(std::uint64_t given, std::uint64_t needed, char const *what) {
    if (given >= needed) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, "bytes is ", given, ", but must be at least the ", needed, " of ", what);
}

/// All of a cache with empty segments that comes before its pages.
std::vector<std::uint32_t> empty_directory(spec::CacheHeader const &header, std::uint64_t segment_capacity) {
    constexpr std::uint64_t entry = DirectoryForm::entry_bytes;
    std::vector<std::uint32_t> words(header.pages_offset / entry);
    std::memcpy(words.data(), &header, sizeof(header));
    DirectoryForm const form(header.segments);
    for (std::uint64_t segment = 0; segment <= header.segments; ++segment) {
        words[DirectoryForm::key_offsets / entry + segment] = segment * segment_capacity;
        words[form.table_offsets / entry + segment] = segment * pages_for(segment_capacity);
    }
    return words;
}

} // namespace

nk_status_t plan_reservation(Plan const &plan, std::uint64_t heads, std::uint64_t depth, std::uint64_t token_capacity,
                             std::uint64_t segments, std::uint64_t segment_capacity, nk_capability_t capabilities,
                             Reservation &reservation) noexcept {
    StoredCache &cache = reservation.cache;
    NKJIT_TRY(begin(plan, capabilities, heads, depth, cache.choice));
    NKJIT_TRY(check_count("token_capacity", token_capacity));
    NKJIT_TRY(check_count("segment_count", segments));
    NKJIT_TRY(check_count("segment_capacity", segment_capacity));
    NKJIT_TRY(check_count("segment_count x segment_capacity", segments * segment_capacity));

    std::uint64_t const entries = segments * pages_for(segment_capacity);
    std::uint64_t const pages = std::min(spec::most_pages(token_capacity, segments), entries);
    cache.header = new_header(*plan.dtype, *cache.choice, heads, depth, segments, pages, entries);
    cache.header.grows = 1;
    reservation.segment_capacity = segment_capacity;
    return check_size(*plan.dtype, cache.header, reservation.bytes);
}

GrowingCache::GrowingCache(Plan const &plan, Reservation const &reservation, void *pack)
    : dtype_(*plan.dtype), capability_(*reservation.cache.choice->capability), header_(reservation.cache.header),
      segment_capacity_(reservation.segment_capacity), pack_(static_cast<std::byte *>(pack)), bytes_(reservation.bytes),
      lengths_(header_.segments), table_(header_.table_entries), pool_(header_.page_count) {}

nk_status_t GrowingCache::reserve(Plan const &plan, Reservation const &reservation, void *pack, std::uint64_t bytes,
                                  nk_stream_t stream, std::unique_ptr<GrowingCache> &cache) {
    NKJIT_TRY(check_not_null(pack_name, pack));
    NKJIT_TRY(check_bytes(bytes, reservation.bytes, "this cache"));
    std::vector<std::uint32_t> const start = empty_directory(reservation.cache.header, reservation.segment_capacity);
    cache.reset(new GrowingCache(plan, reservation, pack));
    NKJIT_TRY(cache->adopt({reservation.cache.header, start.data()}));
    return cache->write({0, std::as_bytes(std::span(start))}, stream);
}

nk_status_t GrowingCache::open(Plan const &plan, void *pack, std::uint64_t bytes, nk_capability_t capabilities,
                               nk_stream_t stream, std::unique_ptr<GrowingCache> &cache) {
    Choice const *choice = nullptr;
    NKJIT_TRY(plan.choose(capabilities, choice));
    NKJIT_TRY(check_bytes(bytes, sizeof(spec::CacheHeader), "a header"));
    Reservation found;
    NKJIT_TRY(open_cache(plan, *choice, pack, capabilities, stream, found.cache));
    spec::CacheHeader const &header = found.cache.header;
    if (!header.grows)
        return fail(nk_pack_mismatch_k, pack_name,
                    " was packed whole and cannot grow; reserve a cache, and append its tokens to that");
    NKJIT_TRY(check_size(*plan.dtype, header, found.bytes));
    NKJIT_TRY(check_bytes(bytes, found.bytes, "the cache that its header describes"));

    std::vector<std::byte> copy;
    if (choice->capability->is_gpu()) {
        copy.resize(header.pages_offset);
        NKJIT_TRY(gpu_attention::read({choice->mask, address_of(pack), found.bytes}, copy, stream));
    }
    Directory const directory(header, copy.empty() ? pack : copy.data());
    found.segment_capacity = header.segments == 0 ? 0 : directory.key_offset(1);
    cache.reset(new GrowingCache(plan, found, pack));
    return cache->adopt(directory);
}

nk_status_t GrowingCache::adopt(Directory const &directory) {
    std::uint64_t const segment_pages = pages_for(segment_capacity_);
    if (header_.table_entries != header_.segments * segment_pages)
        return refuse_damage("it has ", header_.table_entries, " table entries for ", header_.segments,
                             " segments of up to ", segment_capacity_, " keys");
    for (std::uint64_t segment = 0; segment <= header_.segments; ++segment)
        if (directory.key_offset(segment) != segment * segment_capacity_ ||
            directory.table_offset(segment) != segment * segment_pages)
            return refuse_damage("offset ", segment, " does not fit segments of up to ", segment_capacity_, " keys");

    std::vector<bool> is_taken(header_.page_count);
    for (std::uint64_t segment = 0; segment != header_.segments; ++segment) {
        NKJIT_TRY(directory.check_segment(segment));
        lengths_[segment] = directory.length(segment);
        for (std::uint32_t &page : entries_between(segment, 0, lengths_[segment])) {
            page = directory.page(&page - table_.data());
            if (is_taken[page]) return refuse_damage("page ", page, " is in its table twice");
            is_taken[page] = true;
        }
    }
    for (std::uint32_t page = header_.page_count; page-- != 0;)
        if (!is_taken[page]) pool_.give({&page, 1});
    return nk_success_k;
}

nk_status_t GrowingCache::check_segment(std::uint64_t segment) const noexcept {
    if (segment < header_.segments) return nk_success_k;
    return fail(nk_unexpected_dimensions_k, "segment is ", segment, ", but must be less than the cache's count of ",
                header_.segments);
}

std::uint64_t GrowingCache::room(std::uint64_t segment) const noexcept {
    std::uint64_t const pages = pages_for(length(segment)) + pool_.count();
    return std::min(pages * spec::page_keys, segment_capacity_) - length(segment);
}

nk_status_t GrowingCache::append(std::uint64_t segment, KeysAndValues const &source, std::uint64_t tokens,
                                 nk_stream_t stream) noexcept {
    if (tokens == 0) return nk_success_k;
    std::uint64_t const first = length(segment);
    if (tokens > segment_capacity_ - first)
        return fail(nk_unexpected_dimensions_k, "token_count is ", tokens, ", but segment ", segment, " holds ", first,
                    " tokens and has a capacity of ", segment_capacity_);
    spec::CacheAppendArguments arguments{
        {}, {}, {address_of(pack_), 0, 0}, segment, header_.heads, first, first + tokens, header_.depth};
    NKJIT_TRY(source.check(dtype_, tokens, arguments));

    std::span<std::uint32_t> const entries = entries_between(segment, first, first + tokens);
    if (!pool_.take(entries))
        return fail(nk_bad_alloc_k, "token_count is ", tokens, ", but the cache is full: segment ", segment,
                    " has room for ", room(segment), " more; truncate a segment, or reserve a larger cache");
    nk_status_t const status = store(arguments, entries, stream);
    if (status == nk_success_k)
        lengths_[segment] = first + tokens;
    else
        pool_.give(entries);
    return status;
}

nk_status_t GrowingCache::truncate(std::uint64_t segment, std::uint64_t length, nk_stream_t stream) noexcept {
    std::uint32_t const held = lengths_[segment], kept = length;
    if (length > held)
        return fail(nk_unexpected_dimensions_k, "length is ", length, ", but may be at most the ", held,
                    " tokens that segment ", segment, " holds");
    if (kept == held) return nk_success_k;
    NKJIT_TRY(write(length_patch(segment, kept), stream));
    lengths_[segment] = kept;
    pool_.give(entries_between(segment, kept, held));
    return nk_success_k;
}

std::span<std::uint32_t> GrowingCache::entries_between(std::uint64_t segment, std::uint64_t shorter,
                                                       std::uint64_t longer) {
    return std::span(table_).subspan(segment * pages_for(segment_capacity_) + pages_for(shorter),
                                     pages_for(longer) - pages_for(shorter));
}

nk_status_t GrowingCache::store(spec::CacheAppendArguments const &arguments, std::span<std::uint32_t const> entries,
                                nk_stream_t stream) {
    spec::Key const key = spec::attention_key(spec::Verb::attention_append, dtype_, capability_, header_.depth);
    std::uint64_t const first_entry = entries.data() - table_.data();
    gpu_attention::Patch const table{DirectoryForm(header_.segments).table + first_entry * DirectoryForm::entry_bytes,
                                     std::as_bytes(entries)};
    std::uint32_t const length = arguments.keys_end;
    if (is_gpu()) {
        NKJIT_TRY(gpu_attention::append(key, arguments, on_gpu(), table, stream));
    } else {
        Image const *kernel = nullptr;
        NKJIT_TRY(find_or_compile(key, kernel));
        NKJIT_TRY(write(table, stream));
        cpu::run(*kernel, &arguments, {});
    }
    return write(length_patch(arguments.segment, length), stream);
}

gpu_attention::Patch GrowingCache::length_patch(std::uint64_t segment, std::uint32_t const &length) const {
    return {DirectoryForm(header_.segments).key_lengths + segment * DirectoryForm::entry_bytes,
            std::as_bytes(std::span(&length, 1))};
}

nk_status_t GrowingCache::write(gpu_attention::Patch const &patch, nk_stream_t stream) {
    if (is_gpu()) return gpu_attention::write(on_gpu(), patch, stream);
    std::ranges::copy(patch.bytes, pack_ + patch.offset);
    return nk_success_k;
}

} // namespace nkjit::attention
